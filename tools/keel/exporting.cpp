#include "exporting.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <analysis/table.hpp>
#include <config/suggest.hpp>

#include "forecast.hpp"
#include "launch.hpp"
#include "messages.hpp"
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

/// "0-3,7"
std::string rank_list(const std::set<int64_t>& ranks) {
    std::vector<std::string> ranges;
    for (const int64_t rank : ranks) {
        if (!ranks.contains(rank - 1))
            ranges.push_back(std::to_string(rank));
        else if (!ranks.contains(rank + 1))
            ranges.back() += "-" + std::to_string(rank);
    }
    return fmt::format("{}", fmt::join(ranges, ","));
}

Forecast forecast_for(const trace::Reader& reader, const std::string& format,
                      const std::string& file_name, const std::string& config_file) {
    const keel_trace& trace = reader.view();
    const trace::Cut& cut = reader.cut();
    Forecast::Export subject{
        .format = format,
        .is_cut = cut.from_ns != 0 || cut.to_ns != UINT64_MAX || !cut.kinds.empty()};

    subject.command_start = export_command(reader, format, config_file);
    const std::filesystem::path folder = access(trace.directory, W_OK) == 0 ? trace.directory : ".";
    subject.command_end = "-o " + for_shell(folder / ("part-" + file_name));

    if (format == "perfetto" || format == "chrome")
        for (uint32_t type = 0; type < trace.schema_count; ++type)
            subject.ui_bytes.push_back(ui_bytes_for(*trace.schema(&trace, type)));
    return Forecast(std::move(subject));
}

}  // namespace

std::string export_command(const trace::Reader& reader, const std::string& format,
                           const std::string& config_file) {
    const trace::Cut& cut = reader.cut();
    std::string command =
        "keel export " + for_shell(reader.view().directory) + " -f " + shell_quoted(format);
    if (!config_file.empty()) command += " -c " + for_shell(config_file);
    if (!cut.ranks.empty()) command += " --rank " + rank_list(cut.ranks);
    if (!cut.kinds.empty())
        command += " --kind " +
                   analysis::printable(shell_quoted(fmt::format("{}", fmt::join(cut.kinds, ","))));
    return command;
}

Exporter::Exporter(loader::Plugins& plugins, const std::string& format, const std::string& origin,
                   const std::string& config_file)
    : format_(format), plugin_(plugins.provider(service_for(format))) {
    if (plugin_ == nullptr) {
        const std::vector<std::string> names = plugins.names();
        if (std::find(names.begin(), names.end(), "export-" + format) != names.end())
            plugins.load("export-" + format, origin);  // says why it does not load
        throw config::Error(origin, "unknown format " + config::quoted(format) +
                                        config::suggest(format, known_formats(plugins)));
    }
    table_ = static_cast<const keel_exporter*>(plugin_->service_table(service_for(format)));
    const bool is_installed = plugin_->file().parent_path().string().ends_with("/keel/exporters");
    if (!is_installed) config_file_ = config_file;
}

std::vector<Exporter> Exporter::configured(Setup& setup) {
    std::vector<Exporter> exporters;
    const config::Setting& formats = setup.settings.output["formats"];
    for (const std::string& format : formats.items)
        exporters.emplace_back(setup.plugins, format, formats.origin, setup.file);
    return exporters;
}

std::string Exporter::file_name() const {
    return table_->file_name != nullptr ? table_->file_name : "trace." + format_;
}

std::filesystem::path Exporter::place_in(const std::filesystem::path& directory) const {
    std::filesystem::path path = directory / file_name();
    const std::filesystem::file_status found = symlink_status(path);
    if (exists(found) && !is_regular_file(found) && !is_directory(found)) remove(path);
    return path;
}

void Exporter::write(trace::Reader& reader, const std::string& path, bool show_progress) const {
    Forecast forecast = forecast_for(reader, format_, file_name(), config_file_);
    const auto start = std::chrono::steady_clock::now();
    const ProgressLine progress(reader, "exporting " + format_, show_progress, [&] {
        const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
        return forecast.update(reader.pass_so_far(), elapsed.count());
    });
    if (const char* failure = table_->write(plugin_->host(), &reader.view(), path.c_str()))
        throw std::runtime_error("cannot export " + format_ + ": " + failure);
}

}  // namespace keel::cli
