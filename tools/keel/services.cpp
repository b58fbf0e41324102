#include "services.hpp"

#include "setup.hpp"

namespace keel::cli {

std::filesystem::path installation_prefix() {
    return std::filesystem::canonical("/proc/self/exe").parent_path().parent_path();
}

Provider find_service(const std::string& name, const std::string& config_file) {
    auto& setup = *new Setup({config_file});  // the host that is returned points into it
    setup.plugins.select();
    const loader::Plugin* plugin = setup.plugins.provider(name);
    if (plugin == nullptr)
        throw UsageError("no installed plugin provides " + name +
                         "; keel plugins lists what is there");
    return {plugin->host(), plugin->service_table(name)};
}

}  // namespace keel::cli
