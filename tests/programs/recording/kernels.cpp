// Launches kernels inside and outside a range. They all run only after the range has ended.
// With a second argument, they never run.
#include <keel/markers.h>

#include <testing/hsa_program.hpp>

using namespace hsa_program;

int main(int argc, char** argv) {
    const Machine machine;
    const Executable code(machine.gpus[0], argv[1]);
    hsa_queue_t* queue = make_queue(machine.gpus[0]);
    const hsa_signal_t go = make_signal();
    submit(queue, barrier(go, {}));
    submit(queue, code.kernel("idle", 64));
    keel_range_push("solve");
    for (int i = 0; i < 3; ++i) submit(queue, code.kernel("store_value", 64));
    keel_range_pop();
    submit(queue, code.kernel("idle", 64));
    if (argc > 2) {
        puts("stuck");
        fflush(stdout);
    } else {
        hsa_signal_store_screlease(go, 0);
    }
    drain(queue);
}
