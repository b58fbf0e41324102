#include "modules.hpp"

#include <link.h>

#include <algorithm>
#include <climits>
#include <cstdlib>
#include <utility>

#include "clock.hpp"
#include "critical_section.hpp"

namespace keel::runtime {
namespace {

std::string build_id_in(const char* notes, size_t bytes, size_t alignment) {
    const auto padded = [alignment](size_t size) { return (size + alignment - 1) & -alignment; };
    for (size_t at = 0; at + sizeof(ElfW(Nhdr)) <= bytes;) {
        const auto& note = *reinterpret_cast<const ElfW(Nhdr)*>(notes + at);
        const size_t data = padded(at + sizeof note + note.n_namesz);
        if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof "GNU" &&
            data + note.n_descsz <= bytes)
            return {notes + data, note.n_descsz};
        at = padded(data + note.n_descsz);
    }
    return {};
}

format::ModuleMeta meta_of(const dl_phdr_info& library) {
    format::ModuleMeta meta{.begin_address = UINT64_MAX, .load_bias = library.dlpi_addr};
    meta.path = library.dlpi_name;
    for (const ElfW(Phdr) & segment : std::span(library.dlpi_phdr, library.dlpi_phnum)) {
        const uint64_t address = library.dlpi_addr + segment.p_vaddr;
        if (segment.p_type == PT_LOAD) {
            meta.begin_address = std::min(meta.begin_address, address);
            meta.end_address = std::max(meta.end_address, address + segment.p_memsz);
        } else if (segment.p_type == PT_NOTE && meta.build_id.empty()) {
            meta.build_id = build_id_in(reinterpret_cast<const char*>(address), segment.p_memsz,
                                        segment.p_align == 8 ? 8 : 4);
        }
    }
    return meta;
}

}  // namespace

std::string absolute_path(const std::string& name) {
    if (name.starts_with('/')) return name;
    char path[PATH_MAX];  // or the C library would call the program's malloc, on Keel's thread
    return realpath(name.empty() ? "/proc/self/exe" : name.c_str(), path) != nullptr ? path : name;
}

ForkMutex& modules_mutex() {
    static constinit ForkMutex mutex;
    return mutex;
}

format::ModuleMeta module_at(uint64_t address) {
    format::ModuleMeta found{.begin_address = address};
    {
        const std::lock_guard lock(modules_mutex());
        const auto look = [](dl_phdr_info* library, size_t, void* user) {
            auto& module = *static_cast<format::ModuleMeta*>(user);
            const uint64_t offset = module.begin_address - library->dlpi_addr;
            for (const ElfW(Phdr) & segment : std::span(library->dlpi_phdr, library->dlpi_phnum))
                if (segment.p_type == PT_LOAD && offset - segment.p_vaddr < segment.p_memsz)
                    return catch_and_log([&] { return module = meta_of(*library), 1; });
            return 0;
        };
        if (dl_iterate_phdr(look, &found) == 0) return {};
    }
    found.path = absolute_path(found.path);
    return found;
}

void Modules::scan(MetaFile& meta) {
    struct Scan {
        uint64_t loads_seen;
        std::vector<format::ModuleMeta> modules;
    };
    std::vector<format::ModuleMeta> added;
    {
        const std::lock_guard lock(modules_mutex());
        const uint64_t absent_ns = std::exchange(last_scan_ns_, clock::now_ns());
        Scan found{loads_seen_, {}};
        dl_iterate_phdr(
            [](dl_phdr_info* library, size_t, void* user) {
                auto& self = *static_cast<Scan*>(user);
                if (self.modules.empty() && library->dlpi_adds == self.loads_seen) return 1;
                self.loads_seen = library->dlpi_adds;
                catch_and_log([&] { self.modules.push_back(meta_of(*library)); });
                return 0;
            },
            &found);
        if (found.modules.empty()) return;
        loads_seen_ = found.loads_seen;

        const auto before = std::exchange(loaded_, {});
        for (format::ModuleMeta& module : found.modules) {
            if (before.contains(*loaded_.emplace(module.begin_address, module.path).first))
                continue;
            if (const size_t count = range_count_; count < ranges_.size()) {
                ranges_[count] = {module.begin_address, module.end_address};
                range_count_ = count + 1;
            }
            module.absent_ns = absent_ns;
            module.path = absolute_path(module.path);
            added.push_back(std::move(module));
        }
    }
    meta.add_all(std::move(added));
}

bool Modules::covers(uint64_t address) const {
    static constinit thread_local size_t last_hit = 0;
    const size_t count = range_count_.load(std::memory_order_acquire);
    const auto holds = [&](size_t i) {
        return address >= ranges_[i].begin && address < ranges_[i].end;
    };
    if (last_hit < count && holds(last_hit)) return true;
    for (last_hit = 0; last_hit < count; ++last_hit)
        if (holds(last_hit)) return true;
    return false;
}

}  // namespace keel::runtime
