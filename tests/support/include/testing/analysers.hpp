// The analysers of this build, for tests that run the analysis in their own process.
#pragma once

#include <dlfcn.h>

#include <analysis/report.hpp>

namespace testing {

inline const keel_plugin& plugin_in(const std::filesystem::path& file) {
    void* library = dlopen(file.c_str(), RTLD_NOW);
    if (library == nullptr) throw std::runtime_error(dlerror());
    return *reinterpret_cast<const keel_plugin* (*)()>(dlsym(library, "keel_plugin_entry"))();
}

inline const keel::analysis::Analysers& installed_analysers() {
    static const keel::analysis::Analysers analysers = [] {
        namespace fs = std::filesystem;
        keel::analysis::Analysers all;
        for (const fs::path& file :
             std::set<fs::path>(fs::directory_iterator(KEEL_ANALYSERS_DIR), {})) {
            const keel_plugin& plugin = plugin_in(file);
            all.add(plugin.name, plugin.prefix != nullptr ? plugin.prefix : plugin.name, nullptr,
                    static_cast<const keel_analyser*>(plugin.provides[0].table));
        }
        return all;
    }();
    return analysers;
}

inline keel::analysis::Report report_of(const std::filesystem::path& directory,
                                        const keel::trace::Cut& cut = {}) {
    keel::trace::Reader reader(directory, cut);
    return make_report(reader, installed_analysers());
}

}  // namespace testing
