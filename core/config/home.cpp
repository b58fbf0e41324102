#include <pwd.h>
#include <unistd.h>

#include <algorithm>
#include <config/home.hpp>
#include <config/settings.hpp>

namespace keel::config {
namespace {

/// Of the caller, if `user` is empty. Empty if there is no such user.
std::string home_of(const std::string& user) {
    if (std::string home = environment("HOME"); user.empty() && !home.empty()) return home;
    constexpr size_t entry_bytes = 16 << 10;
    std::vector<char> texts(entry_bytes);
    passwd entry{};
    passwd* found = nullptr;
    if (user.empty())
        getpwuid_r(getuid(), &entry, texts.data(), texts.size(), &found);
    else
        getpwnam_r(user.c_str(), &entry, texts.data(), texts.size(), &found);
    return found != nullptr ? found->pw_dir : "";
}

}  // namespace

std::string expand_home(const std::string& path, const std::string& origin) {
    if (!path.starts_with('~')) return path;
    const size_t slash = std::min(path.find('/'), path.size());
    const std::string user = path.substr(1, slash - 1);
    const std::string home = home_of(user);
    if (home.empty() && user.empty())
        throw Error(origin, quoted(path) + " is in the home folder, but HOME is not set");
    return home.empty() ? path : home + path.substr(slash);
}

}  // namespace keel::config
