// Reading sysfs with plain system calls. Streams and std::filesystem would bring locales, and
// their static initialisers, into every process of a job.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace keel::topology {

struct File {
    std::string text;
    int error = 0;  ///< an errno
};

/// The start of a file, from one read: sysfs gives all of a file at once, and at most a page.
File read_file(const std::string& path);

/// 0 if `path` opens with these flags, else an errno.
int open_error(const std::string& path, int flags);

struct Listing {
    std::vector<uint64_t> numbers;  ///< ascending
    int error = 0;
};

/// The entries of a folder that are `prefix` and a number.
Listing list_numbered(const std::string& folder, std::string_view prefix = {});

std::string_view trim(std::string_view text);

/// Removes the text up to the first `separator`, or all of it, and returns that text.
std::string_view take_until(std::string_view& text, char separator);

/// KEEL_NONE unless all of `text` is an unsigned decimal of 64 bits.
uint64_t parse_number(std::string_view text);

}  // namespace keel::topology
