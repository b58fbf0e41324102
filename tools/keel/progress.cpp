#include "progress.hpp"

#include <unistd.h>

#include <cstdio>
#include <utility>

namespace keel::cli {

using namespace std::chrono_literals;

ProgressLine::ProgressLine(trace::Reader& reader, std::string activity, bool wanted,
                           std::function<std::string()> notices)
    : reader_(reader),
      activity_(std::move(activity)),
      notices_(std::move(notices)),
      draws_(wanted && isatty(STDERR_FILENO) != 0),
      next_update_(std::chrono::steady_clock::now() + 300ms) {
    if (wanted) reader.on_progress([this](double fraction) { update(fraction); });
}

ProgressLine::~ProgressLine() {
    reader_.on_progress([](double) {});
    erase();
}

void ProgressLine::erase() {
    if (std::exchange(shown_, false)) std::fputs("\r\033[K", stderr);
}

void ProgressLine::update(double fraction) {
    if (const std::string lines = notices_ ? notices_() : ""; !lines.empty()) {
        erase();
        std::fputs(lines.c_str(), stderr);
    }
    if (!draws_) return;
    pass_ += fraction < fraction_;
    fraction_ = fraction;
    const auto now = std::chrono::steady_clock::now();
    if (now < next_update_) return;
    next_update_ = now + 100ms;
    shown_ = true;
    const std::string pass = pass_ > 1 ? ", pass " + std::to_string(pass_) : "";
    std::fprintf(stderr, "\rkeel: %s%s: %.0f%%\033[K", activity_.c_str(), pass.c_str(),
                 100 * fraction);
}

}  // namespace keel::cli
