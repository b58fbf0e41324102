#define DOCTEST_CONFIG_IMPLEMENT
#define DOCTEST_CONFIG_NO_POSIX_SIGNALS  // its handler can print without end on SIGTERM
#include <sys/resource.h>

#include <cstdlib>
#include <fstream>
#include <iostream>
#include <sstream>
#include <testing/testing.hpp>

namespace testing {
namespace {
bool skipped = false;
}

fs::path source_dir() { return KEEL_SOURCE_DIR; }
fs::path build_dir() {
    const char* other = getenv("KEEL_TEST_PREFIX");
    return other != nullptr ? other : KEEL_BUILD_DIR;
}
fs::path built(const std::string& name) { return fs::path(KEEL_BUILD_DIR) / "tests/bin" / name; }
fs::path shared_dir() { return source_dir().parent_path() / "shared"; }
fs::path conda_prefix(const std::string& name) { return fs::path(KEEL_BUILD_DIR) / "conda" / name; }

void skip(const std::string& reason) {
    std::cout << "skipped: " << reason << '\n';
    skipped = true;
}

bool present(const fs::path& path) {
    const bool exists = fs::exists(path);
    if (!exists) skip(path.string() + " is absent");
    return exists;
}

std::string read_file(const fs::path& path) {
    std::ostringstream text;
    text << std::ifstream(path, std::ios::binary).rdbuf();
    return text.str();
}

void write_file(const fs::path& path, const std::string& text) {
    fs::create_directories(path.parent_path());
    std::ofstream(path, std::ios::binary) << text;
}

Scratch::Scratch() {
    std::string name = fs::temp_directory_path() / "keel-test-XXXXXX";
    REQUIRE(mkdtemp(name.data()) != nullptr);
    path_ = name;
}

Scratch::~Scratch() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
}

}  // namespace testing

int main(int argc, char** argv) {
    const rlimit no_core_dumps{0, 0};  // some programs crash on purpose
    setrlimit(RLIMIT_CORE, &no_core_dumps);
    const int status = doctest::Context(argc, argv).run();
    constexpr int skip_status = 77;
    return status == 0 && testing::skipped ? skip_status : status;
}
