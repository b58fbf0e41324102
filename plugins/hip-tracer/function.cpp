#include "function.hpp"

#include <stdexcept>

#include "shim_link.h"

namespace keel::hip {
namespace {

using support::api::Parameter;
using support::api::ValueType;

constexpr size_t word_bytes = sizeof(support::api::Word);
constexpr size_t ipc_handle_bytes = 64;

constexpr keel_enumerator copy_kinds[] = {{0, "hipMemcpyHostToHost"},
                                          {1, "hipMemcpyHostToDevice"},
                                          {2, "hipMemcpyDeviceToHost"},
                                          {3, "hipMemcpyDeviceToDevice"},
                                          {4, "hipMemcpyDefault"},
                                          {1024, "hipMemcpyDeviceToDeviceNoCU"},
                                          {}};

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

/// Returns the offset of the next integer or struct argument. The ABI passes one on the stack if it
/// has more than two words, or does not fit the registers that are left.
size_t Function::place(size_t bytes) {
    constexpr size_t max_words_in_registers = 2;
    constexpr size_t register_count = sizeof keel_hip_call::integers / word_bytes;
    const size_t words = (bytes + word_bytes - 1) / word_bytes;
    if (words <= max_words_in_registers && integer_registers_used_ + words <= register_count) {
        integer_registers_used_ += words;
        return offsetof(keel_hip_call, integers) + word_bytes * (integer_registers_used_ - words);
    }
    const size_t offset = sizeof(keel_hip_call) + word_bytes * static_cast<size_t>(stack_words);
    stack_words += static_cast<int>(words);
    return offset;
}

ValueType Function::type_named(std::string_view name) const {
    if (const auto common = support::api::common_type(name)) return *common;
    if (name == "kind") return {enumeration("", copy_kinds), sizeof(uint32_t)};
    if (name == "error") return {enumeration("", errors_), sizeof(uint32_t)};
    if (name == "stream")
        return {u64("").as(KEEL_ROLE_STREAM), sizeof(void*), Conversion::handle_to_number};
    throw std::logic_error("functions.inc has the unknown type " + std::string(name));
}

/// For a struct that is passed by value, and has no padding. Each member becomes a field.
void Function::add_struct(std::string_view name, std::initializer_list<Parameter> members) {
    size_t bytes = 0;
    for (const Parameter& member : members) bytes += type_named(member.type).bytes;
    size_t offset = place(bytes);
    for (const Parameter& member : members) {
        const ValueType member_type = type_named(member.type);
        add_input(std::string(name) + "_" + std::string(member.name), member_type, offset);
        offset += member_type.bytes;
    }
}

void Function::add_argument(const Parameter& parameter) {
    if (parameter.type == "dim3")
        return add_struct(parameter.name, {{"u32", "x"}, {"u32", "y"}, {"u32", "z"}});
    if (parameter.type == "extent")
        return add_struct(parameter.name, {{"u64", "width"}, {"u64", "height"}, {"u64", "depth"}});
    if (parameter.type == "pitched")
        return add_struct(parameter.name,
                          {{"ptr", "ptr"}, {"u64", "pitch"}, {"u64", "xsize"}, {"u64", "ysize"}});
    if (parameter.type == "ipc") return static_cast<void>(place(ipc_handle_bytes));  // not recorded

    const bool is_real = parameter.type == "f32" && !parameter.is_output;
    if (is_real && real_registers_used_ == sizeof keel_hip_call::reals / word_bytes)
        throw std::logic_error("wrappers.S keeps only two floating-point arguments");
    add_parameter(parameter, type_named(parameter.type),
                  is_real ? offsetof(keel_hip_call, reals) + word_bytes * real_registers_used_++
                          : place(word_bytes));
    if (parameter.type == "stream" && !parameter.is_output) {
        stream = inputs.back();
        stream_input = inputs.size() - 1;
    }
}

Function::Function(std::string_view symbol, std::string_view signature_text,
                   const keel_enumerator* errors)
    : errors_(errors) {
    const support::api::Signature signature(signature_text);
    for (const Parameter& parameter : signature.parameters) add_argument(parameter);
    returns_error = signature.returns_error_code();
    if (signature.returns_value())
        add_result(type_named(returns_error ? "error" : signature.result));
    const std::string name = name_of(symbol);
    make_schema(name);
    if (schema.field_count > most_fields) throw std::logic_error("raise most_fields");

    for (const Source& input : inputs) {
        if (input.sign_bit != 0 || input.conversion == Conversion::float_to_double)
            signed_or_real.push_back(static_cast<uint8_t>(input_words.size()));
        input_words.push_back({input.mask, input.offset});
    }
    role = role_of(name, stream.has_value());
    per_thread = name.ends_with("_spt");
    if (submits() ||
        support::matches_any(
            {"hip*alloc*", "hip*Alloc*", "hip*Free*", "hip*Synchronize*", "hipStreamWaitEvent*",
             "hipHost*egister", "hipMemPrefetch*", "hipModuleLoad*", "hipGraphInstantiate*",
             "hipMemCreate", "hipMemRelease", "hipMemMap", "hipMemUnmap"},
            name.c_str()))
        schema.stack = KEEL_STACK_ALWAYS;
}

}  // namespace keel::hip
