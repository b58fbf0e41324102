#include "function.hpp"

#include <keel/cpp/schema.hpp>
#include <stdexcept>
#include <support/patterns.hpp>

#include "shim_link.h"

namespace keel::hip {
namespace {

using Kind = Source::Kind;
constexpr size_t word_bytes = 8;

constexpr keel_enumerator copy_kinds[] = {{0, "hipMemcpyHostToHost"},
                                          {1, "hipMemcpyHostToDevice"},
                                          {2, "hipMemcpyDeviceToHost"},
                                          {3, "hipMemcpyDeviceToDevice"},
                                          {4, "hipMemcpyDefault"},
                                          {1024, "hipMemcpyDeviceToDeviceNoCU"},
                                          {}};

/// The text before `separator`, which is taken off the front with it.
std::string_view take(std::string_view& text, std::string_view separator) {
    const std::string_view head = text.substr(0, text.find(separator));
    text.remove_prefix(std::min(head.size() + separator.size(), text.size()));
    return head;
}

uint64_t mask_of(Kind kind) {
    if (kind == Kind::u8) return UINT8_MAX;
    if (kind == Kind::u16) return UINT16_MAX;
    return kind == Kind::u32 ? UINT32_MAX : UINT64_MAX;
}

Role role_of(const std::string& name, bool has_stream) {
    const auto is = [&](const std::vector<std::string>& patterns) {
        return support::matches_any(patterns, name.c_str());
    };
    if (name == "hipConfigureCall") return Role::configures;
    if (name == "hipLaunchByPtr") return Role::submits_configured;
    if (name == "hipStreamDestroy") return Role::destroys_stream;
    if (name == "hipSetDevice") return Role::sets_device;
    if (name == "hipProfilerStart") return Role::starts_profiler;
    if (name == "hipProfilerStop") return Role::stops_profiler;
    if (is({"hip*StreamCreate*"})) return Role::creates_stream;
    if (is({"hipCtxSetCurrent", "hipCtxP*Current", "hipSetValidDevices"}))
        return Role::moves_device;
    if (is({"hipMemcpy*", "hipMemset*", "hipDrvMemcpy*"}))
        return has_stream ? Role::submits : Role::submits_to_default;
    if (is({"hip*Launch*", "hipStreamW*Value*", "hipStreamBatchMemOp"})) return Role::submits;
    return Role::none;
}

}  // namespace

std::string name_of(std::string_view symbol) {
    if (!symbol.starts_with("_Z")) return std::string(symbol);
    // A mangled name is its length and its letters; the function's follows its namespace's.
    for (;;) {
        symbol.remove_prefix(symbol.find_first_of("123456789"));
        size_t digits = 0;
        const size_t length = std::stoul(std::string(symbol), &digits);
        const std::string_view name = symbol.substr(digits, length);
        if (name != "hip_impl") return std::string(name);
        symbol.remove_prefix(digits + length);
    }
}

size_t Function::place_on_stack(size_t words) {
    const size_t offset = sizeof(keel_hip_call) + word_bytes * static_cast<size_t>(stack_words);
    stack_words += static_cast<int>(words);
    return offset;
}

/// An argument goes to the stack whole if it does not fit the registers that are left.
size_t Function::place(size_t words) {
    if (integers_ + words > sizeof keel_hip_call::integers / word_bytes)
        return place_on_stack(words);
    integers_ += words;
    return offsetof(keel_hip_call, integers) + word_bytes * (integers_ - words);
}

keel_field Function::field_for(std::string_view value_type, const std::string& name,
                               Source& source) {
    const struct {
        std::string_view type;
        Kind kind;
        Field field;
    } types[] = {
        {"ptr", Kind::word, address("")},
        {"text", Kind::word, text("")},
        {"u64", Kind::word, u64("")},
        {"u32", Kind::u32, u64("")},
        {"u16", Kind::u16, u64("")},
        {"u8", Kind::u8, u64("")},
        {"i32", Kind::i32, i64("")},
        {"f32", Kind::f32, f64("")},
        {"kind", Kind::u32, enumeration("", copy_kinds)},
        {"error", Kind::u32, enumeration("", errors_)},
        {"stream", Kind::stream, u64("").as(KEEL_ROLE_STREAM)},
    };
    for (const auto& known : types) {
        if (known.type != value_type) continue;
        source.kind = known.kind;
        keel_field field = known.field;
        field.name = names_.emplace_back(name).c_str();
        return field;
    }
    throw std::logic_error("functions.inc has the unknown type " + std::string(value_type));
}

void Function::add_struct(const std::string& name, size_t offset, size_t member_bytes,
                          std::initializer_list<const char*> members) {
    for (const std::string_view member : members) {
        const char* member_type = member == "ptr" ? "ptr" : member_bytes == 4 ? "u32" : "u64";
        Source& source = inputs.emplace_back(Source{static_cast<uint16_t>(offset)});
        fields_.push_back(field_for(member_type, name + "_" + std::string(member), source));
        offset += member_bytes;
    }
}

void Function::add_argument(std::string_view declaration) {
    std::string_view value_type = take(declaration, " ");
    const bool is_output = value_type == "out";
    if (is_output) value_type = take(declaration, " ");
    const std::string name(declaration);

    if (value_type == "dim3") return add_struct(name, place(2), 4, {"x", "y", "z"});
    if (value_type == "extent")
        return add_struct(name, place_on_stack(3), 8, {"width", "height", "depth"});
    if (value_type == "pitched")
        return add_struct(name, place_on_stack(4), 8, {"ptr", "pitch", "xsize", "ysize"});
    if (value_type == "ipc") return static_cast<void>(place_on_stack(8));  // 64 opaque bytes

    const bool is_real = value_type == "f32" && !is_output;
    if (is_real && reals_ == sizeof keel_hip_call::reals / word_bytes)
        throw std::logic_error("wrappers.S keeps only two floating-point arguments");
    Source source{static_cast<uint16_t>(
        is_real ? offsetof(keel_hip_call, reals) + word_bytes * reals_++ : place(1))};
    keel_field field = field_for(value_type, name, source);
    if (is_output) field.flags |= KEEL_FIELD_AT_END | KEEL_FIELD_OPTIONAL;
    if (!is_output && source.kind == Kind::stream) {
        stream = source;
        stream_input = inputs.size();
    }
    (is_output ? late_fields_ : fields_).push_back(field);
    (is_output ? outputs : inputs).push_back(source);
}

Function::Function(std::string_view symbol, std::string_view signature,
                   const keel_enumerator* errors)
    : errors_(errors) {
    std::string_view arguments = take(signature, " -> ");
    while (!arguments.empty()) add_argument(take(arguments, ", "));
    fields_.insert(fields_.end(), late_fields_.begin(), late_fields_.end());

    for (const Source input : inputs) {
        if (input.kind == Kind::i32 || input.kind == Kind::f32)
            signed_or_real.push_back(static_cast<uint8_t>(input_bits.size()));
        input_bits.push_back({mask_of(input.kind), input.offset});
    }

    returns_error = signature.empty();
    if (signature != "void") {
        result = Source{offsetof(keel_hip_call, result)};
        fields_.push_back(field_for(returns_error ? "error" : signature, "result", *result));
        fields_.back().flags |= KEEL_FIELD_AT_END;
    }
    if (fields_.size() > most_fields) throw std::logic_error("raise most_fields");

    const std::string& name = names_.emplace_back(name_of(symbol));
    role = role_of(name, stream.has_value());
    per_thread = name.ends_with("_spt");
    schema = span("api", fields_).named(name.c_str()).means(KEEL_MEANING_CALL);
    if (submits() ||
        support::matches_any(
            {"hip*alloc*", "hip*Alloc*", "hip*Free*", "hip*Synchronize*", "hipStreamWaitEvent*",
             "hipHost*egister", "hipMemPrefetch*", "hipModuleLoad*", "hipGraphInstantiate*",
             "hipMemCreate", "hipMemRelease", "hipMemMap", "hipMemUnmap"},
            name.c_str()))
        schema.stack = KEEL_STACK_ALWAYS;
}

}  // namespace keel::hip
