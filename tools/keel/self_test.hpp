// keel doctor --self-test: profiles the workload of tools/self-test, and prints what its checks
// find.
#pragma once

#include <keel/ext/doctor.h>

#include <map>
#include <string>
#include <vector>

namespace keel::cli {

/// What `keel doctor` says of a plugin.
struct Diagnosis {
    struct Line {
        keel_health health;
        std::string subject, found, advice;
    };

    std::string version;
    std::vector<Line> lines;
};
using Diagnoses = std::map<std::string, Diagnosis>;  ///< by plugin

/// Returns the exit status. `config_file` may be empty.
int run_self_test(const Diagnoses& diagnoses, const std::string& config_file);

}  // namespace keel::cli
