// Turns one line of functions.inc into its schema, the way to read its arguments, and its role.
#pragma once

#include <support/api_signature.hpp>

namespace keel::hip {

using support::api::Conversion;
using support::api::Source;

inline constexpr size_t most_fields = 24;

/// The part of a Source that suffices for an unsigned input. Arguments fill whole words, so the
/// word at `offset` never reaches past its argument.
struct MaskedWord {
    uint64_t mask;
    size_t offset;
};

/// What the tracer must do for a call besides recording it.
enum class Role : uint8_t {
    none,
    submits,             ///< to its stream argument, or to streams that cannot be told
    submits_to_default,  ///< as hipMemcpy does
    configures,          ///< hipConfigureCall, which gives the stream of the next launch
    submits_configured,  ///< hipLaunchByPtr, which uses that stream
    creates_stream,
    destroys_stream,
    sets_device,   ///< to its first argument
    moves_device,  ///< to a device that only hipGetDevice can tell
    starts_profiler,
    stops_profiler,
};

/// "hipFoo" for the symbol of a C++ function too.
std::string name_of(std::string_view symbol);

/// Its sources' offsets count from the start of the keel_hip_call.
class Function final : public support::api::CallSchema {
public:
    Function(std::string_view symbol, std::string_view signature_text,
             const keel_enumerator* errors);

    [[nodiscard]] bool submits() const {
        return role == Role::submits || role == Role::submits_to_default ||
               role == Role::submits_configured;
    }

    const keel_type* type = nullptr;
    Role role = Role::none;
    bool per_thread = false;  ///< a "_spt" function: its default stream is the thread's own
    bool returns_error = false;
    int stack_words = 0;
    std::optional<Source> stream;
    size_t stream_input = 0;              ///< its place among the inputs
    std::vector<MaskedWord> input_words;  ///< one for each input
    std::vector<uint8_t> signed_or_real;  ///< the inputs for which that does not suffice

private:
    void add_argument(const support::api::Parameter& parameter);
    void add_struct(std::string_view name, std::initializer_list<support::api::Parameter> members);
    [[nodiscard]] support::api::ValueType type_named(std::string_view name) const;
    size_t place(size_t bytes);

    const keel_enumerator* errors_;
    size_t integer_registers_used_ = 0;
    size_t real_registers_used_ = 0;
};

}  // namespace keel::hip
