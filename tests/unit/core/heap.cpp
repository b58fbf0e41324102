// This program's operator new is that of base/own_heap.cpp.
#include <doctest/doctest.h>
#include <malloc.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <memory>
#include <random>
#include <span>
#include <thread>
#include <vector>

namespace {

/// A block whose every byte is `mark`.
struct Block {
    Block(size_t size, size_t align, unsigned char byte)
        : bytes(static_cast<unsigned char*>(align > 16 ? operator new(size, std::align_val_t{align})
                                                       : operator new(size)),
                size),
          alignment(align),
          mark(byte) {
        std::memset(bytes.data(), mark, size);
    }
    ~Block() {
        if (alignment > 16)
            operator delete(bytes.data(), std::align_val_t{alignment});
        else
            operator delete(bytes.data());
    }
    [[nodiscard]] bool is_sound() const {
        return reinterpret_cast<uintptr_t>(bytes.data()) % alignment == 0 &&
               (bytes.empty() ||
                (bytes[0] == mark && std::memcmp(&bytes[0], &bytes[0] + 1, bytes.size() - 1) == 0));
    }

    std::span<unsigned char> bytes;
    size_t alignment;
    unsigned char mark;
};

}  // namespace

TEST_CASE("blocks of any size and alignment never overlap, whichever thread frees them") {
    std::array<std::atomic<Block*>, 256> shared{};
    std::atomic<int> damaged = 0;
    std::vector<std::jthread> threads;
    for (unsigned seed = 0; seed < 4; ++seed)
        threads.emplace_back([&, seed] {
            std::mt19937 random(seed);
            for (int round = 0; round < 30000; ++round) {
                const size_t size = random() % (size_t{1} << random() % 17);
                auto* block = new Block(size, size_t{16} << random() % 9 * (random() % 2),
                                        static_cast<unsigned char>(random()));
                const std::unique_ptr<Block> old(shared[random() % shared.size()].exchange(block));
                damaged += old && !old->is_sound();
            }
        });
    threads.clear();
    CHECK(damaged == 0);
}

TEST_CASE("freed blocks are used again, and none comes from the C library") {
    void* first = operator new(1000);
    const auto address = reinterpret_cast<uintptr_t>(first);
    operator delete(first);
    const size_t before = mallinfo2().uordblks;
    void* second = operator new(990);
    const bool is_same = reinterpret_cast<uintptr_t>(second) == address;
    const std::vector<char> large(20000);
    CHECK(mallinfo2().uordblks == before);
    CHECK(is_same);
    operator delete(second);
    CHECK_THROWS_AS(operator delete(operator new(size_t{1} << 60)), std::bad_alloc);
}
