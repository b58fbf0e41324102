#include "results.hpp"

namespace keel::rocprof {
namespace {

/// A CSV file does not say which function made a marker. A mark has no length there, and until
/// ROCm 7 a range that is started and stopped may have no thread.
Kind kind_of_marker(const Span& marker, std::string_view function) {
    if (function == "roctxMarkA" || (function.empty() && marker.begin_ns == marker.end_ns))
        return mark;
    return function == "roctxRangeStartA" || function == "roctxProcessRangeA" || marker.tid == 0
               ? free_range
               : range;
}

}  // namespace

void Results::add_call(Span call, std::string_view domain, std::string_view function) {
    if (domain.starts_with("MARKER_CORE") && names[call.name] != "roctxGetThreadId") {
        call.schema = kind_of_marker(call, function);
        return add(call);
    }
    if (domain.starts_with("MARKER")) {
        if (names[call.name] == "roctxProfilerPause")
            switches_.insert({{call.process, call.begin_ns}, false});
        if (names[call.name] == "roctxProfilerResume")
            switches_.insert({{call.process, call.end_ns}, true});
        return;
    }
    call.schema = domain.starts_with("HIP")    ? hip_call
                  : domain.starts_with("HSA")  ? hsa_call
                  : domain.starts_with("RCCL") ? rccl_call
                                               : other_call;
    if (call.tid == 0) call.tid = std::max(processes[call.process].pid, 1U);
    add(call);
}

void Results::add_copy(Operation copied, std::string_view operation, uint32_t source,
                       uint32_t destination) {
    copied.schema = copy;
    copied.direction = operation.ends_with("HOST_TO_HOST")       ? Direction::host_to_host
                       : operation.ends_with("HOST_TO_DEVICE")   ? Direction::host_to_device
                       : operation.ends_with("DEVICE_TO_HOST")   ? Direction::device_to_host
                       : operation.ends_with("DEVICE_TO_DEVICE") ? Direction::device_to_device
                                                                 : Direction::not_known;
    if (copied.direction == Direction::host_to_device) copied.gpu = destination;
    if (copied.direction == Direction::device_to_host ||
        copied.direction == Direction::device_to_device)
        copied.gpu = source;
    copied.peer = destination;
    add(copied);
}

void Results::add_reading(Operation measured) {
    measured.schema = reading;
    if (has_valid_times(measured)) return add(measured);
    measured.begin_ns = measured.end_ns = 0;
    operations.add(measured);
}

void Results::write_to(const keel_import& out) {
    // A process begins with its first event and ends with its last, so only pauses between count.
    Span paused{{.schema = pause}};
    for (const auto& [when, resumes] : switches_) {
        const auto [process, ns] = when;
        if (process != paused.process) paused = {{.process = process, .schema = pause}};
        if (!resumes && paused.begin_ns == 0) paused.begin_ns = ns;
        if (!resumes || paused.begin_ns == 0) continue;
        paused.begin_ns = std::max(paused.begin_ns, processes[process].begin_ns);
        paused.end_ns = std::min(ns, processes[process].end_ns);
        if (paused.begin_ns < paused.end_ns) add(paused);
        paused.begin_ns = 0;
    }
    for (Process& process : processes)
        if (process.program.empty()) process.program = "program";
    Format format;
    format.schemas = schemas;
    format.kernel = kernel;
    format.range = range;
    format.free_range = free_range;
    write(*this, format, out);
}

}  // namespace keel::rocprof
