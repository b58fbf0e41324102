// Publishing files whose names Keel chose, in a folder that may hold the user's own.
#pragma once

#include <base/drafts.hpp>

namespace keel::base {

struct NamedDraft {
    std::filesystem::path draft;
    std::filesystem::path name;  ///< within the folder
};

/// Whether `file` is an earlier version of `draft`: Keel published it, or both have one header.
inline bool is_earlier_version(const std::filesystem::path& file,
                               const std::filesystem::path& draft) {
    const auto header_of = [](const std::filesystem::path& path) {
        constexpr size_t header_bytes = 64;
        const std::string start = OpenFile(path, O_RDONLY).read(header_bytes);
        return start.substr(0, start.find('\n'));
    };
    return is_regular_file(symlink_status(file)) &&
           (was_published(file) || header_of(file) == header_of(draft));
}

/// Publishes all of `drafts` in `folder`, which is made if need be. If one would replace a file
/// that Keel did not write, it throws std::runtime_error and publishes none.
inline void publish_all(const std::vector<NamedDraft>& drafts,
                        const std::filesystem::path& folder) {
    namespace fs = std::filesystem;
    for (const auto& [draft, name] : drafts) {
        for (fs::path part = name.parent_path(); !part.empty(); part = part.parent_path())
            if (fs::is_symlink(folder / part))
                throw std::runtime_error(part.string() + " in it is a link");
        if (exists(symlink_status(folder / name)) && !is_earlier_version(folder / name, draft))
            throw std::runtime_error("it would replace " + (folder / name).string() +
                                     ", which Keel did not write; move that file, or choose "
                                     "another place with -o");
    }

    const DelayedSignals delayed;
    std::vector<fs::path> made;
    try {
        if (fs::create_directory(folder)) made.push_back(folder);
        for (const auto& [draft, name] : drafts) {
            fs::path path = folder;
            for (const fs::path& part : name.parent_path())
                if (fs::create_directory(path /= part)) made.push_back(path);
            if (!exists(folder / name)) made.push_back(folder / name);
            publish(draft, folder / name);
        }
    } catch (const std::system_error&) {
        std::error_code ignored;
        for (; !made.empty(); made.pop_back()) fs::remove(made.back(), ignored);
        throw;
    }
}

}  // namespace keel::base
