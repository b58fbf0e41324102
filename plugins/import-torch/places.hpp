// The Python stack, the operator and the line of the model that each span is in.
#pragma once

#include "profile.hpp"

namespace keel::torch {

/// Says which files are those of libraries. torch.profiler cuts the start off each path, so they
/// can only be told by their names.
void name_library_code(const keel_import& out);

class Places : public Format {
public:
    Places(Profile& profile, const keel_import& out);

    Place place_of(Span& span) override;
    std::optional<Span> span_before(const Span* next) override;

private:
    struct Frame {
        std::string function;
        std::string file;  ///< empty for a built-in function or a module
        uint32_t line = 0;
        uint32_t name = 0;  ///< of its range, which is its location
        bool is_own = false;
    };
    struct Call {
        uint64_t begin_ns;
        uint64_t end_ns;
        const Frame* frame;
        Place place;
    };
    struct Operator {
        uint64_t end_ns;
        uint32_t name;  ///< of the one that its work counts for
    };

    [[nodiscard]] bool is_aten(uint32_t name) const {
        return profile_.names[name].starts_with("aten::");
    }
    Frame frame_of(uint32_t number);
    uint32_t add_stack(const Frame& innermost);
    void enter_function(Span& span);
    void enter_operator(const Span& span);
    [[nodiscard]] Place place_of_backward_pass(uint64_t ns) const;

    Profile& profile_;
    const keel_import& out_;
    Span last_;
    std::vector<Call> calls_;
    std::vector<Operator> operators_;
    std::vector<Call> backward_passes_;              // of the main thread
    std::unordered_map<uint32_t, Frame> frames_;     // by name
    std::unordered_map<uint64_t, uint32_t> stacks_;  // by the caller's stack and the name
};

}  // namespace keel::torch
