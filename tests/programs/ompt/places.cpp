// Directives in members, templates and lambdas. A comment on each names the function that it must
// be shown in.
#include <unistd.h>

namespace physics {

template <class T>
struct Grid {
    T cells[64] = {};

    [[gnu::noinline]] void relax(T amount) {
#pragma omp parallel for num_threads(2)  // region in physics::Grid<double>::relax
        for (int i = 0; i < 64; ++i) cells[i] += amount;
    }
};

static void spawn(int count) {
#pragma omp parallel num_threads(2)  // region in physics::spawn
#pragma omp single
    for (int i = 0; i < count; ++i) {
#pragma omp task  // task in physics::spawn
        usleep(i);
    }
}

}  // namespace physics

int main(int argc, char** /*argv*/) {
    physics::Grid<double> grid;
    grid.relax(argc);
    physics::spawn(argc + 1);
    return grid.cells[0] > 0 ? 0 : 1;
}
