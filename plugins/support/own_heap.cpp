// C++ allocation for a library with its own libstdc++, straight from the C library's heap. The
// program may have replaced malloc with one that expects no second thread, that takes a lock of its
// own around fork, or that counts what is never freed.
#include <cstddef>
#include <new>

extern "C" {
// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
void* __libc_malloc(size_t bytes);
void* __libc_memalign(size_t alignment, size_t bytes);
void __libc_free(void* block);
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
}

namespace {

void* checked(void* block) {
    if (block == nullptr) throw std::bad_alloc();
    return block;
}

}  // namespace

// libstdc++ builds the other forms on these.
void* operator new(size_t bytes) { return checked(__libc_malloc(bytes)); }
void* operator new(size_t bytes, std::align_val_t alignment) {
    return checked(__libc_memalign(static_cast<size_t>(alignment), bytes));
}
void operator delete(void* block) noexcept { __libc_free(block); }
void operator delete(void* block, size_t /*bytes*/) noexcept { __libc_free(block); }
void operator delete(void* block, std::align_val_t /*alignment*/) noexcept { __libc_free(block); }
