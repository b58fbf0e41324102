// Command lines for the two MPIs, confined to this machine's shared memory and loopback.
#pragma once

#include <testing/traces.hpp>

namespace testing {

inline Arguments operator+(Arguments front, const Arguments& back) {
    front.insert(front.end(), back.begin(), back.end());
    return front;
}

/// `family` is "openmpi" or "mpich". MPICH's ranks spin while they wait, so keep those few.
inline Arguments mpirun(int ranks, const std::string& family = "openmpi") {
    const Arguments count{"-n", std::to_string(ranks)};
    if (family == "mpich")
        return Arguments{"mpiexec.mpich", "-iface", "lo", "-genv", "UCX_TLS", "self,sm"} + count;
    Arguments command{"mpirun.openmpi", "--allow-run-as-root", "--oversubscribe", "--bind-to",
                      "none"};
    for (const auto& [name, value] : Environment{{"pml", "ob1"},
                                                 {"btl", "self,vader"},
                                                 {"osc", "sm"},
                                                 {"oob_tcp_if_include", "lo"},
                                                 {"mpi_yield_when_idle", "1"}})
        command = command + Arguments{"--mca", name, value};
    return command + count;
}

/// Null if there is none.
inline Json row_with(const Json& table, const char* column, const Json& value) {
    for (const Json& row : table)
        if (row[column] == value) return row;
    return {};
}

}  // namespace testing
