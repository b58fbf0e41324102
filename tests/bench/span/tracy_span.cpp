// Empty spans as Tracy's zones. With no server connected, they pile up in memory.
#include <tracy/Tracy.hpp>

#include "driver.hpp"

int main(int argc, char** argv) {
    if (argc < 3) return 2;
    run_spans(argv, [](long spans) {
        for (long i = 0; i < spans; ++i) {
            ZoneScopedN("span");
        }
    });
}
