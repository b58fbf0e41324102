#include "checked_calls.hpp"

#include <cstdlib>
#include <runtime/runtime.hpp>

#include "critical_section.hpp"

namespace keel::runtime {
namespace {

using format::Part;

struct Checked {
    keel_type unchecked;
    std::atomic<bool> has_complained;
};
constinit Checked* checked = nullptr;  // by Type::index

const Type& type_of(const keel_type* handle) { return *static_cast<const Type*>(handle); }
const keel_type& unchecked(const keel_type* handle) {
    return checked[type_of(handle).index].unchecked;
}

/// Once for each schema. Returns false.
bool complain(const Type& type, const char* call, const char* fault, const char* field = "") {
    if (checked[type.index].has_complained.exchange(true)) return false;
    in_critical_section([&] {
        log(KEEL_LOG_ERROR,
            std::string("wrong call: ") + call + " of " + type.kind + " " + fault + field);
    });
    return false;
}

bool has_shape(const Type& type, const char* call, std::initializer_list<uint32_t> shapes) {
    static constexpr const char* advice[] = {
        "does not suit a KEEL_SHAPE_SPAN, which takes keel_begin and keel_end",
        "does not suit a KEEL_SHAPE_ASYNC, which takes keel_emit",
        "does not suit a KEEL_SHAPE_INSTANT, which takes keel_instant, or keel_emit of a WHOLE",
        "does not suit a KEEL_SHAPE_COUNTER, which takes keel_instant, or keel_emit of a WHOLE",
        "does not suit a KEEL_SHAPE_DESCRIPTION, which takes keel_instant"};
    return std::ranges::count(shapes, type.schema.shape) != 0 ||
           complain(type, call, advice[type.schema.shape]);
}

/// False if the values cannot be read. `by_field` is as for Values::spread.
bool has_values(const Type& type, const char* call, Part part, const keel_value* values,
                bool by_field = false) {
    const auto slots = type.layout.slots(part);
    for (size_t i = 0; i < slots.size(); ++i) {
        const char* field = type.fields[slots[i].field].name;
        if (values == nullptr)
            return complain(type, call, "has NULL for its values, but needs the field ", field);
        if (slots[i].storage == format::Layout::Storage::string &&
            values[by_field ? slots[i].field : i].u64 >= string_count())
            complain(type, call,
                     "has a KEEL_STRING that did not come from keel_host.intern; intern the text, "
                     "or give the type KEEL_TEXT to the field ",
                     field);
    }
    return true;
}

keel_id begin(const keel_type* handle, const keel_value* values, keel_id parent, keel_ticks ticks) {
    has_shape(type_of(handle), "keel_begin", {KEEL_SHAPE_SPAN});
    if (!has_values(type_of(handle), "keel_begin", Part::begin, values)) return 0;
    return unchecked(handle).begin(handle, values, parent, ticks);
}

void end(const keel_type* handle, const keel_value* values, keel_id id, keel_ticks ticks) {
    has_shape(type_of(handle), "keel_end", {KEEL_SHAPE_SPAN});
    if (has_values(type_of(handle), "keel_end", Part::end, values))
        unchecked(handle).end(handle, values, id, ticks);
}

keel_id instant(const keel_type* handle, const keel_value* values, keel_id parent,
                keel_ticks ticks) {
    has_shape(type_of(handle), "keel_instant",
              {KEEL_SHAPE_INSTANT, KEEL_SHAPE_COUNTER, KEEL_SHAPE_DESCRIPTION});
    if (!has_values(type_of(handle), "keel_instant", Part::all, values)) return 0;
    return unchecked(handle).instant(handle, values, parent, ticks);
}

keel_id emit(const keel_type* handle, const keel_value* values, const keel_occurrence* what) {
    const Type& type = type_of(handle);
    if (what->phase == KEEL_PHASE_WHOLE)
        has_shape(type, "keel_emit", {KEEL_SHAPE_ASYNC, KEEL_SHAPE_INSTANT, KEEL_SHAPE_COUNTER});
    else
        has_shape(type, "keel_emit", {KEEL_SHAPE_ASYNC});
    const bool keeps_values = what->phase == KEEL_PHASE_END && values == nullptr;
    if (keeps_values && what->id == 0)
        complain(type, "keel_emit", "is an END with neither values nor the ID of its BEGIN");
    const Part part = what->phase == KEEL_PHASE_BEGIN ? Part::begin : Part::all;
    if (!keeps_values && !has_values(type, "keel_emit", part, values, true)) return 0;
    return unchecked(handle).emit(handle, values, what);
}

}  // namespace

void check_calls_if_asked(Type& type) {
    if (type.index == 0 && std::getenv("KEEL_CHECK_CALLS") != nullptr)
        checked = new Checked[format::max_schemas]{};
    if (checked == nullptr) return;
    checked[type.index].unchecked = type;
    type.begin = begin;
    type.end = end;
    type.instant = instant;
    type.emit = emit;
}

}  // namespace keel::runtime
