// Runs the fuzzer's entry on mutations of a sample, the same ones each time, with any compiler.
#include <cstdint>
#include <fstream>
#include <iterator>
#include <random>
#include <string>

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size);

int main(int argc, char** argv) {
    std::ifstream file(argc == 2 ? argv[1] : "");
    const std::string sample(std::istreambuf_iterator<char>(file), {});
    if (sample.empty()) return 2;

    std::mt19937 random(1);
    for (int run = 0; run < 5000; ++run) {
        std::string input = sample;
        for (auto edits = random() % 12; edits-- > 0 && !input.empty();) {
            const size_t at = random() % input.size();
            switch (random() % 4) {
                case 0:
                    input[at] = static_cast<char>(random());
                    break;
                case 1:
                    input.erase(at, random() % 40);
                    break;
                case 2:
                    input.insert(at, sample, random() % sample.size(), random() % 200);
                    break;
                default:
                    input.insert(at, random() % 20, "09f"[random() % 3]);
            }
        }
        LLVMFuzzerTestOneInput(reinterpret_cast<const uint8_t*>(input.data()), input.size());
    }
}
