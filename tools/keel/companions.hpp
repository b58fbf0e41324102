// The plugins that run beside the program, each on a thread of the launcher's: see
// keel/ext/companion.h.
#pragma once

#include <sys/resource.h>

#include <memory>

#include "child.hpp"
#include "setup.hpp"

namespace keel::cli {

class Companions final : public ProgramObserver {
public:
    /// The plugins have been selected. What goes wrong is added to `notices`.
    Companions(const Setup& setup, std::filesystem::path directory,
               std::vector<std::string>& notices);
    ~Companions();
    Companions(const Companions&) = delete;
    Companions& operator=(const Companions&) = delete;

    void program_started(pid_t program) noexcept override;
    void program_ended(const rusage& usage) noexcept override;

private:
    class Watch;

    const Setup& setup_;
    std::filesystem::path directory_;
    std::vector<std::string>& notices_;
    std::vector<std::unique_ptr<Watch>> watches_;
    rlimit inherited_file_limit_{};
};

}  // namespace keel::cli
