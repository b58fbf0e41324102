// planted-cpp CASE: each case has one cause, on the line that is marked with its name.
#include <algorithm>
#include <chrono>
#include <ctime>
#include <future>
#include <random>
#include <string>
#include <thread>
#include <vector>

namespace mesh {

bool has_time() { return std::clock() < CLOCKS_PER_SEC * 6 / 10; }

template <class Cell>
struct Grid {
    [[gnu::noinline]] void reorder() {
        std::minstd_rand random(cells.size());
        for (size_t i = 0; i < cells.size(); i += 16) cells[i] = static_cast<Cell>(random());
        std::sort(cells.begin(), cells.end());  // planted: sort
    }

    std::vector<Cell> cells = std::vector<Cell>(200'000);
};

[[gnu::noinline]] int fetch() {
    std::this_thread::sleep_for(std::chrono::milliseconds(600));  // planted: future
    return static_cast<int>(!has_time());
}

}  // namespace mesh

int main(int argc, char** argv) {
    const std::string name = argc > 1 ? argv[1] : "";
    if (name == "future") return std::async(std::launch::async, mesh::fetch).get();
    for (mesh::Grid<float> grid; mesh::has_time();) grid.reorder();
}
