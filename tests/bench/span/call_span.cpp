// Empty spans as calls of one function, for uftrace.
#include "driver.hpp"

extern "C" __attribute__((noipa, patchable_function_entry(5))) void empty_span() {
    asm volatile("nop");
}

int main(int argc, char** argv) {
    if (argc < 3) return 2;
    run_spans(argv, [](long spans) {
        for (long i = 0; i < spans; ++i) empty_span();
    });
}
