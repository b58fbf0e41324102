#include "export_target.hpp"

#include <algorithm>
#include <base/draft_tree.hpp>
#include <base/output.hpp>
#include <base/recording_control.hpp>
#include <format/files.hpp>

namespace keel::cli {
namespace {

namespace fs = std::filesystem;

bool contains(std::string_view text, std::string_view part) {
    return text.find(part) != std::string_view::npos;
}

/// Either the first packet names our annotations, or it is a block compressed at zlib's fastest
/// level. Perfetto's own tools start a file with other packets.
bool is_our_perfetto(std::string_view start) {
    const std::string_view first_packet = start.substr(0, 100);
    if (contains(first_packet, "correlation_id") && contains(first_packet, "caused_by"))
        return true;
    const auto skip = [&](std::string_view tag) {  // and the length after it
        if (!start.starts_with(tag)) return false;
        start.remove_prefix(tag.size());
        const auto last = std::ranges::find_if(start, [](char c) { return (c & 0x80) == 0; });
        if (last == start.end()) return false;
        start = {last + 1, start.end()};
        return true;
    };
    constexpr std::string_view packet = "\x0a", compressed_packets = "\x92\x03";
    return skip(packet) && skip(compressed_packets) && start.starts_with("\x78\x01");
}

/// The exporters of these formats publish their own output through base/output.hpp.
struct OwnFormat {
    std::string_view name;
    /// Tells an earlier export by its first bytes, where `was_published` has no evidence.
    bool (*is_earlier_export)(std::string_view start);
};
constexpr OwnFormat own_formats[] = {
    {"perfetto", is_our_perfetto},
    {"chrome",
     [](std::string_view start) {
         return start.starts_with(R"({"schemaVersion":1,"displayTimeUnit":"ns","baseTime)");
     }},
    {"jsonl",
     [](std::string_view start) {
         return start.empty() ||
                (start.starts_with(R"({"kind":)") && contains(start, R"(,"process":)"));
     }},
    {"sqlite", [](std::string_view start) { return contains(start, "CREATE TABLE keel_process"); }},
    {"csv", [](std::string_view /*start*/) { return false; }}};  // a folder

const OwnFormat* own_format_of(const Exporter& exporter) {
    const auto* found = std::ranges::find(own_formats, exporter.format(), &OwnFormat::name);
    return found != std::end(own_formats) ? found : nullptr;
}

[[noreturn]] void refuse_to_replace(const fs::path& path, const Exporter& exporter) {
    throw UsageError("the " + exporter.format() + " export would replace " + path.string() +
                     "; move that file, or choose another place with -o");
}

bool is_file_of_trace(const fs::path& path) {
    std::error_code ignored;
    if (!fs::exists(path, ignored)) return false;
    const auto is_trace = [&](const fs::path& directory) {
        return fs::exists(directory / format::run_file, ignored);
    };
    const fs::path folder = path.parent_path();
    if (folder.filename() == format::rank_index_folder && is_trace(folder.parent_path()))
        return true;
    if (!is_trace(folder)) return false;
    const fs::path extension = path.extension();
    // The trace may share its folder with the user's own logs.
    if (extension == format::log_suffix || extension == format::pool_suffix)
        return fs::exists(fs::path(path).replace_extension(format::meta_suffix), ignored);
    return extension == format::meta_suffix || extension == format::symbols_suffix ||
           extension == format::unrecorded_suffix || extension == ".statistics" ||
           extension == format::samples_suffix || path.filename() == format::command_file ||
           path.filename().string().ends_with(format::failure_file) ||
           path.filename() == format::run_file || path.filename() == base::control::request_file;
}

std::string with_replaced(std::string text, const std::string& from, const std::string& to) {
    for (size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size())
        text.replace(at, from.size(), to);
    return text;
}

}  // namespace

void check_room_for(const std::vector<Exporter>& exporters, const fs::path& directory) {
    std::error_code ignored;
    for (const Exporter& exporter : exporters) {
        const fs::path path = directory / exporter.file_name();
        const fs::file_status found = fs::symlink_status(path, ignored);
        if (exists(found) && !is_directory(found) &&
            !fs::exists(directory / format::run_file, ignored))
            refuse_to_replace(path, exporter);
    }
}

void refuse_trace_file(const std::string& path) {
    const auto destination = base::writing(path, [&] { return base::Destination(path); });
    if (!destination.is_stream() && is_file_of_trace(destination.path()))
        throw UsageError(path + " is part of a trace; choose another name");
}

ExportTarget ExportTarget::named(const Exporter& exporter, const std::string& path) {
    refuse_trace_file(path);
    return {exporter, path, true};
}

ExportTarget ExportTarget::in_trace(const Exporter& exporter, const fs::path& directory) {
    const fs::path path = exporter.place_in(directory);
    const OwnFormat* own = own_format_of(exporter);
    if (own != nullptr && fs::is_regular_file(path) && !base::was_published(path)) {
        constexpr size_t start_bytes = 256 << 10;
        const std::string start =
            base::writing(path, [&] { return base::OpenFile(path, O_RDONLY).read(start_bytes); });
        if (!own->is_earlier_export(start)) refuse_to_replace(path, exporter);
    }
    return {exporter, path, false};
}

void ExportTarget::write(trace::Reader& reader, bool show_progress) const {
    if (own_format_of(exporter_) != nullptr || path_ == "-")
        exporter_.write(reader, path_, show_progress);
    else
        write_by_way_of_hidden_folder(reader, show_progress);
}

/// Someone else's exporter simply opens the path that it is given. It may make a file, a folder, or
/// further files beside the first, and may look at the name. So it is given that name in a hidden
/// folder, and whatever it made there is published.
void ExportTarget::write_by_way_of_hidden_folder(trace::Reader& reader, bool show_progress) const {
    const auto writing = [this](auto step) { return base::writing(path_, step); };
    const auto destination = writing([&] { return base::Destination(path_); });
    fs::path target = destination.path();
    if (!target.has_filename()) target = target.parent_path();
    if (destination.is_folder()) target = fs::canonical(target);

    std::optional<base::HiddenFolder> hidden;
    writing([&] {
        hidden.emplace(destination.is_folder()        ? target
                       : target == destination.path() ? destination.folder_for_draft()
                                                      : target.parent_path());
    });
    const fs::path draft = hidden->path() / target.filename();
    if (destination.is_folder()) writing([&] { fs::create_directory(draft); });
    try {
        exporter_.write(reader, draft, show_progress);
    } catch (const std::runtime_error& error) {
        throw std::runtime_error(with_replaced(error.what(), draft, path_));
    }

    writing([&] {
        const bool is_file = fs::is_regular_file(draft);
        if (destination.is_stream() && !destination.is_folder()) {
            if (!is_file) throw std::runtime_error("this format does not make a single file");
            return destination.open_stream().write_contents_of(draft);
        }
        std::vector<base::NamedDraft> unnamed;  // by the user
        for (const fs::directory_entry& entry : fs::recursive_directory_iterator(hidden->path()))
            if (!is_directory(entry.symlink_status()) && !(is_named_ && entry.path() == draft))
                unnamed.push_back({entry.path(), entry.path().lexically_relative(hidden->path())});
        const base::DelayedSignals delayed;
        base::publish_all(unnamed, target.parent_path());
        if (is_named_ && is_file) base::publish(draft, target);
        if (fs::is_directory(draft)) fs::create_directory(target);  // it may be empty
    });
}

}  // namespace keel::cli
