// Finding a format's exporter plugin, and running it.
#pragma once

#include <keel/ext/exporter.h>

#include <trace/reader.hpp>

#include "setup.hpp"

namespace keel::cli {

/// The `keel export` command for the reader's trace, ranks and kinds, ready to paste into a shell.
/// The caller adds --from, --to and -o. `config_file` may be empty.
std::string export_command(const trace::Reader& reader, const std::string& format,
                           const std::string& config_file);

class Exporter {
public:
    /// Throws config::Error, placed at `origin`, if no plugin exports that format.
    /// `config_file` is named in the commands that we suggest, if the plugin was found through it.
    Exporter(loader::Plugins& plugins, const std::string& format, const std::string& origin,
             const std::string& config_file = {});
    /// Those of output.formats.
    static std::vector<Exporter> configured(Setup& setup);

    [[nodiscard]] const std::string& format() const { return format_; }
    /// What the output is called in a trace directory.
    [[nodiscard]] std::string file_name() const;
    /// Where the output goes in a trace directory. Others may be able to write there, so a link or
    /// a pipe of that name is removed.
    [[nodiscard]] std::filesystem::path place_in(const std::filesystem::path& directory) const;
    [[nodiscard]] bool writes_to_stdout() const { return table_->to_stdout != 0; }
    /// With `show_progress`, it also warns of a long wait or of an export too large to view.
    /// Throws std::runtime_error.
    void write(trace::Reader& reader, const std::string& path, bool show_progress) const;

private:
    std::string format_;
    std::string config_file_;
    const loader::Plugin* plugin_;
    const keel_exporter* table_;
};

}  // namespace keel::cli
