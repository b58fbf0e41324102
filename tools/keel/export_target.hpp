// Where an export may go, and getting it there without harm to what is there already.
#pragma once

#include "exporting.hpp"

namespace keel::cli {

/// For `keel run`, before the program starts. Throws UsageError if `directory` is not a trace yet,
/// and holds a file that one of the exports would replace.
void check_room_for(const std::vector<Exporter>& exporters, const std::filesystem::path& directory);

class ExportTarget {
public:
    /// The path that the user gave. Throws UsageError if it is one of a trace's own files.
    static ExportTarget named(const Exporter& exporter, const std::string& path);
    /// The format's usual name in the trace. Throws UsageError if a file of the user's has it.
    static ExportTarget in_trace(const Exporter& exporter, const std::filesystem::path& directory);

    [[nodiscard]] const std::string& path() const { return path_; }
    /// Leaves the whole export or nothing. Throws std::runtime_error.
    void write(trace::Reader& reader, bool show_progress) const;

private:
    ExportTarget(const Exporter& exporter, std::string path, bool is_named)
        : exporter_(exporter), path_(std::move(path)), is_named_(is_named) {}

    void write_by_way_of_hidden_folder(trace::Reader& reader, bool show_progress) const;

    const Exporter& exporter_;
    std::string path_;
    bool is_named_;
};

/// Throws UsageError if writing to `path` would replace one of the files that make up a trace.
void refuse_trace_file(const std::string& path);

}  // namespace keel::cli
