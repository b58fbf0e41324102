#include "code/lines.hpp"

#include <fmt/format.h>
#include <fnmatch.h>

#include <analysis/table.hpp>
#include <base/text.hpp>

namespace keel::analysis {
namespace {

constexpr size_t longest_name = 100;
/// Stands for the callee of a Python import statement.
constexpr const char* import_callee = "import";

std::span<const keel_location* const> frames_of(const keel_stack& stack) {
    return {stack.frames, stack.count};
}

/// A long name gives way, and its file and line stay.
std::string text_of(const keel_location& frame) {
    const std::string_view function = frame.function;
    return shortened(std::string(function), longest_name) + (frame.text + function.size());
}

bool is_importer(const keel_location* frame) {
    return std::string_view(frame->file).starts_with("<frozen importlib");
}

/// The function that Keel wraps is the one that the user called.
bool is_keels(const keel_location& frame) {
    const std::string_view module = frame.module;
    return module.find("/lib/keel/") != std::string_view::npos || module.ends_with("/libkeel.so");
}

bool is_in_library(const keel_location& frame, std::string_view library) {
    return base::base_name(frame.module).starts_with(library);
}

/// The bodies of a library's regions often have no names, and are not the runtime's own work.
bool runs_regions(const keel_location& frame) {
    return is_in_library(frame, "libgomp") || is_in_library(frame, "libomp.");
}

/// A Python decorator's inner function, whose name says nothing of what it wraps.
bool wraps(const keel_location& frame, const keel_location& callee) {
    return std::string_view(frame.function).find(".<locals>.") != std::string_view::npos &&
           std::string_view(callee.file).ends_with(".py");
}

/// Every stack has one of these, so it tells nothing about a program whose own names are stripped.
bool starts_thread(std::string_view function) {
    return function.starts_with("__libc_start_") || function == "_start" ||
           function == "start_thread" || function == "clone" || function.starts_with("__clone") ||
           function == "clone3";
}

/// The next of the user's frames. A region's body and the code around it are one function.
std::string caller_of(const keel_stack& stack) {
    if (stack.own < 0) return {};
    const std::string_view function = stack.frames[stack.own]->function;
    for (const keel_location* frame : frames_of(stack).subspan(static_cast<size_t>(stack.own)))
        if (frame->is_own != 0 && *frame->function != '\0' && frame->function != function)
            return text_of(*frame);
    return {};
}

std::string details_of(const Culprit& culprit) {
    std::string text;
    if (const std::string caller = caller_of(*culprit.stack); !caller.empty())
        text += ", called from " + caller;
    if (const std::string callee = callee_of(*culprit.stack); !callee.empty())
        text += callee == import_callee ? ", in an import" : ", in its call of " + callee;
    if (culprit.waiter != nullptr && culprit.waiter->own >= 0)
        text += fmt::format(", in another {}, while {} waits",
                            culprit.is_other_process ? "process" : "thread",
                            text_of(*subject_of(*culprit.waiter)));
    return text;
}

struct Line {
    std::string text;
    uint64_t ns = 0;
    std::string details;  ///< those with the most time
    uint64_t details_ns = 0;
};

}  // namespace

const keel_location* subject_of(const keel_stack& stack) {
    if (stack.own >= 0) return stack.frames[stack.own];
    for (const keel_location* frame : frames_of(stack))
        if (*frame->function != '\0' && *frame->function != '(' &&
            !starts_thread(frame->function) && !runs_regions(*frame))
            return frame;
    return stack.count != 0 ? stack.frames[0] : nullptr;
}

bool is_importing(const keel_stack& stack) {
    const size_t callees = stack.own >= 0 ? static_cast<size_t>(stack.own) : stack.count;
    return std::ranges::any_of(frames_of(stack).first(callees), is_importer);
}

bool is_inside_libgomp(const keel_stack& stack) {
    return stack.count != 0 && is_in_library(*stack.frames[0], "libgomp");
}

bool is_start_up(const keel_stack& stack) {
    static constexpr const char* compilers[] = {"*/torch/_dynamo/convert_frame.py",
                                                "*/torch/_inductor/compile_fx.py",
                                                "*/triton/compiler/*",
                                                "*/jax/_src/compiler.py",
                                                "*/jax/_src/interpreters/mlir.py",
                                                "*/numba/core/compiler.py"};
    static constexpr const char* set_ups[] = {"cuInit",        "cuDevicePrimaryCtxRetain*",
                                              "cuCtxCreate*",  "cuLibraryLoad*",
                                              "cuModuleLoad*", "hsa_init",
                                              "_lazy_init",    "_dl_start",
                                              "_dl_init",      "_dl_open",
                                              "dlopen*"};
    const auto is_one_of = [](const char* text, std::span<const char* const> patterns) {
        return std::ranges::any_of(
            patterns, [text](const char* pattern) { return fnmatch(pattern, text, 0) == 0; });
    };
    const size_t callees = stack.own >= 0 ? static_cast<size_t>(stack.own) : stack.count;
    return is_importing(stack) ||
           std::ranges::any_of(frames_of(stack).first(callees), [&](const keel_location* frame) {
               return is_one_of(frame->file, compilers) || is_one_of(frame->function, set_ups);
           });
}

std::string line_of(const keel_stack& stack) {
    std::span<const keel_location* const> frames = frames_of(stack);
    // What lies inside a wrapper of Keel's is the runtime's work for the caller.
    for (size_t index = 0; index < stack.count && stack.own < 0; ++index)
        if (is_keels(*stack.frames[index])) frames = frames_of(stack).subspan(index + 1);
    const keel_stack callers{sizeof(keel_stack), static_cast<uint32_t>(frames.size()),
                             frames.data(), stack.own};
    const keel_location* subject = subject_of(callers);
    return subject != nullptr ? text_of(*subject) : "";
}

std::string callee_of(const keel_stack& stack) {
    if (stack.own <= 0) return {};
    if (is_importer(stack.frames[stack.own - 1])) return import_callee;
    int32_t index = stack.own - 1;
    while (index > 0 && (is_keels(*stack.frames[index]) ||
                         wraps(*stack.frames[index], *stack.frames[index - 1])))
        --index;
    const keel_location& callee = *stack.frames[index];
    if (*callee.function == '(') return {};  // no function, but a remark such as "(in the kernel)"
    return *callee.function != '\0' ? shortened(callee.function, longest_name) : callee.text;
}

void add_line(CauseLines& lines, const std::string& cause, Evidence evidence,
              const Culprit& culprit, uint64_t ns) {
    const keel_location* subject = subject_of(*culprit.stack);
    const bool has_waiter = culprit.waiter != nullptr && culprit.waiter->own >= 0;
    if (subject == nullptr && !has_waiter) return;
    std::string text = subject != nullptr ? text_of(*subject) : "code that was not sampled";
    if (culprit.stack->own < 0 && !culprit.program.empty() && text != culprit.program &&
        !text.ends_with(fmt::format("({})", culprit.program)))
        text += fmt::format(" in {}", culprit.program);
    if (culprit.stack->own < 0 && has_waiter)
        lines[{cause, evidence, text_of(*subject_of(*culprit.waiter)),
               ", which waits for " + text}] += ns;
    else
        lines[{cause, evidence, text, details_of(culprit)}] += ns;
}

std::string describe_lines(const CauseLines& lines, const std::string& cause, bool is_prefix) {
    std::map<Evidence, std::map<std::string, Line>> found;
    std::map<Evidence, uint64_t> totals;
    for (auto entry = lines.lower_bound({cause, {}, {}, {}}); entry != lines.end(); ++entry) {
        const auto& [name, evidence, text, details] = entry->first;
        if (is_prefix ? !name.starts_with(cause) : name != cause) break;
        Line& line = found[evidence][text];
        line.text = text;
        line.ns += entry->second;
        if (entry->second > line.details_ns) line.details = details;
        line.details_ns = std::max(line.details_ns, entry->second);
        totals[evidence] += entry->second;
    }
    // The best kind of evidence, unless there is too little of it.
    uint64_t most_ns = 0;
    for (const auto& [evidence, ns] : totals) most_ns = std::max(most_ns, ns);
    std::erase_if(totals, [&](const auto& total) { return total.second <= most_ns / 5; });
    if (totals.empty()) return {};
    const auto [evidence, total_ns] = *totals.rbegin();

    constexpr size_t most_lines = 3;
    constexpr double least_share = 0.15;
    std::vector<Line> sorted_lines;
    for (auto& [text, line] : found[evidence]) sorted_lines.push_back(std::move(line));
    std::ranges::stable_sort(sorted_lines, std::greater(), &Line::ns);
    const auto share_of = [whole = static_cast<double>(total_ns)](const Line& line) {
        return static_cast<double>(line.ns) / whole;
    };
    std::string text = evidence == Evidence::next_launch ? "the code before " : "";
    if (share_of(sorted_lines[0]) < 1 - least_share)
        text += fmt::format("{:.0f}% in ", 100 * share_of(sorted_lines[0]));
    text += sorted_lines[0].text + sorted_lines[0].details;
    for (size_t i = 1;
         i < std::min(sorted_lines.size(), most_lines) && share_of(sorted_lines[i]) >= least_share;
         ++i)
        text +=
            fmt::format("; {:.0f}% in {}", 100 * share_of(sorted_lines[i]), sorted_lines[i].text);
    return text;
}

}  // namespace keel::analysis
