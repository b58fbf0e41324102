// The tool that Kokkos would have called without Keel.
#pragma once

namespace keel::kokkos {

class OtherTool {
public:
    /// It must be made while this library is being loaded. Our functions have then not joined the
    /// global scope, where they would catch the other tool's calls to its own, and Kokkos has not
    /// yet replaced the callbacks that the program set.
    OtherTool() noexcept;

    /// `name` is that of a tool's function, less "kokkosp_". Null if the tool lacks it.
    [[nodiscard]] void* function(const char* name) const;
    /// Whether it is a library from the user's list, and not the program's own callbacks.
    [[nodiscard]] bool is_library() const { return library_ != nullptr; }

    /// Kokkos_Profiling_EventSet, whose layout has not changed since version 3.4.
    struct Callbacks {
        void* functions[275];
    };

private:
    void* library_ = nullptr;
    Callbacks programs_{};
};

}  // namespace keel::kokkos
