#include <doctest/doctest.h>

#include <ostream>
#include <support/shared_map.hpp>
#include <thread>
#include <vector>

#include "batch_copy.hpp"
#include "offload_name.hpp"

using keel::hsa_tracer::BatchOperation;
using keel::hsa_tracer::parse_offload_name;

namespace {

std::string label_of(const char* symbol) {
    const auto name = parse_offload_name(symbol);
    return name ? name->label() : "none";
}

uint64_t word(const uint64_t* list) { return reinterpret_cast<uintptr_t>(list); }

}  // namespace

TEST_CASE("an offload kernel's name gives its function and line") {
    CHECK(label_of("__omp_offloading_fd00_1a2b3c_main_l42") == "main (omp target, line 42)");
    CHECK(label_of("__omp_offloading_10_2_f_l7") == "f (omp target, line 7)");
    CHECK(label_of("__omp_offloading_10_2_level_l2_loop_l9") ==
          "level_l2_loop (omp target, line 9)");
    CHECK(label_of("__omp_offloading_10_2__ZN3sim4stepEi_l9") ==
          "sim::step(int) (omp target, line 9)");
    CHECK(label_of("__omp_offloading_10_2__Z5scalePDF16bPDF16__l9") ==
          "scale(std::bfloat16_t*, _Float16*) (omp target, line 9)");
    CHECK(label_of("__omp_offloading_10_2_main_l42_1") == "main (omp target, line 42 #2)");
    CHECK(label_of("__omp_offloading_10_2_main_l42_debug__") == "main (omp target, line 42)");
    for (const char* other : {"", "saxpy_l4", "__omp_offloading_", "__omp_offloading_1_2_main",
                              "__omp_offloading_1_2_main_l", "__omp_offloading_1_2__l5"})
        CHECK(label_of(other) == "none");
}

TEST_CASE("each form of batch operation gives its transfers") {
    const uint64_t sources[] = {0x100, 0x200};
    const uint64_t targets[] = {0x300, 0x400};
    const uint64_t agents[] = {8, 9};
    const uint64_t sizes[] = {64, 128};
    BatchOperation single{
        .version = 1, .src = 0x100, .src_agent = {7}, .dst_agent = 8, .dst = 0x300, .size = 64};
    BatchOperation lists = single;
    lists.entries = 2;
    lists.src = word(sources);
    lists.dst_agent = word(agents);
    lists.dst = word(targets);
    lists.size = word(sizes);

    SUBCASE("one transfer") {
        REQUIRE(single.readable());
        CHECK(single.transfer_count() == 1);
        CHECK(single.transfer(0).dst_agent.handle == 8);
        CHECK(single.transfer(0).bytes == 64);
    }
    SUBCASE("lists") {
        REQUIRE(lists.readable());
        CHECK(lists.transfer_count() == 2);
        CHECK(lists.transfer(1).src == 0x200);
        CHECK(lists.transfer(1).dst == 0x400);
        CHECK(lists.transfer(1).dst_agent.handle == 9);
        CHECK(lists.transfer(1).bytes == 128);
    }
    SUBCASE("a broadcast has one source and one size") {
        lists.type = BatchOperation::broadcast;
        lists.src = 0x100;
        lists.size = 32;
        CHECK(lists.transfer(1).src == 0x100);
        CHECK(lists.transfer(1).bytes == 32);
    }
    SUBCASE("a swap counts both ways") {
        single.type = lists.type = BatchOperation::swap;
        single.dst_size = 32;
        CHECK(single.transfer(0).bytes == 96);
        CHECK(lists.transfer(1).bytes == 256);
    }
    SUBCASE("a later version, or a missing list, is left alone") {
        single.version = 2;
        lists.size = 0;
        CHECK_FALSE(single.readable());
        CHECK_FALSE(lists.readable());
    }
}

TEST_CASE("of threads that race for a key of a growing map, one gets its value") {
    constexpr uint64_t thread_count = 4;
    constexpr uint64_t each = 20'000;
    constexpr uint64_t all = thread_count * each;
    keel::support::SharedMap<uint64_t> map;
    std::atomic<uint64_t> taken = 0;
    std::atomic<uint64_t> wrong = 0;
    std::vector<std::jthread> threads;
    for (uint64_t first = 0; first < all; first += each)
        threads.emplace_back([&, first] {
            for (uint64_t i = first; i < first + each; ++i) wrong += !map.add(i * 4096, i);
            for (uint64_t i = 0; i < all; ++i)
                if (const auto value = map.take(i * 4096)) ++(*value == i ? taken : wrong);
        });
    threads.clear();
    CHECK(taken == all);
    CHECK(wrong == 0);
    CHECK(map.find(0) == nullptr);

    CHECK((map.add(7, 1) && map.add(7, 2) && map.replace(7, 3)));
    CHECK(*map.find(7) == 3);
    CHECK(map.take(7) == 3);
    CHECK(!map.take(7));
    CHECK(!map.add(UINT64_MAX, 1));
    CHECK(!map.take(UINT64_MAX));  // which is how an empty slot reads
}
