#include <config/document.hpp>
#include <cstdio>
#include <cstring>

#include "command.hpp"
#include "descriptors.hpp"
#include "messages.hpp"

namespace keel::cli {

#define KEEL_PART(name) void add_##name(Command& keel);
#include "commands.inc"
#undef KEEL_PART

namespace {

void add_commands(Command& keel) {
#define KEEL_PART(name) add_##name(keel);
#include "commands.inc"  // NOLINT(readability-duplicate-include)
#undef KEEL_PART
}

int fail(const char* message, int status) {
    say(message);
    return status;
}

}  // namespace
}  // namespace keel::cli

int main(int argc, char** argv) {
    using namespace keel::cli;
    reserve_closed_streams();
    try {
        const int status = run_command_line(argc, argv, add_commands);
        if (std::fflush(stdout) == 0 && std::ferror(stdout) == 0) return status;
        return fail((std::string("standard output: ") + std::strerror(errno)).c_str(), 1);
    } catch (const UsageError& error) {
        return fail(error.what(), 2);
    } catch (const keel::config::Error& error) {
        return fail(error.what(), 2);
    } catch (const std::exception& error) {
        return fail(error.what(), 1);
    }
}
