// How `keel pause` and `keel resume` talk to the recording plugin.
//
// The command replaces the file "keel-control" in the trace directory with a request. Each process
// polls it, obeys, and then replaces "HOST-PID.reply". Others may be able to write to the
// directory, so a message counts only if its file is the owner's alone. They could still move such
// a file here, so it also names the directory by its inode, and has a serial number that only
// rises.
#pragma once

#include <keel/schema.h>

#include <algorithm>
#include <base/replace_file.hpp>
#include <optional>

namespace keel::base::control {

/// Why a process is not recording.
enum Reason : uint32_t {
    start = 1 << 0,
    window = 1 << 1,
    range = 1 << 2,
    rank = 1 << 3,
    program = 1 << 4,
    command = 1 << 5,
};
inline constexpr keel_enumerator reasons[] = {{start, "start_paused"},
                                              {window, "window"},
                                              {range, "range"},
                                              {rank, "rank"},
                                              {program, "program"},
                                              {command, "command"},
                                              {}};

/// "window, range"
inline std::string names_of(uint64_t held) {
    std::string names;
    for (const keel_enumerator& reason : reasons)
        if ((held & reason.value) != 0) names.append(names.empty() ? "" : ", ").append(reason.name);
    return names;
}

struct Message {
    uint64_t serial = 0;
    /// In a request, `command` or 0. In a reply, all the reasons that hold now.
    uint32_t held = 0;
};

inline constexpr const char* request_file = "keel-control";

inline std::string reply_file(std::string host, uint32_t pid) {
    std::replace(host.begin(), host.end(), '/', '_');
    return host + "-" + std::to_string(pid) + ".reply";
}

inline uint64_t inode_of(const std::string& path) {
    struct stat status{};
    return stat(path.c_str(), &status) == 0 ? status.st_ino : 0;
}

inline std::string text_of(const std::string& directory, Message message) {
    return std::to_string(inode_of(directory)) + " " + std::to_string(message.serial) + " " +
           std::to_string(message.held) + "\n";
}

inline void send(const std::string& directory, const std::string& file, Message message) {
    replace_file(directory + "/" + file, text_of(directory, message));
}

inline std::optional<Message> receive(const std::string& directory, const std::string& file,
                                      uid_t owner) {
    const int fd =
        open((directory + "/" + file).c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0) return {};
    struct stat status{};
    char text[80] = {};
    const bool trusted = fstat(fd, &status) == 0 && S_ISREG(status.st_mode) &&
                         status.st_uid == owner && (status.st_mode & (S_IWGRP | S_IWOTH)) == 0 &&
                         read(fd, text, sizeof text - 1) > 0;
    close(fd);
    if (!trusted) return {};
    char* at = text;
    const auto next = [&at] { return std::strtoull(at, &at, 10); };
    next();  // the inode
    const Message message{next(), static_cast<uint32_t>(next())};
    if (text != text_of(directory, message)) return {};
    return message;
}

}  // namespace keel::base::control
