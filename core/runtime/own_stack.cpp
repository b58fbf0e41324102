#include "own_stack.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <new>
#include <utility>

#include "x86_64.hpp"

// AddressSanitizer defines these, and must be told of each switch.
extern "C" {
// NOLINTBEGIN(bugprone-reserved-identifier)
[[gnu::weak]] void __sanitizer_start_switch_fiber(void** saved, const void* bottom, size_t bytes);
[[gnu::weak]] void __sanitizer_finish_switch_fiber(void* saved, const void** left_bottom,
                                                   size_t* left_bytes);
// NOLINTEND(bugprone-reserved-identifier)
}

namespace keel::runtime {
namespace {

constexpr std::array<size_t, 3> stack_bytes{64 << 10, 512 << 10, 1 << 20};

/// Lies at the top of its stack, which has a guard page below it.
struct alignas(16) Borrowed {
    char* bottom;
    size_t bytes;
    uint64_t valgrind_number;
    void (*body)(void*) = nullptr;
    void* user = nullptr;
};

/// For each size, stacks that are kept for the next borrower.
using Spares = std::array<std::atomic<Borrowed*>, 2>;
constinit std::array<Spares, stack_bytes.size()> spare_stacks{};

/// The size of the stack of Keel's that this thread is on, or 0.
constinit thread_local size_t current_bytes = 0;

Borrowed* borrow(Spares& spares, size_t bytes) {
    for (auto& spare : spares)
        if (Borrowed* stack = spare.exchange(nullptr)) return stack;
    void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (memory == MAP_FAILED) return nullptr;
    madvise(memory, bytes, MADV_NOHUGEPAGE);
    mprotect(memory, 1, PROT_NONE);
    char* bottom = static_cast<char*>(memory);
    return new (bottom + bytes - sizeof(Borrowed))
        Borrowed{bottom, bytes, register_stack(bottom, bytes)};
}

void give_back(Spares& spares, Borrowed* stack) {
    for (auto& spare : spares)
        if (Borrowed* none = nullptr; spare.compare_exchange_strong(none, stack)) return;
    deregister_stack(stack->valgrind_number);
    munmap(stack->bottom, stack->bytes);
}

bool is_sanitized() { return __sanitizer_start_switch_fiber != nullptr; }

void run_body(void* borrowed) {
    const auto& stack = *static_cast<Borrowed*>(borrowed);
    const void* left_bottom = nullptr;
    size_t left_bytes = 0;
    if (is_sanitized()) __sanitizer_finish_switch_fiber(nullptr, &left_bottom, &left_bytes);
    stack.body(stack.user);
    if (is_sanitized()) __sanitizer_start_switch_fiber(nullptr, left_bottom, left_bytes);
}

}  // namespace

void call_on_own_stack(Stack size, void (*body)(void*), void* user) noexcept {
    const size_t bytes = stack_bytes[static_cast<size_t>(size)];
    Spares& spares = spare_stacks[static_cast<size_t>(size)];
    Borrowed* stack = current_bytes < bytes ? borrow(spares, bytes) : nullptr;
    if (stack == nullptr) return body(user);

    stack->body = body;
    stack->user = user;
    const size_t outer_bytes = std::exchange(current_bytes, bytes);
    void* saved = nullptr;
    if (is_sanitized()) __sanitizer_start_switch_fiber(&saved, stack->bottom, bytes);
    keel_call_on_stack(stack, run_body, stack);
    if (is_sanitized()) __sanitizer_finish_switch_fiber(saved, nullptr, nullptr);
    current_bytes = outer_bytes;
    give_back(spares, stack);
}

void keep_this_stack() { current_bytes = SIZE_MAX; }

}  // namespace keel::runtime
