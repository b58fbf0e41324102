// The service of keel/ext/devices.h.
#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <runtime/services.hpp>
#include <runtime/structs.hpp>
#include <stdexcept>
#include <utility>

#include "clock.hpp"
#include "critical_section.hpp"

/// A device's clock is a chain of straight lines between knots. The last knot lies a little in the
/// future, where the measured rate says that the clocks will be. A reading past it adds a knot and
/// moves none, so a reading converts alike at any time, and later readings give later times.
///
/// One thread at a time adds a knot, and publishes it by `count_`. No thread waits for that one.
struct keel_device_clock {
public:
    explicit keel_device_clock(const keel_device_clock_config& config) : config_(config) {
        first_ = base_ = next_base_ = measure();
        add_knot(first_);
    }

    uint64_t to_ns(uint64_t given_ticks) {
        const uint64_t ticks = config_.bits != 0 ? unwrapped(given_ticks) : given_ticks;
        if (const uint64_t count = count_; count == 1 || ticks > knot(count - 1).ticks) extend();
        for (;;) {
            const uint64_t count = count_;
            const uint64_t ns = interpolate(ticks, count);
            if (count_ - count < spare_knots) return ns;  // else some were overwritten meanwhile
        }
    }

private:
    struct Pair {
        uint64_t ticks;
        uint64_t ns;
    };
    struct Knot {
        std::atomic<uint64_t> ticks;
        std::atomic<uint64_t> ns;
    };
    static constexpr uint64_t kept_knots = 1000;
    static constexpr uint64_t spare_knots = 24;
    static constexpr uint64_t longest_step_ns = 50'000'000;
    static constexpr uint64_t rate_span_ns = 1'000'000'000;

    static double signed_span(uint64_t from, uint64_t to) {
        return static_cast<double>(static_cast<int64_t>(to - from));
    }

    /// On the line through two pairs. Never 0, which would mean "now".
    static uint64_t along(Pair from, Pair to, uint64_t ticks) {
        if (to.ticks == from.ticks) return to.ns;
        constexpr double farthest_ns = 4e18;
        const double ns = signed_span(from.ticks, ticks) / signed_span(from.ticks, to.ticks) *
                          signed_span(from.ns, to.ns);
        return from.ns + static_cast<uint64_t>(static_cast<int64_t>(
                             std::clamp(ns, 1 - static_cast<double>(from.ns), farthest_ns)));
    }

    [[nodiscard]] Pair knot(uint64_t index) const {
        const Knot& stored = knots_[index % knots_.size()];
        return {stored.ticks, stored.ns};
    }

    void add_knot(Pair pair) {
        Knot& stored = knots_[count_ % knots_.size()];
        stored.ticks = pair.ticks;
        stored.ns = pair.ns;
        ++count_;
    }

    [[nodiscard]] uint64_t interpolate(uint64_t ticks, uint64_t count) const {
        if (count == 1) return first_.ns;  // the counter has not moved yet
        const uint64_t oldest = count - std::min(count, kept_knots);
        if (ticks < first_.ticks || ticks < knot(oldest).ticks)
            return along(first_, knot(oldest != 0 ? oldest : 1), ticks);
        uint64_t after = count - 1;
        while (after > oldest + 1 && ticks < knot(after - 1).ticks) --after;
        return along(knot(after - 1), knot(after), ticks);
    }

    /// The value of a counter that never wraps, which has these low bits and is nearest to now.
    [[nodiscard]] uint64_t unwrapped(uint64_t ticks) const {
        const uint64_t count = count_;
        const uint64_t period = uint64_t{1} << config_.bits;
        if (count == 0) return period + ticks % period;  // with room for earlier readings
        const Pair last = knot(count - 1);
        const double ahead = signed_span(last.ns, keel::runtime::clock::now_ns()) * 1e-9 *
                             static_cast<double>(config_.ticks_per_second);
        const uint64_t least =
            last.ticks + static_cast<uint64_t>(static_cast<int64_t>(ahead)) - period / 2;
        return least + (ticks - least) % period;
    }

    /// Of a few attempts, the one that was interrupted least.
    Pair measure() {
        constexpr int attempts = 4;
        const int saved_errno = errno;
        Pair best{};
        uint64_t best_ns = UINT64_MAX;
        for (int attempt = 0; attempt < attempts; ++attempt) {
            const uint64_t before_ns = keel::runtime::clock::now_ns();
            const uint64_t ticks = config_.read(config_.user);
            const uint64_t took_ns = keel::runtime::clock::now_ns() - before_ns;
            if (took_ns < best_ns) best = {ticks, before_ns + took_ns / 2};
            best_ns = std::min(best_ns, took_ns);
        }
        errno = saved_errno;
        if (config_.bits != 0) best.ticks = unwrapped(best.ticks);
        return best;
    }

    void extend() {
        if (is_extending_.exchange(true)) return;
        const Pair now = measure();
        const Pair last = knot(count_ - 1);
        if (now.ticks > last.ticks) {
            if (now.ns - next_base_.ns >= rate_span_ns) base_ = std::exchange(next_base_, now);
            // A step that is short beside the span of the rate adds little of the rate's error.
            const uint64_t span_ns = std::max<uint64_t>(now.ns - base_.ns, 1);
            const uint64_t step_ns = std::min(span_ns / 4, longest_step_ns);
            const auto step_ticks =
                static_cast<uint64_t>(signed_span(base_.ticks, now.ticks) *
                                      static_cast<double>(step_ns) / static_cast<double>(span_ns));
            const uint64_t ticks = now.ticks + step_ticks;
            add_knot({ticks, std::max(along(base_, now, ticks), last.ns)});
        }
        is_extending_ = false;
    }

    keel_device_clock_config config_;
    Pair first_{};
    std::array<Knot, kept_knots + spare_knots> knots_{};
    std::atomic<uint64_t> count_ = 0;
    std::atomic<bool> is_extending_ = false;  // guards the rest
    Pair base_{};                             // the rate is measured from here: one or two seconds
    Pair next_base_{};
};

namespace keel::runtime {
namespace {

/// Far above those that plugins choose for themselves, such as the driver's numbers of its nodes.
constinit std::atomic<uint64_t> next_agent = 1'000'000;

keel_device_clock* new_clock(const keel_device_clock_config* given) {
    if (given == nullptr || given->size < sizeof *given || given->read == nullptr)
        throw std::invalid_argument(
            "a device's clock needs size = sizeof(keel_device_clock_config), and read");
    keel_device_clock_config config = adopt(given);
    constexpr uint32_t widest_that_wraps = 60;  // a wider one takes decades
    if (config.bits > widest_that_wraps) config.bits = 0;
    if (config.bits != 0 && config.ticks_per_second == 0)
        throw std::invalid_argument("a device's clock that wraps needs ticks_per_second");
    return new keel_device_clock(config);
}

}  // namespace

const keel_devices& devices_service() {
    static constexpr keel_devices service{
        .size = sizeof(keel_devices),
        .new_agent = [] { return next_agent++; },
        .new_clock =
            [](const keel_device_clock_config* config) {
                return in_critical_section([config] { return new_clock(config); },
                                           Stack::callbacks);
            },
        .to_ns = [](keel_device_clock* clock, uint64_t ticks) { return clock->to_ns(ticks); }};
    return service;
}

}  // namespace keel::runtime
