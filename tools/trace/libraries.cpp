#include "libraries.hpp"

#include <fmt/format.h>

#include <base/replace_file.hpp>
#include <format/checksum.hpp>
#include <format/meta.hpp>
#include <utility>

#include "frames.hpp"

namespace keel::trace {
namespace {

bool is_vdso(const std::string& path) { return path == "[vdso]" || path.starts_with("linux-vdso"); }

}  // namespace

std::string symbols_file_name(const std::string& frames) {
    const format::Frame whole{.payload_bytes = static_cast<uint32_t>(frames.size())};
    return fmt::format("{:08x}{}", format::checksum(whole, frames.data()), format::symbols_suffix);
}

Libraries::Libraries(std::filesystem::path directory,
                     const std::vector<std::filesystem::path>& stored_files)
    : directory_(std::move(directory)) {
    for (const std::filesystem::path& file : stored_files) read_stored(file);
}

void Libraries::read_stored(const std::filesystem::path& file) {
    FrameScanner scanner(file);
    std::string intact;
    while (const auto found = scanner.next()) {
        intact += format::framed(found->frame, found->payload);
        if (const auto meta = found->as<format::SymbolMeta>())
            libraries_[{meta->path, meta->build_id}].calls[meta->offset] = {
                meta->function, meta->file, static_cast<uint32_t>(meta->line)};
        if (const auto meta = found->as<format::OwnCodeMeta>())
            own_code_ = {meta->own, meta->library};
        if (const auto meta = found->as<format::StackSymbolMeta>();
            meta && !meta->functions.empty()) {
            StoredFrame frame{{}, meta->sought_lines != 0};
            for (const format::FunctionMeta& each : meta->functions)
                frame.functions.push_back(
                    {each.function, each.file, static_cast<uint32_t>(each.line)});
            libraries_[{meta->path, meta->build_id}].frames[{meta->offset, meta->is_return != 0}] =
                std::move(frame);
        }
    }
    if (const std::string name = file.filename(); name != symbols_file_name(intact))
        problems_.push_back(name +
                            " is cut short or damaged, so some function names and "
                            "lines are only known if the program is still there");
}

template <class Meta>
void Libraries::keep(const Meta& meta) {
    unstored_ += format::framed({.type = Meta::type}, format::payload_of(meta));
}

void Libraries::set_own_code(const OwnCode& border) {
    if (border.is_usual()) return;
    own_code_ = border;
    keep(format::OwnCodeMeta{border.own, border.library});
}

void Libraries::store() const {
    if (unstored_.empty()) return;
    const std::filesystem::path path = directory_ / symbols_file_name(unstored_);
    try {
        if (!std::filesystem::exists(path)) base::replace_file(path, unstored_);
    } catch (const std::system_error&) {  // the next reader resolves them again
    }
}

SymbolFile* Libraries::open(const LibraryName& name, Library& library) {
    const auto& [path, build_id] = name;
    try {
        if (!std::exchange(library.opened, true) && !path.empty()) {
            if (std::error_code ignored; !std::filesystem::is_regular_file(path, ignored))
                throw std::runtime_error("the file is gone");
            library.symbols = std::make_unique<SymbolFile>(path, build_id);
        }
    } catch (const std::runtime_error& error) {
        problems_.push_back(
            fmt::format("no function names or lines for {}: {}", path, error.what()));
    }
    return library.symbols.get();
}

Symbol Libraries::call_returning_to(const LibraryName& name, uint64_t offset) {
    const std::lock_guard lock(mutex_);
    Library& library = libraries_[name];
    if (const auto stored = library.calls.find(offset); stored != library.calls.end())
        return stored->second;
    SymbolFile* symbols = open(name, library);
    if (symbols == nullptr) return {};
    Symbol symbol = symbols->resolve_return(offset);
    if (symbol.line != 0 || !symbol.function.empty())
        keep(format::SymbolMeta{name.first, name.second, offset, symbol.function, symbol.file,
                                symbol.line});
    return symbol;
}

std::vector<Symbol> Libraries::functions_at(const LibraryName& name, uint64_t offset,
                                            bool is_return) {
    if (is_vdso(name.first)) return {{"(reading the clock)"}};
    const std::lock_guard lock(mutex_);
    Library& library = libraries_[name];
    if (!library.is_own) library.is_own = own_code_.holds("", name.first);
    const bool seeks_lines = library.is_own == true;
    const auto stored = library.frames.find({offset, is_return});
    const bool is_stored = stored != library.frames.end();
    SymbolFile* symbols =
        is_stored && (stored->second.sought_lines || !seeks_lines) ? nullptr : open(name, library);
    if (symbols == nullptr) return is_stored ? stored->second.functions : std::vector<Symbol>(1);

    std::vector<Symbol> functions =
        seeks_lines ? symbols->functions_at(offset, is_return)
                    : std::vector<Symbol>{{symbols->name_at(offset - is_return)}};
    format::StackSymbolMeta meta{name.first, name.second, offset, is_return, seeks_lines};
    for (const Symbol& each : functions)
        meta.functions.push_back({each.function, each.file, each.line});
    keep(meta);
    return functions;
}

}  // namespace keel::trace
