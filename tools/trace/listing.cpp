#include "listing.hpp"

#include <fnmatch.h>

#include <format/files.hpp>
#include <fstream>
#include <set>

namespace keel::trace {
namespace {

namespace fs = std::filesystem;

bool matches(const std::string& name, const std::string& pattern) {
    return fnmatch(pattern.c_str(), name.c_str(), FNM_PATHNAME) == 0;
}

std::string eight_hex_digits() {
    std::string pattern;
    for (int i = 0; i < 8; ++i) pattern += "[0-9a-f]";
    return pattern;
}

/// macOS keeps a file's attributes in "._NAME". A host's name can start like that too.
bool is_attribute_file(const fs::path& file) {
    if (!file.filename().string().starts_with("._")) return false;
    uint32_t magic = 0;
    std::ifstream(file, std::ios::binary).read(reinterpret_cast<char*>(&magic), sizeof magic);
    return magic != format::frame_magic;
}

std::set<fs::path> files_in(const fs::path& directory) {
    std::set<fs::path> files;
    for (const fs::directory_entry& entry : fs::directory_iterator(directory))
        if (std::error_code ignored; entry.is_regular_file(ignored) && !is_attribute_file(entry))
            files.insert(entry.path());
    return files;
}

/// Nothing if the rank has no index.
std::optional<std::set<fs::path>> files_of_rank(const fs::path& directory, int64_t rank) {
    const fs::path path = directory / format::rank_index_folder / std::to_string(rank);
    std::error_code ignored;
    if (!fs::is_regular_file(path, ignored)) return {};
    std::set<fs::path> files;
    std::ifstream index(path);
    for (std::string key; std::getline(index, key);)
        for (const char* suffix :
             {format::meta_suffix, format::unrecorded_suffix, format::samples_suffix})
            if (is_process_key(key) && fs::is_regular_file(directory / (key + suffix), ignored))
                files.insert(directory / (key + suffix));
    return files;
}

}  // namespace

bool is_process_key(std::string_view name) {
    static const std::string pattern = "*-*[0-9]-" + eight_hex_digits();
    return matches(std::string(name), pattern);
}

Listing::Listing(const fs::path& directory, std::optional<int64_t> rank) {
    auto files = rank ? files_of_rank(directory, *rank) : std::nullopt;
    if (!files) files = files_in(directory);
    const std::string prefix = rank ? format::key_prefix(*rank) : "";
    for (const fs::path& file : *files) {
        const std::string name = file.stem();
        const fs::path stem = directory / name;
        if (file.extension() == format::symbols_suffix && !rank &&
            matches(name, eight_hex_digits()))
            symbols.push_back(file);
        if (!is_process_key(name) || !name.starts_with(prefix)) continue;
        if (file.extension() == format::meta_suffix) stems.push_back(stem);
        if (file.extension() == format::unrecorded_suffix) unrecorded.push_back(file);
        if (file.extension() == format::samples_suffix) samples.push_back(file);
        if (file.extension() == format::log_suffix &&
            !fs::exists(stem.string() + format::meta_suffix))
            logs_without_meta.push_back(file);
    }
}

}  // namespace keel::trace
