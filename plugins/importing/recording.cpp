#include <base/demangle.hpp>
#include <importing/recording.hpp>

namespace keel::importing {
namespace {

void widen(Process& process, const Timed& event) {
    process.begin_ns = std::min(process.begin_ns, event.begin_ns);
    process.end_ns = std::max(process.end_ns, event.end_ns);
}

}  // namespace

uint32_t Names::number_of_kernel(std::string_view name) {
    constexpr std::string_view suffix = ".kd";
    constexpr size_t longest_symbol = 16 << 10;
    if (name.ends_with(suffix)) name.remove_suffix(suffix.size());
    if (!name.starts_with("_Z")) return number_of(name);
    if (const auto known = symbols_.find(name); known != symbols_.end()) return known->second;
    const std::string symbol(name);
    return symbols_[symbol] = number_of(base::demangled(symbol, longest_symbol));
}

void Recording::add(const Span& span) {
    Process& process = processes[span.process];
    widen(process, span);
    if (span.tid != 0) ++process.spans_by_thread[span.tid];
    spans.add(span);
}

void Recording::add(const Operation& operation) {
    widen(processes[operation.process], operation);
    operations.add(operation);
}

}  // namespace keel::importing
