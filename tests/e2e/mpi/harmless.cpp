// The shim in programs that have no MPI, whose MPI fails, or that have little stack.
#include "launchers.hpp"

using namespace testing;

namespace {

/// A rank with no launcher, which keeps to shared memory and starts no daemon.
Environment alone_on_host() {
    return {{"OMPI_MCA_ess_singleton_isolated", "1"},
            {"OMPI_MCA_pml", "ob1"},
            {"OMPI_MCA_btl", "self"},
            {"UCX_TLS", "self"}};
}

/// Checks that the status is the program's own, and gives the report.
std::string report_of_failure(const Arguments& program, const Environment& env) {
    const Result alone = run(program, env);
    const Trace trace({.program = program, .env = env});
    CHECK(alone.status != 0);
    CHECK(trace.result().status == alone.status);
    return trace.report_text();
}

Arguments with_mpi4py(const std::string& code) {
    return {"/usr/bin/python3", "-c", "from mpi4py import MPI\n" + code};
}

}  // namespace

TEST_CASE("a program that looks for MPI does not find the shim") {
    const std::string nothing = "weak: 0 0 0 0; dlsym: absent, absent, absent\n";
    const Trace trace({{built("mpi-probe"), built("libmpi-probe.so")}});
    CHECK(trace.result().out == nothing + nothing);
}

TEST_CASE("an MPI that is loaded late is found by dlsym, and traced") {
    for (const auto& [family, file] :
         {std::pair{"openmpi", "libmpi.so.40"}, {"mpich", "libmpich.so.12"}}) {
        if (!present(built(std::string("mpi-misuse-") + family))) return;
        INFO(file);
        const Trace trace({.program = {"python3", "-c",
                                       "import ctypes, sys\n"
                                       "print(hasattr(ctypes.CDLL(None), 'MPI_Init'))\n"
                                       "ctypes.CDLL(sys.argv[1], ctypes.RTLD_GLOBAL)\n"
                                       "mpi = ctypes.CDLL(None)\n"
                                       "print(mpi.MPI_Init(None, None), mpi.MPI_Finalize())",
                                       file},
                           .env = alone_on_host()});
        CHECK(trace.result().out == "False\n0 0\n");
        CHECK(trace.events("mpi.api").size() == 2);
    }
}

TEST_CASE("calls that pass the shim by get a notice") {
    if (!present(built("mpi-misuse-mpich"))) return;
    const Trace trace({.program = {"python3", "-c",
                                   "import ctypes; ctypes.CDLL('libmpich.so.12').MPI_Init(0, 0)"},
                       .env = alone_on_host()});
    CHECK_CONTAINS(trace.result().err, "whose calls were not recorded");
}

TEST_CASE("a program that starts or ends MPI wrongly keeps its status, and the report says why") {
    std::string program;
    SUBCASE("Open MPI") { program = built("mpi-misuse-openmpi"); }
    SUBCASE("MPICH") { program = built("mpi-misuse-mpich"); }
    if (!present(program)) return;
    for (const auto& [way, cause] :
         Environment{{"early", "MPI_Barrier was called while MPI_Init had not succeeded"},
                     {"twice", "MPI_Init was called a second time"},
                     {"late", "MPI_Barrier was called after MPI_Finalize"},
                     {"again", "MPI_Finalize was called a second time"}}) {
        const std::string report = report_of_failure({program, way}, alone_on_host());
        CHECK_CONTAINS(report, cause);
    }
}

TEST_CASE("an MPI that cannot start is named as the cause") {
    Arguments program;
    Environment env = alone_on_host();
    env["OMPI_MCA_pml"] = env["UCX_TLS"] = "absent";
    SUBCASE("Open MPI") { program = {built("mpi-misuse-openmpi")}; }
    SUBCASE("MPICH") { program = {built("mpi-misuse-mpich")}; }
    SUBCASE("mpi4py") {
        if (!present("/usr/lib/python3/dist-packages/mpi4py")) return;
        program = with_mpi4py("");
    }
    if (!present(program[0])) return;
    const std::string report = report_of_failure(program, env);
    CHECK_CONTAINS(report, "MPI did not start");
}

TEST_CASE("mpi4py that starts MPI twice, or uses it after its end, keeps its status") {
    if (!present("/usr/lib/python3/dist-packages/mpi4py")) return;
    const std::string twice = report_of_failure(with_mpi4py("MPI.Init()"), alone_on_host());
    CHECK_CONTAINS(twice, "MPI_Init was called a second time");
    const std::string late =
        report_of_failure(with_mpi4py("MPI.Finalize(); MPI.COMM_WORLD.Barrier()"), alone_on_host());
    CHECK_CONTAINS(late, "MPI_Barrier was called after MPI_Finalize");
}

TEST_CASE(
    "an MPI call takes at most 2 KiB more of the caller's stack, and keeps errno and dlerror") {
    if (!present(built("mpi-footprint"))) return;
    Environment env = alone_on_host();
    env["LD_BIND_NOW"] = "1";  // or the loader's own kilobytes would hide ours
    const Json alone = Json::parse(run({built("mpi-footprint")}, env).out);
    const Json traced =
        Json::parse(Trace({.program = {built("mpi-footprint")}, .env = env}).result().out);
    CHECK(traced["errno"] == 1);
    CHECK(traced["dlerror"] == 1);
    for (size_t i = 0; i < alone["stack"].size(); ++i)
        CHECK(traced["stack"][i].get<int>() - alone["stack"][i].get<int>() <= 2048);
    for (const int bytes : alone["stack"]) CHECK(bytes < 8192);  // the measure is not saturated
}
