// What the sampler's processes and threads share.
#pragma once

#include <keel/ext/companion.h>

#include <string>

namespace keel::sampler {

struct Context {
    void note(const std::string& text) const { watch.note(&watch, text.c_str()); }
    void count_lost(uint64_t samples) const {
        if (samples != 0) watch.lost(&watch, samples, "the sampler fell behind");
    }

    const keel_watch& watch;
    uint64_t period_ns;
    bool uses_signal;
    /// Why perf events are barred, once that is known.
    std::string perf_refusal = {};
    uint64_t sample_count = 0;
};

}  // namespace keel::sampler
