#include "places.hpp"

#include <charconv>
#include <utility>

namespace keel::torch {
namespace {

/// PyTorch and Python, which only pass a model's calls on. A package that holds the model itself,
/// as transformers does, has the lines that tell its kernels apart.
constexpr std::string_view plumbing[] = {
    "torch/",       "triton/",        "einops/",          "numpy/",
    "tqdm/",        "asyncio/",       "collections/",     "concurrent/",
    "importlib/",   "logging/",       "multiprocessing/", "json/",
    "re/",          "abc.py",         "contextlib.py",    "copy.py",
    "copyreg.py",   "dataclasses.py", "enum.py",          "functools.py",
    "inspect.py",   "os.py",          "queue.py",         "runpy.py",
    "selectors.py", "threading.py",   "typing.py",        "warnings.py",
    "weakref.py"};

bool is_plumbing(std::string_view file) {
    constexpr std::string_view installed = "-packages/";
    if (const size_t at = file.rfind(installed); at != std::string_view::npos)
        file.remove_prefix(at + installed.size());
    // The compiler's files have random names.
    return file.starts_with('<') || file.find("torchinductor_") != std::string_view::npos ||
           std::ranges::any_of(plumbing, [file](auto start) { return file.starts_with(start); });
}

}  // namespace

void name_library_code(const keel_import& out) {
    for (const std::string_view name : plumbing)
        out.library_code(&out, (std::string(name) + (name.ends_with('/') ? "*" : "")).c_str());
}

Places::Places(Profile& profile, const keel_import& out) : profile_(profile), out_(out) {
    schemas = torch::schemas;
    kernel = torch::kernel;
    range = annotation;
    free_range = free_annotation;
    // An annotation begins inside Python's call of __enter__, and ends inside that of __exit__.
    yielding = python;
    std::ranges::sort(profile.backward_steps, {}, &BackwardStep::begin_ns);
}

/// "model.py(41): forward". The line is that of the function's start, or of its call in progress.
Places::Frame Places::frame_of(uint32_t number) {
    const std::string& name = profile_.names[number];
    const size_t close = name.find("): ");
    const size_t open = name.rfind('(', close);
    if (close == std::string::npos || open == std::string::npos) return {name, "", 0, number};
    Frame frame{name.substr(close + 3), name.substr(0, open)};
    std::from_chars(&name[open + 1], &name[close], frame.line);
    frame.name =
        profile_.names.number_of(frame.function + " (" + std::string(base::base_name(frame.file)) +
                                 ":" + std::to_string(frame.line) + ")");
    frame.is_own = !is_plumbing(frame.file);
    return frame;
}

uint32_t Places::add_stack(const Frame& innermost) {
    constexpr size_t most_frames = 512;
    const auto view_of = [](const Frame& frame) {
        return keel_frame{.size = sizeof(keel_frame),
                          .kind = KEEL_FRAME_SOURCE,
                          .function = frame.function.c_str(),
                          .file = frame.file.c_str(),
                          .line = frame.line};
    };
    std::vector<keel_frame> frames{view_of(innermost)};
    for (auto outer = calls_.rbegin(); outer != calls_.rend() && frames.size() < most_frames;
         ++outer)
        frames.push_back(view_of(*outer->frame));
    return out_.stack(&out_, frames.data(), static_cast<uint32_t>(frames.size()));
}

void Places::enter_function(Span& span) {
    const Place outer = calls_.empty() ? Place() : calls_.back().place;
    const auto [known, is_new_frame] = frames_.try_emplace(span.name);
    if (is_new_frame) known->second = frame_of(span.name);
    const Frame& frame = known->second;
    const auto [stack, is_new] = stacks_.try_emplace(uint64_t{outer.stack} << 32 | span.name);
    if (is_new) stack->second = add_stack(frame);
    calls_.push_back({span.begin_ns,
                      span.end_ns,
                      &frame,
                      {stack->second, 0, frame.is_own ? frame.name : outer.caller}});
    span.name = frame.name;
    if (!span.is_later_thread && frame.function.ends_with(".run_backward"))
        backward_passes_.push_back(calls_.back());
}

/// The outermost of ATen's is what the model asked for. Those inside it differ between vendors, as
/// aten::miopen_convolution and aten::cudnn_convolution do. Elsewhere the innermost says most.
void Places::enter_operator(const Span& span) {
    const uint32_t outer = operators_.empty() ? 0 : operators_.back().name;
    operators_.push_back({span.end_ns, is_aten(outer) ? outer : span.name});
}

/// The backward pass has threads of its own, which work for the line that called it.
Place Places::place_of_backward_pass(uint64_t ns) const {
    const auto later = std::ranges::upper_bound(backward_passes_, ns, {}, &Call::begin_ns);
    return later != backward_passes_.begin() && ns < later[-1].end_ns ? later[-1].place : Place();
}

/// A profile has no event for the main thread's wait in backward(). It waits while the steps of
/// the backward pass run on other threads, and it begins and ends nothing itself.
std::optional<Span> Places::span_before(const Span* next) {
    std::deque<BackwardStep>& steps = profile_.backward_steps;
    if (steps.empty() || last_.tid == 0 || last_.is_later_thread) return {};
    const uint64_t next_ns =
        next != nullptr && !next->is_later_thread ? next->begin_ns : UINT64_MAX;
    if (steps.front().begin_ns >= next_ns) return {};
    // In old profiles an annotation is an operator too, so only ATen's are work.
    uint64_t busy_until_ns =
        last_.schema == call || last_.schema == backward_wait ? last_.end_ns : last_.begin_ns;
    for (const Operator& open : operators_)
        if (is_aten(open.name)) busy_until_ns = std::max(busy_until_ns, open.end_ns);
    for (; !steps.empty() && steps.front().begin_ns < next_ns; steps.pop_front()) {
        const uint64_t begin_ns = steps.front().begin_ns;
        uint64_t limit_ns = next_ns;
        const auto stay_inside = [&](const auto& open) {
            if (open.end_ns > begin_ns) limit_ns = std::min(limit_ns, open.end_ns);
        };
        std::ranges::for_each(calls_, stay_inside);
        std::ranges::for_each(operators_, stay_inside);
        if (begin_ns < busy_until_ns || steps.front().end_ns > limit_ns) continue;
        Span wait{{.begin_ns = begin_ns, .tid = last_.tid, .schema = backward_wait}};
        for (; !steps.empty() && steps.front().end_ns <= limit_ns; steps.pop_front()) {
            if (steps.front().end_ns < wait.end_ns) continue;
            wait.end_ns = steps.front().end_ns;
            wait.event = steps.front().tid;
        }
        return wait;
    }
    return {};
}

Place Places::place_of(Span& span) {
    const bool is_new_thread = last_.tid != span.tid;
    const auto leave = [&](auto& open) {
        while (!open.empty() && (is_new_thread || open.back().end_ns <= span.begin_ns))
            open.pop_back();
    };
    leave(calls_);
    leave(operators_);
    last_ = span;
    if (span.schema == python) enter_function(span);
    if (span.schema == operation) enter_operator(span);
    Place place = calls_.empty() ? Place() : calls_.back().place;
    if (span.schema != call) return place;
    if (calls_.empty() && !operators_.empty()) place = place_of_backward_pass(span.begin_ns);
    if (!operators_.empty()) place.operator_name = operators_.back().name;
    // A graph's kernels are launched together, and the profile does not say which operator each is.
    if (profile_.names[span.name].find("GraphLaunch") != std::string::npos)
        place.operator_name = profile_.names.number_of("(replayed graphs)");
    if (const auto order = profile_.orders.find(span.correlation); order != profile_.orders.end()) {
        span.stream = order->second.stream;
        span.event = order->second.event;
    }
    return place;
}

}  // namespace keel::torch
