#include "exporting.hpp"

#include <config/suggest.hpp>

#include "progress.hpp"

namespace keel::cli {
namespace {

constexpr std::string_view service_prefix = "keel.export.";

std::string service_for(const std::string& format) {
    return std::string(service_prefix) + format + "/1";
}

std::vector<std::string> known_formats(loader::Plugins& plugins) {
    std::vector<std::string> formats;
    for (const loader::Plugin* plugin : plugins.load_all())
        for (const std::string& service : plugin->provides())
            if (service.starts_with(service_prefix))
                formats.push_back(service.substr(service_prefix.size(),
                                                 service.rfind('/') - service_prefix.size()));
    return formats;
}

}  // namespace

Exporter::Exporter(loader::Plugins& plugins, const std::string& format, const std::string& origin)
    : format_(format), plugin_(plugins.provider(service_for(format))) {
    if (plugin_ == nullptr) {
        const std::vector<std::string> names = plugins.names();
        if (std::find(names.begin(), names.end(), "export-" + format) != names.end())
            plugins.load("export-" + format, origin);  // says why it does not load
        throw config::Error(origin, "unknown format " + config::quoted(format) +
                                        config::suggest(format, known_formats(plugins)));
    }
    table_ = static_cast<const keel_exporter*>(plugin_->service_table(service_for(format)));
}

std::vector<Exporter> Exporter::configured(Setup& setup) {
    std::vector<Exporter> exporters;
    const config::Setting& formats = setup.settings.output["formats"];
    for (const std::string& format : formats.items)
        exporters.emplace_back(setup.plugins, format, formats.origin);
    return exporters;
}

std::filesystem::path Exporter::place_in(const std::filesystem::path& directory) const {
    std::filesystem::path path =
        directory / (table_->file_name != nullptr ? table_->file_name : "trace." + format_);
    const std::filesystem::file_status found = symlink_status(path);
    if (exists(found) && !is_regular_file(found) && !is_directory(found)) remove(path);
    return path;
}

void Exporter::write(trace::Reader& reader, const std::string& path, bool show_progress) const {
    const ProgressLine progress(reader, "exporting " + format_, show_progress);
    if (const char* failure = table_->write(plugin_->host(), &reader.view(), path.c_str()))
        throw std::runtime_error("cannot export " + format_ + ": " + failure);
}

}  // namespace keel::cli
