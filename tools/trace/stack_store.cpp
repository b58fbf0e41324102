#include "stack_store.hpp"

#include <fmt/format.h>

namespace keel::trace {
namespace {

using base::base_name;

std::string short_form(const Symbol& symbol, const std::string& module) {
    const std::string place =
        symbol.line != 0 ? fmt::format("{}:{}", base_name(symbol.file), symbol.line)
                         : std::string(base_name(symbol.file.empty() ? module : symbol.file));
    return symbol.function.empty() ? place
           : place.empty()         ? symbol.function
                                   : fmt::format("{} ({})", symbol.function, place);
}

/// Python makes a function of a comprehension, which its programmer takes for a part of a line.
std::string without_comprehension(std::string function) {
    for (const std::string_view kind :
         {".<genexpr>", ".<listcomp>", ".<dictcomp>", ".<setcomp>", ".<locals>"})
        while (function.ends_with(kind)) function.resize(function.size() - kind.size());
    return function;
}

/// Code that the toolchain links into the program: the C library's start, the stubs of kernels, and
/// CUDA's runtime.
bool is_glue(const Symbol& symbol) {
    const std::string_view name = symbol.function;
    const bool is_cudas = name.starts_with("libcudart_static") || name.starts_with("__cuda") ||
                          (name.starts_with("cuda") && name.size() > 4 &&
                           std::isupper(static_cast<unsigned char>(name[4])) != 0);
    return name == "_start" || name.find("__device_stub_") != std::string::npos ||
           (is_cudas && symbol.file.empty());
}

/// nvcc turns a kernel's definition into a host function of the same name, which only calls a stub.
/// The line that launches is in the caller of that function. Clang's stubs are called directly.
bool is_host_side_of_kernel(std::string_view function, std::string_view callee) {
    if (callee.find("__wrapper__device_stub_") != std::string_view::npos) return true;
    if (!callee.starts_with("__device_stub__Z")) return false;
    const size_t scope = function.rfind("::");
    const std::string_view name = function.substr(scope == std::string_view::npos ? 0 : scope + 2);
    return callee.find(fmt::format("{}{}", name.size(), name)) != std::string_view::npos;
}

/// A worker that Python has forked still has its parent's frames below this one, but never returns
/// to them.
bool starts_worker(const keel_location* frame) {
    return std::string_view(frame->function).ends_with("_bootstrap") &&
           std::string_view(frame->file).ends_with("/multiprocessing/process.py");
}

/// A frame with a line goes first: one without may be in a static library, or the linker's stub.
int32_t index_of_own(const std::vector<const keel_location*>& frames, bool is_whole) {
    std::string_view outermost_source;
    for (const keel_location* frame : frames)
        if (*frame->module == '\0' && frame->line != 0) outermost_source = frame->file;
    // The program of "python -c" or of standard input is the user's, although it is in no file.
    // A stack that lacks its outer frames may instead end in code that a library made with exec.
    const bool is_typed_in =
        is_whole && (outermost_source == "<string>" || outermost_source == "<stdin>");
    const auto first = [&](size_t count, auto holds) {
        for (size_t index = 0; index < count; ++index) {
            const char* callee = index > 0 ? frames[index - 1]->function : "";
            if (holds(frames[index]) && !is_host_side_of_kernel(frames[index]->function, callee))
                return static_cast<int32_t>(index);
        }
        return -1;
    };
    int32_t own = first(frames.size(), [&](const keel_location* frame) {
        return *frame->file != '\0' &&
               (frame->is_own != 0 || (is_typed_in && frame->file == outermost_source));
    });
    if (own < 0)
        own = first(frames.size(), [](const keel_location* frame) {
            return frame->is_own != 0 && *frame->function != '\0';
        });
    // In a stripped program, the outermost frame is the C library's start.
    if (own < 0 && !frames.empty())
        own =
            first(frames.size() - 1, [](const keel_location* frame) { return frame->is_own != 0; });
    return own;
}

}  // namespace

const keel_location* StackStore::add_frame(Symbol symbol, const std::string& module,
                                           uint64_t offset, bool is_inlined) {
    const auto [is_own, is_new] = is_own_.try_emplace({symbol.file, module});
    if (is_new) is_own->second = libraries_.own_code().holds(symbol.file, module);
    const bool is_users = is_own->second && !is_glue(symbol);
    Frame& frame = frames_.emplace_back(Frame{{}, std::move(symbol), module});
    frame.text = short_form(frame.symbol, module);
    frame.view = {sizeof(keel_location),     frame.symbol.line,    frame.symbol.function.c_str(),
                  frame.symbol.file.c_str(), frame.module.c_str(), offset,
                  frame.text.c_str(),        is_inlined,           is_users};
    return &frame.view;
}

const StackStore::Frames& StackStore::frames_of(const PlaceKey& place) {
    const std::lock_guard lock(mutex_);
    const auto [entry, is_new] = places_.try_emplace(place);
    Frames& frames = entry->second;
    const auto& [kind, file, name, position] = place;
    if (is_new && kind == KEEL_FRAME_SOURCE) {
        frames.push_back(add_frame(
            {without_comprehension(name), file, static_cast<uint32_t>(position)}, "", 0, false));
    } else if (is_new && kind <= KEEL_FRAME_INSTRUCTION) {
        const std::vector<Symbol> functions =
            libraries_.functions_at({file, name}, position, kind == KEEL_FRAME_RETURN);
        for (const Symbol& function : functions)
            frames.push_back(add_frame(function, file, position, &function != &functions.back()));
    }
    return frames;
}

const keel_stack& StackStore::stack_of(Frames frames, bool is_whole) {
    const std::lock_guard lock(mutex_);
    const auto [entry, is_new] = stacks_.try_emplace({std::move(frames), is_whole});
    const Frames& kept = entry->first.first;
    if (is_new)
        entry->second = {sizeof(keel_stack), static_cast<uint32_t>(kept.size()), kept.data(),
                         index_of_own(kept, is_whole), is_whole};
    return entry->second;
}

const keel_stack& StackStore::continued(const keel_stack& worker, const keel_stack& starter) {
    Frames frames(worker.frames, worker.frames + worker.count);
    const auto starts_threads = [](std::string_view library) {
        return library.starts_with("libc.so") || library.starts_with("libc-") ||
               library.starts_with("libpthread");
    };
    while (!frames.empty() && starts_threads(base_name(frames.back()->module))) frames.pop_back();
    frames.insert(frames.end(), starter.frames, starter.frames + starter.count);
    return stack_of(std::move(frames), starter.is_whole != 0);
}

const std::vector<const keel_location*>& StackStore::Resolver::frames_at(uint32_t place) {
    places_.resize(table_.places.size());
    const format::Place& stored = table_.places[place];
    if (places_[place] == nullptr)
        places_[place] = &store_.frames_of(
            {stored.kind, table_.texts[stored.file], table_.texts[stored.name], stored.position});
    return *places_[place];
}

void StackStore::Resolver::resolve_every_place() {
    for (uint32_t place = 1; place < table_.places.size(); ++place) frames_at(place);
}

const keel_stack& StackStore::Resolver::operator[](uint64_t number) {
    constexpr size_t most_frames = 4096;  // only a damaged table has more
    if (number >= table_.nodes.size()) number = 0;
    stacks_.resize(table_.nodes.size());
    if (stacks_[number] != nullptr) return *stacks_[number];
    Frames frames;
    bool is_whole = false;
    for (uint64_t node = number, steps = 0; node != 0 && steps < most_frames;
         node = table_.nodes[node].caller, ++steps) {
        const Frames& more = frames_at(table_.nodes[node].place);
        frames.insert(frames.end(), more.begin(), more.end());
        is_whole = !more.empty() && table_.nodes[node].caller == 0;
    }
    if (const auto start = std::ranges::find_if(frames, starts_worker); start != frames.end()) {
        frames.erase(start + 1, frames.end());
        is_whole = true;
    }
    return *(stacks_[number] = &store_.stack_of(std::move(frames), is_whole));
}

}  // namespace keel::trace
