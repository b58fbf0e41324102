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
    /// What the output is called in a trace directory.
    [[nodiscard]] std::string file_name() const;
    [[nodiscard]] bool writes_to_stdout() const { return table_->to_stdout != 0; }
    /// Throws std::runtime_error.
    void write(trace::Reader& reader, const std::string& path, bool show_progress) const;

private:
    std::string format_;
    const loader::Plugin* plugin_;
    const keel_exporter* table_;
};

}  // namespace keel::cli
