#pragma once

#include <testing/traces.hpp>

/// The events of one kind in a JSON report.
inline uint64_t count_of(const testing::Json& report, const std::string& kind) {
    uint64_t count = 0;
    for (const testing::Json& row : report["names"])
        if (row["kind"] == kind) count += row["count"].get<uint64_t>();
    return count;
}
