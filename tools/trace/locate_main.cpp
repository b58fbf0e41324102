// keel-locate LIBRARY BUILD_ID OFFSET resolves a return address for a program that is still
// running: see core/runtime/symbols.cpp. The build ID is in hexadecimal, and may be empty.
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <stdexcept>

#include "symbols.hpp"

int main(int count, char** arguments) {
    constexpr unsigned patience_seconds = 60;  // a thread of the program waits for the answer
    if (count != 4) return 2;
    std::signal(SIGALRM, SIG_DFL);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, nullptr);
    alarm(patience_seconds);
    try {
        const std::string digits = arguments[2];
        std::string build_id;
        for (size_t at = 0; at < digits.size(); at += 2)
            build_id += static_cast<char>(std::stoi(digits.substr(at, 2), nullptr, 16));
        const keel::trace::Symbol symbol = keel::trace::SymbolFile(arguments[1], build_id)
                                               .resolve_return(std::stoull(arguments[3]));
        std::printf("%s%c%s%c%u%c", symbol.function.c_str(), 0, symbol.file.c_str(), 0, symbol.line,
                    0);
        return 0;
    } catch (const std::exception&) {
        return 1;  // the caller then has the library and the offset
    }
}
