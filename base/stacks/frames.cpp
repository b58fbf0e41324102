#include <algorithm>
#include <stacks/frames.hpp>

namespace keel::stacks {
namespace {

bool is_in_interpreter(const NativeFrame& frame) {
    return frame.library != nullptr && frame.library->python.has_value();
}

bool is_in_loop(const NativeFrame& frame) {
    return frame.library != nullptr && frame.library->python &&
           frame.library->python->loop().holds(frame.pc);
}

keel_frame frame_of(const NativeFrame& frame) {
    if (frame.library == nullptr)
        return {
            .size = sizeof(keel_frame), .kind = KEEL_FRAME_SOURCE, .function = "(generated code)"};
    const Image& image = frame.library->image;
    return {.size = sizeof(keel_frame),
            .kind = frame.is_exact ? KEEL_FRAME_INSTRUCTION : KEEL_FRAME_RETURN,
            .file = frame.library->path.c_str(),
            .build_id = image.build_id.data(),
            .build_id_bytes = static_cast<uint32_t>(image.build_id.size()),
            .offset = frame.pc - image.bias};
}

}  // namespace

Library::Library(const Memory& memory, Image loaded, std::string file)
    : image(std::move(loaded)),
      path(std::move(file)),
      python(Python::in(memory, image)),
      is_keel(path.ends_with("/libkeel.so") || path.find("/shims/libkeel") != std::string::npos ||
              image.symbol(memory, "keel_plugin_entry").begin != 0 ||
              image.symbol(memory, "keel_shim_marker").begin != 0) {}

std::vector<keel_frame> merge(std::span<const NativeFrame> native,
                              std::span<const SourceFrame> python, bool is_whole) {
    std::vector<keel_frame> frames;
    frames.reserve(native.size() + python.size() + 1);
    const bool has_python = !python.empty();
    const auto add_python = [&](bool all_the_rest) {
        for (bool is_done = false; !python.empty() && !is_done; python = python.subspan(1)) {
            frames.push_back({.size = sizeof(keel_frame),
                              .kind = KEEL_FRAME_SOURCE,
                              .function = python[0].code->function.c_str(),
                              .file = python[0].code->file.c_str(),
                              .line = python[0].line});
            is_done = python[0].is_entry && !all_the_rest;
        }
    };
    // The compiler moves rare paths out of the loop's range, so some of its frames go uncounted.
    auto interpreter_frames = std::ranges::count_if(native, is_in_interpreter);
    for (const NativeFrame& frame : native) {
        if (!has_python || !is_in_interpreter(frame))
            frames.push_back(frame_of(frame));
        else if (--interpreter_frames == 0 || is_in_loop(frame))
            add_python(interpreter_frames == 0);
    }
    add_python(true);
    if (!is_whole) frames.push_back({.size = sizeof(keel_frame), .kind = KEEL_FRAME_UNKNOWN});
    return frames;
}

}  // namespace keel::stacks
