// The reader alone, which runs many times as fast as it does with a report behind it.
#include <algorithm>
#include <span>

#include "frames.hpp"

using namespace fuzz;

namespace {

/// Follows every pointer, as an exporter would.
void touch(const keel_event& event) {
    size_t bytes = std::strlen(event.name) + std::strlen(event.schema->kind);
    for (uint32_t i = 0; i < event.schema->field_count; ++i) {
        const keel_field& field = *keel_schema_field(event.schema, i);
        const keel_value value = event.values[i];
        if ((field.flags & KEEL_FIELD_LIST) != 0)
            bytes += std::ranges::count(std::span(value.list->items, value.list->count), 0u,
                                        &keel_value::u64);
        else if (field.type == KEEL_TEXT || field.type == KEEL_STRING)
            bytes += std::strlen(value.text);
    }
    require(bytes < 1 << 20, "an event is no larger than a small trace allows");
    require(event.end_ns >= event.begin_ns, "no event ends before it begins");
    require(event.self_ns <= event.end_ns - event.begin_ns, "self time is a part of the whole");
}

uint64_t count_in_order(trace::Reader& reader) {
    uint64_t events = 0;
    uint64_t now_ns = 0;
    reader.for_each(KEEL_ORDER_TIME, [&](const keel_event& event) {
        require(event.begin_ns >= now_ns, "events come in the order of time");
        now_ns = event.begin_ns;
        return ++events > 0;
    });
    return events;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    write_trace({reinterpret_cast<const char*>(data), size});
    trace::Reader reader(folder.path);
    uint64_t events = 0;
    for (uint32_t process = 0; process < reader.view().process_count; ++process)
        reader.read_process(process,
                            [&](const keel_event& event) { return touch(event), ++events != 0; });
    if (XXH3_64bits(data, size) % 32 != 0) return 0;  // the rest is slow
    require(trace::close_trace(folder.path).empty(), "a trace can be closed");
    trace::Reader closed(folder.path);
    require(count_in_order(closed) == events, "closing and sorting keep every event");
    return 0;
}
