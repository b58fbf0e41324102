// Threads for the AMD plugins, which add four to every GPU program.
#pragma once

#include <support/threads.hpp>

namespace keel::support {

/// As start_thread, with a stack of 256 KiB.
template <class Body>
Thread start_small_thread(const char* name, Body body) {
    constexpr size_t stack_bytes = 256 << 10;
    using Job = std::pair<const char*, Body>;
    const auto run = [](void* user) -> void* {
        const std::unique_ptr<Job> own(static_cast<Job*>(user));
        pthread_setname_np(pthread_self(), own->first);
        own->second();
        return nullptr;
    };
    auto job = std::make_unique<Job>(name, std::move(body));
    pthread_t handle{};
    if (const int error =
            create_thread(handle, stack_bytes + thread_variable_bytes(), run, job.get()))
        throw std::system_error(error, std::generic_category(), name);
    static_cast<void>(job.release());
    return Thread(handle);
}

}  // namespace keel::support
