// A program's own request to pause or resume recording.
#pragma once

#include <keel/ext/contexts.h>
#include <keel/ext/recording.h>

#include <keel/cpp/plugin.hpp>

namespace keel::support {

/// The plugin must list KEEL_RECORDING_SERVICE in `wants`.
class ProgramPause {
public:
    explicit ProgramPause(Host host)
        : recording_(host.service<keel_recording>(KEEL_RECORDING_SERVICE)),
          contexts_(host.service<keel_contexts>(KEEL_CONTEXTS_SERVICE)) {}

    void set(bool paused) const {
        if (recording_ != nullptr)
            recording_->set_program_paused(paused ? 1 : 0);
        else if (keel_context* main = contexts_->main())
            (paused ? contexts_->stop : contexts_->start)(main);
    }

private:
    const keel_recording* recording_;
    const keel_contexts* contexts_;
};

}  // namespace keel::support
