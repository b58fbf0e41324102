// Finding a format's exporter plugin, and running it.
#pragma once

#include <keel/ext/exporter.h>

#include <trace/reader.hpp>

#include "setup.hpp"

namespace keel::cli {

class Exporter {
public:
    /// Throws config::Error, placed at `origin`, if no plugin exports that format.
    Exporter(loader::Plugins& plugins, const std::string& format, const std::string& origin);
    /// Those of output.formats.
    static std::vector<Exporter> configured(Setup& setup);

    [[nodiscard]] const std::string& format() const { return format_; }
    /// Where the output goes in a trace directory. Others may be able to write there, so a link or
    /// a pipe of that name is removed.
    [[nodiscard]] std::filesystem::path place_in(const std::filesystem::path& directory) const;
    [[nodiscard]] bool writes_to_stdout() const { return table_->to_stdout != 0; }
    /// Throws std::runtime_error.
    void write(trace::Reader& reader, const std::string& path, bool show_progress) const;

private:
    std::string format_;
    const loader::Plugin* plugin_;
    const keel_exporter* table_;
};

}  // namespace keel::cli
