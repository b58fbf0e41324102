#include "library.hpp"

#include <boost/dll/shared_library.hpp>

#include "never_freed.hpp"

namespace keel::loader {

const keel_plugin* open_library(const std::filesystem::path& file) {
    namespace dll = boost::dll;
    std::error_code error;
    // A runtime may call into the plugin until the process is gone.
    auto& library = never_freed<dll::shared_library>(
        file, dll::load_mode::rtld_now | dll::load_mode::rtld_local, error);
    if (error) {
        const char* cause = dlerror();
        throw std::runtime_error(cause != nullptr ? cause : error.message());
    }
    constexpr const char* entry = "keel_plugin_entry";
    if (!library.has(entry)) {
        dlerror();  // the program's next dlerror() must not find ours
        throw std::runtime_error("it does not export keel_plugin_entry");
    }
    return library.get<const keel_plugin*()>(entry)();
}

}  // namespace keel::loader
