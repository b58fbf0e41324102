// Runs a harness with any compiler: on each file of its corpus, then on mutations of them, the same
// ones each time. To study a failure, run it in a debugger, or give a folder of inputs and 0 runs.
#include <algorithm>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <random>
#include <string>
#include <vector>

#include "fuzz.hpp"

namespace {

void try_input(const std::string& input) {
    const std::vector<uint8_t> exact(input.begin(), input.end());  // so that ASan sees an overrun
    LLVMFuzzerTestOneInput(exact.data(), exact.size());
}

/// Half of the edits keep the length, which a binary format needs to stay readable past them.
void mutate(std::string& input, const std::string& other, std::mt19937& random) {
    const size_t at = random() % input.size();
    switch (random() % 6) {
        case 0:
            input[at] = static_cast<char>(random());
            break;
        case 1:
            input[at] = static_cast<char>(input[at] ^ (1 << random() % 8));
            break;
        case 2: {
            const size_t count = std::min<size_t>(1 + random() % 8, input.size() - at);
            input.replace(at, count, count, "\0\xff"[random() % 2]);
            break;
        }
        case 3:
            input.erase(at, 1 + random() % 40);
            break;
        case 4: {
            const size_t from = random() % other.size();
            input.insert(at, other, from, random() % 200);
            break;
        }
        default: {
            const size_t count = random() % 20;
            input.insert(at, count, "09f"[random() % 3]);
        }
    }
}

}  // namespace

int main(int argc, char** argv) {
    std::vector<std::string> corpus;
    for (int i = 2; i < argc; ++i)
        for (const auto& entry : std::filesystem::directory_iterator(argv[i])) {
            std::ifstream file(entry.path());
            corpus.emplace_back(std::istreambuf_iterator<char>(file),
                                std::istreambuf_iterator<char>());
        }
    std::erase(corpus, "");
    if (corpus.empty()) {
        fprintf(stderr, "usage: %s RUNS CORPUS_FOLDER...\n", argv[0]);
        return 2;
    }
    std::ranges::sort(corpus);  // a folder lists its files in any order
    std::ranges::for_each(corpus, try_input);

    std::mt19937 random(1);
    for (int runs = atoi(argv[1]); runs > 0; --runs) {
        std::string input = corpus[random() % corpus.size()];
        for (auto edits = 1 << random() % 4; edits > 0 && !input.empty(); --edits)
            mutate(input, corpus[random() % corpus.size()], random);
        try_input(input);
    }
}
