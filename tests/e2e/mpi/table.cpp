// The table of MPI's functions, against the installed libraries and their headers.
#include <fnmatch.h>

#include <algorithm>
#include <iterator>
#include <set>
#include <sstream>
#include <testing/testing.hpp>

#include "functions.h"

using namespace testing;

namespace {

using Names = std::set<std::string>;

#define ENTRY(name, count, letters, role) {"MPI_" #name, count},
const std::map<std::string, long> argument_counts{KEEL_MPI_CALLS(ENTRY)};

/// The functions that only look at or change their own process's objects.
bool is_local(const std::string& function) {
    std::istringstream patterns(
        "*_c2f *_f2c *errhandler *keyval *_attr *_[gs]et_name *_get_info *_get_group *_map Add* "
        "Aint_* Alloc_mem Attr_* Buffer_attach* Cart_coords Cart_get Cart_rank Cart_shift "
        "Cartdim_get Comm_compare Comm_get_parent Comm_group Comm_rank Comm_remote_* Comm_size "
        "Comm_test_inter Dims_create *[Gg]raph_neighbors* Err* File_get_a* File_get_byte_offset "
        "File_get_position File_get_type_extent* File_get_view File_seek Finalized Free_mem "
        "Get_address Get_count* Get_elements* Get_*version Get_processor_name Graph_get "
        "Graphdims_get Grequest_* Group_* Info_* Initialized Is_thread_main Keyval_* Op_* Pack* "
        "Pcontrol Query_thread Reduce_local* Register_datarep* Session_get_* Status_* "
        "Test_cancelled Topo_test Type_* Unpack* Win_attach Win_detach Win_shared_query* Win_sync "
        "Wti*");
    for (std::string pattern; patterns >> pattern;)
        if (fnmatch(("MPI_" + pattern).c_str(), function.c_str(), 0) == 0) return true;
    return false;
}

Names symbols_of(const fs::path& library, const char* which) {
    std::istringstream lines(run({"nm", "-Dj", which, library}).out);
    Names names(std::istream_iterator<std::string>(lines), {});
    REQUIRE(!names.empty());
    return names;
}

const fs::path libraries = "/usr/lib/x86_64-linux-gnu";

}  // namespace

TEST_CASE("table: each function that the libraries export is wrapped, or is local") {
    const Names wrapped =
        symbols_of(build_dir() / "lib/keel/shims/libkeel-mpi.so", "--defined-only");
    for (const char* library : {"libmpi.so.40", "libmpich.so.12"}) {
        if (!present(libraries / library)) return;
        for (const std::string& name : symbols_of(libraries / library, "--defined-only"))
            if (fnmatch("MPI_[A-Z][a-z]*", name.c_str(), 0) == 0)
                CHECK_MESSAGE(wrapped.contains(name) != is_local(name), name);
    }
}

TEST_CASE("table: each function has as many arguments as in MPICH's headers") {
    const fs::path headers = "/usr/include/x86_64-linux-gnu/mpich";
    if (!present(headers)) return;
    const std::string text = read_file(headers / "mpi_proto.h") + read_file(headers / "mpio.h");
    for (const auto& entry : argument_counts) {
        const size_t begin = text.find("int " + entry.first + "(");
        REQUIRE_MESSAGE(begin != std::string::npos, entry.first);
        const std::string prototype = text.substr(begin, text.find(')', begin) - begin);
        CHECK_MESSAGE(
            std::ranges::count(prototype, ',') + !prototype.ends_with("(void") == entry.second,
            prototype);
    }
}

// Open MPI's mpi_f08 calls the functions of its mpif.h. Both of its modules "mpi" do so too.
TEST_CASE("table: the Fortran bindings reach each function through a name that is wrapped") {
    for (const char* library : {"libmpi_mpifh.so.40", "libmpichfort.so.12"}) {
        if (!present(libraries / library)) return;
        const Names defined = symbols_of(libraries / library, "--defined-only");
        const Names imported = symbols_of(libraries / library, "--undefined-only");
        int checked = 0;
        for (const auto& entry : argument_counts) {
            const std::string& name = entry.first;
            std::string in_fortran = name + "_";
            std::ranges::transform(in_fortran, in_fortran.begin(), tolower);
            if (!defined.contains(in_fortran)) continue;
            CHECK_MESSAGE((imported.contains(name) || imported.contains("P" + name)), name);
            ++checked;
        }
        CHECK(checked > 150);
    }
}
