// Programs with a planted cause, and what Keel says of them.
#pragma once

#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <sstream>
#include <testing/traces.hpp>

namespace testing {

inline fs::path planted_source(const std::string& name) {
    return source_dir() / "tests/programs/stacks" / name;
}

/// "planted.c:21", for the line of that file which is marked "planted: MARK".
inline std::string line_of(const std::string& file, const std::string& mark) {
    std::istringstream source(read_file(planted_source(file)));
    int number = 1;
    for (std::string line; std::getline(source, line); ++number)
        if (contains(line + " ", "planted: " + mark + " "))
            return file + ":" + std::to_string(number);
    FAIL("no line of ", file, " is marked ", mark);
    return {};
}

inline bool perf_works() {
    perf_event_attr event{};
    event.size = sizeof event;
    event.type = PERF_TYPE_SOFTWARE;
    event.exclude_kernel = event.exclude_hv = 1;
    const long descriptor = syscall(SYS_perf_event_open, &event, 0, -1, -1, 0);
    return descriptor >= 0 && close(static_cast<int>(descriptor)) == 0;
}

/// The defaults; or, where perf events are barred, the setting that Keel then names.
inline std::string usual_sampling() {
    return perf_works() ? "" : "[plugins.sampler]\nsignal = true\n";
}

inline Trace sampled(const Arguments& program, const std::string& config = "") {
    return Trace({.program = program, .config = usual_sampling() + config});
}

inline const std::string python = "/usr/bin/python3";

/// Other tests take cores from this one, which is no cause that it planted.
inline Json findings_of(const Json& report) {
    Json findings = Json::array();
    for (const Json& finding : report["findings"])
        if (!contains(finding["what"], "other threads or programs")) findings.push_back(finding);
    return findings;
}

/// The first or second finding must be of that kind and name that line. Returns it.
inline Json check_names(const Json& report, const std::string& kind, const std::string& line) {
    const Json findings = findings_of(report);
    for (size_t i = 0; i < std::min<size_t>(findings.size(), 2); ++i)
        if (findings[i]["kind"] == kind && contains(findings[i]["where"], line + ")"))
            return findings[i];
    FAIL("no ", kind, " at ", line, " leads these: ", findings.dump(1), report["notices"].dump());
    return {};
}

/// The sum of a column over the rows in which `key` is `value`.
inline double total_of(const Json& table, const std::string& key, const Json& value,
                       const std::string& column) {
    double total = 0;
    for (const Json& row : table)
        if (row[key] == value) total += row[column].get<double>();
    return total;
}

}  // namespace testing
