#include <base/printable.hpp>
#include <base/replace_file.hpp>
#include <cstring>
#include <format/files.hpp>
#include <fstream>
#include <map>
#include <trace/run_facts.hpp>

namespace keel::trace {
namespace {

namespace fs = std::filesystem;

std::string file_name_for(std::optional<int64_t> rank) {
    return (rank ? format::key_prefix(*rank) : "") + format::failure_file;
}

/// Empty if there is no such file.
std::string first_line_of(const fs::path& file) {
    std::array<char, 4096> text{};
    if (std::error_code ignored; fs::is_regular_file(fs::symlink_status(file, ignored)))
        std::ifstream(file).read(text.data(), text.size() - 1);
    return {text.data(), std::strcspn(text.data(), "\r\n")};
}

void store_line(const fs::path& file, const std::string& line) {
    try {
        base::replace_file(file, base::printable(line) + "\n");
    } catch (const std::system_error&) {  // the trace is whole without it
    }
}

}  // namespace

void store_failure(const fs::path& directory, std::optional<int64_t> rank,
                   const std::string& sentence) {
    store_line(directory / file_name_for(rank), sentence);
}

void store_command(const fs::path& directory, const std::string& command) {
    store_line(directory / format::command_file, command);
}

std::string stored_command(const fs::path& directory) {
    return first_line_of(directory / format::command_file);
}

std::vector<std::string> stored_failures(const fs::path& directory, std::optional<int64_t> rank) {
    std::map<int64_t, fs::path> files{{-1, directory / file_name_for(rank)}};
    std::error_code ignored;
    for (const auto& entry :
         rank ? fs::directory_iterator() : fs::directory_iterator(directory, ignored)) {
        const std::string name = entry.path().filename();
        if (int64_t number = 0; std::sscanf(name.c_str(), "rank%9ld", &number) == 1 &&
                                number >= 0 && name == file_name_for(number))
            files[number] = entry.path();
    }
    std::vector<std::string> sentences;
    for (const auto& [number, file] : files)
        if (std::string line = first_line_of(file); !line.empty()) sentences.push_back(line);
    return sentences;
}

}  // namespace keel::trace
