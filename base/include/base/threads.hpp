// Threads inside someone else's process.
#pragma once

#include <link.h>
#include <pthread.h>

#include <csignal>
#include <memory>
#include <optional>
#include <span>
#include <system_error>
#include <thread>
#include <utility>

namespace keel::base {

/// The C library takes each thread's variables out of its stack, and a program may have megabytes.
inline size_t thread_variable_bytes() {
    size_t bytes = 0;
    dl_iterate_phdr(
        [](dl_phdr_info* library, size_t, void* sum) {
            for (const ElfW(Phdr) & segment : std::span(library->dlpi_phdr, library->dlpi_phnum))
                if (segment.p_type == PT_TLS)
                    *static_cast<size_t*>(sum) += segment.p_memsz + segment.p_align;
            return 0;
        },
        &bytes);
    return bytes;
}

/// pthread_create for a thread that none of the program's signals is delivered to. The usual stack
/// is as large as `ulimit -s`, which jobs often set to gigabytes of the program's address space.
inline int create_thread(pthread_t& thread, size_t stack_bytes, void* (*body)(void*), void* user) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, stack_bytes);
    sigset_t all;
    sigset_t previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);  // the new thread inherits it
    const int error = pthread_create(&thread, &attributes, body, user);
    pthread_sigmask(SIG_SETMASK, &previous, nullptr);
    pthread_attr_destroy(&attributes);
    return error;
}

/// Like std::thread, whose stack size cannot be chosen. Its owner joins or detaches it.
class Thread {
public:
    Thread() = default;
    explicit Thread(pthread_t handle) : handle_(handle) {}
    Thread(Thread&& other) noexcept : handle_(std::exchange(other.handle_, {})) {}
    Thread& operator=(Thread&& other) noexcept {
        handle_ = std::exchange(other.handle_, {});
        return *this;
    }

    [[nodiscard]] bool joinable() const { return handle_.has_value(); }
    void join() { pthread_join(std::exchange(handle_, {}).value(), nullptr); }
    void detach() { pthread_detach(std::exchange(handle_, {}).value()); }

private:
    std::optional<pthread_t> handle_;
};

/// For the AMD plugins, which add four threads to every GPU program.
inline constexpr size_t small_stack_bytes = 256 << 10;

/// Starts such a thread. `name` has at most 15 characters. Throws
/// std::system_error.
template <class Body>
Thread start_thread(const char* name, Body body, size_t stack_bytes = 1 << 20) {
    using Job = std::pair<const char*, Body>;
    const auto run = [](void* user) -> void* {
        const std::unique_ptr<Job> own(static_cast<Job*>(user));
        pthread_setname_np(pthread_self(), own->first);
        own->second();
        return nullptr;
    };
    auto* job = new Job(name, std::move(body));
    pthread_t handle{};
    if (const int error = create_thread(handle, stack_bytes + thread_variable_bytes(), run, job)) {
        delete job;
        throw std::system_error(error, std::generic_category(), name);
    }
    return Thread(handle);
}

}  // namespace keel::base
