// Built for libstdc++'s copy-on-write strings, as older PyTorch wheels are.
#include <iostream>
#include <stdexcept>
#include <string>

#include "work.h"

static_assert(sizeof(std::string) == sizeof(char*));

int main() {
    std::string text = "thrown";
    try {
        make_regions(2);
        throw std::runtime_error(text += " and caught");
    } catch (const std::exception& error) {
        std::cout << error.what() << ' ' << 1.5 << '\n';
    }
}
