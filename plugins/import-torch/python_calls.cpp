#include "python_calls.hpp"

#include <charconv>
#include <utility>

namespace keel::torch {

void name_library_code(const keel_import& out) {
    for (const char* package :
         {"torch",          "torchvision", "torchaudio", "torchmetrics", "transformers",
          "diffusers",      "accelerate",  "deepspeed",  "lightning",    "pytorch_lightning",
          "vllm",           "triton",      "numpy",      "timm",         "peft",
          "flash_attn",     "xformers",    "einops",     "tqdm",         "PIL",
          "asyncio",        "collections", "concurrent", "importlib",    "logging",
          "multiprocessing"})
        out.library_code(&out, (package + std::string("/*")).c_str());
    for (const char* module :
         {"abc", "contextlib", "copy", "dataclasses", "enum", "functools", "inspect", "os", "queue",
          "runpy", "selectors", "threading", "typing", "warnings", "weakref"})
        out.library_code(&out, (module + std::string(".py")).c_str());
}

/// "model.py(41): forward". The line is that of the function's start, or of its call in progress.
PythonStacks::Frame PythonStacks::frame_of(const std::string& name) {
    const size_t close = name.find("): ");
    const size_t open = name.rfind('(', close);
    if (close == std::string::npos || open == std::string::npos) return {name};
    Frame frame{name.substr(close + 3), name.substr(0, open)};
    std::from_chars(&name[open + 1], &name[close], frame.line);
    return frame;
}

uint32_t PythonStacks::add(const Frame& innermost) {
    constexpr size_t most_frames = 512;
    const auto view_of = [](const Frame& frame) {
        return keel_frame{.size = sizeof(keel_frame),
                          .kind = KEEL_FRAME_SOURCE,
                          .function = frame.function.c_str(),
                          .file = frame.file.c_str(),
                          .line = frame.line};
    };
    std::vector<keel_frame> frames{view_of(innermost)};
    for (auto call = calls_.rbegin(); call != calls_.rend() && frames.size() < most_frames; ++call)
        frames.push_back(view_of(*call->frame));
    return out_.stack(&out_, frames.data(), static_cast<uint32_t>(frames.size()));
}

uint32_t PythonStacks::stack_of(const Span& span) {
    if (std::exchange(tid_, span.tid) != span.tid) calls_.clear();
    while (!calls_.empty() && calls_.back().end_ns <= span.begin_ns) calls_.pop_back();
    const uint32_t outer = calls_.empty() ? 0 : calls_.back().stack;
    if (span.category != Category::python) return outer;
    const auto [frame, is_new_frame] = frames_.try_emplace(span.name);
    if (is_new_frame) frame->second = frame_of(names_[span.name]);
    const auto [stack, is_new] = stacks_.try_emplace(uint64_t{outer} << 32 | span.name);
    if (is_new) stack->second = add(frame->second);
    calls_.push_back({span.end_ns, &frame->second, stack->second});
    return stack->second;
}

}  // namespace keel::torch
