#include "importing.hpp"

#include <algorithm>

#include "messages.hpp"

namespace keel::cli {

Import::Import(std::filesystem::path directory, std::filesystem::path scratch,
               trace::OwnCode border)
    : keel_import{.size = sizeof(keel_import)},
      directory_(std::move(directory)),
      scratch_(std::move(scratch)),
      border_(std::move(border)) {
    scratch_directory = scratch_.c_str();
    offer_describing();
    offer_events();
}

const keel_importer* Import::importer_of(const loader::Plugin& plugin) {
    return static_cast<const keel_importer*>(plugin.service_table(KEEL_IMPORTER_SERVICE));
}

template <class Body>
auto Import::guard(const keel_import* self, Body body) noexcept {
    Import& import = *static_cast<Import*>(const_cast<keel_import*>(self));
    try {
        if (import.failure_.empty()) return body(import);
    } catch (const std::exception& error) {
        import.failure_ = error.what();
    }
    return decltype(body(import))();
}

trace::ProcessWriter& Import::process() {
    if (!process_) throw std::invalid_argument("the importer gave events before a process");
    return *process_;
}

void Import::end_process() {
    if (process_) process_->finish();
    process_.reset();
}

void Import::offer_describing() {
    begin_process = [](const keel_import* self, const keel_imported_process* begun) {
        guard(self, [&](Import& it) {
            it.end_process();
            it.process_.emplace(it.directory_, *begun, ++it.process_count_);
        });
    };
    declare = [](const keel_import* self, const keel_schema* schema) {
        return guard(self, [&](Import& it) { return it.process().declare(it.prefix_, *schema); });
    };
    name_thread = [](const keel_import* self, uint32_t tid, const char* name) {
        guard(self, [&](Import& it) { it.process().name_thread(tid, name); });
    };
    note = [](const keel_import* self, const char* message) {
        guard(self, [&](Import& it) { it.process().note(message); });
    };
    lost = [](const keel_import* self, const char* cause) {
        guard(self, [&](Import& it) {
            it.process().lost(cause);
            say(std::string(cause) + "; the rest is imported");
        });
    };
    library_code = [](const keel_import* self, const char* pattern) {
        guard(self, [&](Import& it) {
            if (std::ranges::count(it.border_.library, pattern) == 0)
                it.border_.library.emplace_back(pattern);
        });
    };
}

void Import::offer_events() {
    intern = [](const keel_import* self, const char* text) {
        return guard(self, [&](Import& it) { return it.process().intern(text); });
    };
    stack = [](const keel_import* self, const keel_frame* frames, uint32_t count) {
        return guard(self, [&](Import& it) {
            if (count != 0 && frames->size != sizeof *frames)
                throw std::invalid_argument("a frame has the wrong size");
            return it.process().stack({frames, count});
        });
    };
    begin = [](const keel_import* self, uint32_t schema, uint32_t tid, uint64_t ns,
               const keel_value* values, uint32_t frames) {
        return guard(
            self, [&](Import& it) { return it.process().begin(schema, tid, ns, values, frames); });
    };
    end = [](const keel_import* self, uint32_t tid, uint64_t ns) {
        guard(self, [&](Import& it) { it.process().end(tid, ns); });
    };
    emit = [](const keel_import* self, uint32_t schema, const keel_occurrence* when,
              const keel_value* values) {
        return guard(self, [&](Import& it) { return it.process().emit(schema, *when, values); });
    };
}

void Import::read(const loader::Plugin& plugin, const std::set<std::string>& paths) {
    prefix_ = plugin.prefix();
    std::vector<const char*> texts;
    texts.reserve(paths.size());
    for (const std::string& path : paths) texts.push_back(path.c_str());
    const char* failure = importer_of(plugin)->read(plugin.host(), texts.data(),
                                                    static_cast<uint32_t>(texts.size()), this);
    if (!failure_.empty()) throw std::runtime_error(plugin.name() + " failed: " + failure_);
    if (failure != nullptr) throw std::runtime_error("cannot import " + std::string(failure));
    end_process();
}

void Import::finish() {
    if (!border_.library.empty()) trace::store_own_code(directory_, border_);
}

}  // namespace keel::cli
