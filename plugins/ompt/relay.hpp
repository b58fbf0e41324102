// The callbacks that the runtime gets when slots are shared. Each calls ours and then the chained
// tool's, with their own words in place of the runtime's. We keep nothing in a thread's or a
// target's word, so the chained tool gets those as they are.
#pragma once

#include <algorithm>
#include <array>
#include <tuple>

#include "chained_tool.hpp"
#include "thread.hpp"

namespace keel::ompt {

/// What an ompt_data_t* argument is: a keel_ompt_argument, or this.
inline constexpr int target_task = KEEL_OMPT_TARGET + 1;

/// Whether the user's categories include each callback.
inline bool recording[callback_limit];

template <ompt_callbacks_t Id, auto Ours, int... Roles>
struct Relay;

template <ompt_callbacks_t Id, class... Args, void (*Ours)(Args...), int... Roles>
struct Relay<Id, Ours, Roles...> {
    static void call(Args... args) {
        Thread* thread = self();
        if (thread == nullptr) return;
        ThreadSlots& pool = thread->slots;
        const std::tuple<Args...> given{args...};
        prepare(pool, given);

        Found found{};
        uint64_t* words[target_task + 1] = {pool.of_thread};
        [[maybe_unused]] const int* role = roles.data();
        if (!(find(pool, args, role, found, words) && ...)) return;

        if (recording[Id]) {
            uint64_t* const* outer = std::exchange(pool.arguments, words);
            std::apply(Ours, view(&Slots::ours, found, args...));
            pool.arguments = outer;
        }
        if (const ompt_callback_t chained = chained_callback(Id))
            std::apply(reinterpret_cast<void (*)(Args...)>(chained),
                       view(&Slots::chained, found, args...));
        finish(pool, given, found);
    }

private:
    using Found = std::array<Slots*, target_task + 1>;
    static constexpr std::array<int, sizeof...(Roles)> roles{Roles...};
    static_assert((std::is_same_v<Args, ompt_data_t*> + ... + 0) == sizeof...(Roles));

    static constexpr bool is_shared(int role) {
        return role >= KEEL_OMPT_PARALLEL && role <= KEEL_OMPT_OTHER_TASK;
    }

    template <class T>
    static bool find(ThreadSlots& pool, T argument, const int*& next_role, Found& found,
                     uint64_t** words) {
        if constexpr (std::is_same_v<T, ompt_data_t*>) {
            const int role = *next_role++;
            if (argument == nullptr) return true;
            if (role == KEEL_OMPT_TARGET) words[role] = pool.of_target;
            if (!is_shared(role)) return true;
            found[role] = pool.behind(argument);
            if (found[role] == nullptr) return false;
            words[role] = found[role]->subscribers;
        }
        return true;
    }

    static std::tuple<Args...> view([[maybe_unused]] ompt_data_t Slots::* word, const Found& found,
                                    Args... args) {
        const int* role = roles.data();
        const auto translate = [&]<class T>(T argument) {
            if constexpr (std::is_same_v<T, ompt_data_t*>)
                if (Slots* slots = found[*role++]) return &(slots->*word);
            return argument;
        };
        return {translate(args)...};
    }

    /// Whatever begins here starts with empty slots.
    static void prepare(ThreadSlots& pool, const std::tuple<Args...>& given) {
        if constexpr (Id == ompt_callback_parallel_begin || Id == ompt_callback_task_create) {
            std::get<2>(given)->ptr = nullptr;
        } else if constexpr (Id == ompt_callback_implicit_task) {
            if (std::get<0>(given) == ompt_scope_begin) std::get<2>(given)->ptr = nullptr;
        } else if constexpr (Id == ompt_callback_thread_begin) {
            std::ranges::fill(pool.of_thread, 0);
        } else if constexpr (Id == ompt_callback_target_emi) {
            if (std::get<1>(given) == ompt_scope_begin) std::ranges::fill(pool.of_target, 0);
        }
    }

    /// Whatever ends here gives its slots back.
    static void finish(ThreadSlots& pool, const std::tuple<Args...>& given, const Found& found) {
        if constexpr (Id == ompt_callback_parallel_end) {
            pool.retire(found[KEEL_OMPT_PARALLEL]);
        } else if constexpr (Id == ompt_callback_implicit_task) {
            const auto& [endpoint, parallel, task, team_size, index, flags] = given;
            if (endpoint != ompt_scope_end) return;
            pool.retire(found[KEEL_OMPT_TASK]);
            // The region around an initial thread has no end of its own.
            if ((flags & ompt_task_initial) != 0 && parallel != nullptr) {
                pool.retire(found[KEEL_OMPT_PARALLEL]);
                parallel->ptr = task->ptr = nullptr;
            }
        } else if constexpr (Id == ompt_callback_task_schedule) {
            const ompt_task_status_t status = std::get<1>(given);
            if (status == ompt_task_complete || status == ompt_task_cancel ||
                status == ompt_task_late_fulfill || status == ompt_taskwait_complete)
                pool.retire(found[KEEL_OMPT_TASK]);
        } else if constexpr (Id == ompt_callback_thread_end) {
            release_thread();
        }
    }
};

}  // namespace keel::ompt
