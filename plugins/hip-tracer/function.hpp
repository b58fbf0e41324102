// Turns one line of functions.inc into its schema, the way to read its arguments, and its role.
#pragma once

#include <keel/record.h>

#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace keel::hip {

inline constexpr size_t most_fields = 24;

/// Where a field's value is. A narrow argument leaves the rest of its word undefined.
struct Source {
    enum class Kind : uint8_t { word, u32, i32, u16, u8, f32, stream };
    uint16_t offset = 0;  ///< in bytes, from the start of the keel_hip_call
    Kind kind = Kind::word;
};

/// A quick way to most inputs: the word at `offset`, with only these bits. Arguments fill whole
/// words, so that word never reaches past its argument.
struct Bits {
    uint64_t mask;
    size_t offset;
};

/// What the tracer must do for a call besides recording it.
enum class Role : uint8_t {
    none,
    submits,             ///< to its stream argument, or to streams that cannot be told
    submits_to_default,  ///< as hipMemcpy does
    configures,          ///< hipConfigureCall gives the stream for the next role
    submits_configured,
    creates_stream,
    destroys_stream,
    sets_device,   ///< to its first argument
    moves_device,  ///< to wherever HIP then says
    starts_profiler,
    stops_profiler,
};

/// "hipFoo" for the symbol of a C++ function too.
std::string name_of(std::string_view symbol);

/// It must not move once Keel has seen `schema`.
class Function {
public:
    Function(std::string_view symbol, std::string_view signature, const keel_enumerator* errors);
    Function(const Function&) = delete;
    Function& operator=(const Function&) = delete;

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
    size_t stream_input = 0;  ///< its place among the inputs
    /// The schema's fields are the inputs, the outputs and then the result. An output's offset is
    /// that of the pointer to it.
    std::vector<Source> inputs;
    std::vector<Bits> input_bits;         ///< for each input
    std::vector<uint8_t> signed_or_real;  ///< the inputs for which those do not suffice
    std::vector<Source> outputs;
    std::optional<Source> result;
    keel_schema schema{};

private:
    void add_argument(std::string_view declaration);
    void add_struct(const std::string& name, size_t offset, size_t member_bytes,
                    std::initializer_list<const char*> members);
    keel_field field_for(std::string_view value_type, const std::string& name, Source& source);
    size_t place(size_t words);
    size_t place_on_stack(size_t words);

    const keel_enumerator* errors_;
    size_t integers_ = 0;
    size_t reals_ = 0;
    std::vector<keel_field> fields_;
    std::vector<keel_field> late_fields_;
    std::deque<std::string> names_;
};

}  // namespace keel::hip
