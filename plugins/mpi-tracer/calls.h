/* The calls that are traced, and the link between the shim and the plugin, which are built and
 * installed together. */
#ifndef KEEL_MPI_TRACER_CALLS_H
#define KEEL_MPI_TRACER_CALLS_H

#include <stdint.h>

/* X(name, number of arguments, a letter for each argument), with those that start and end MPI
 * first.
 *
 * - `.` not read
 * - `m` communicator; `M` that of a collective call
 * - `d` destination or root; `s` source; `g` tag
 * - `c` count; `n` count per rank; `v` counts, one for each rank
 * - `t` datatype; `w` datatypes, one for each rank
 * - `b` buffer; if it is MPI_IN_PLACE, `C` or this rank's element of `V`, and `T`, replace c and t
 * - `R` request of a receive, returned; `Q` requests; `N` their number
 * - `S` statuses of what was received; `P` status of a probe; `f` flag of a poll
 * - `i` index of the request that completed; `I` indices of those; `o` their number */
#define KEEL_MPI_CALLS(X)                  \
    X(Init, 2, "..")                       \
    X(Init_thread, 4, "....")              \
    X(Finalize, 0, "")                     \
    X(Send, 6, ".ctdgm")                   \
    X(Bsend, 6, ".ctdgm")                  \
    X(Rsend, 6, ".ctdgm")                  \
    X(Ssend, 6, ".ctdgm")                  \
    X(Isend, 7, ".ctdgm.")                 \
    X(Ibsend, 7, ".ctdgm.")                \
    X(Irsend, 7, ".ctdgm.")                \
    X(Issend, 7, ".ctdgm.")                \
    X(Recv, 7, "...sgmS")                  \
    X(Irecv, 7, "...sgmR")                 \
    X(Mrecv, 5, "....S")                   \
    X(Sendrecv, 12, ".ctdg.....mS")        \
    X(Sendrecv_replace, 9, ".ctdg..mS")    \
    X(Probe, 4, "sgmP")                    \
    X(Mprobe, 5, "sgm.P")                  \
    X(Iprobe, 5, "sgmfP")                  \
    X(Improbe, 6, "sgmf.P")                \
    X(Wait, 2, "QS")                       \
    X(Waitall, 3, "NQS")                   \
    X(Waitany, 4, "NQiS")                  \
    X(Waitsome, 5, "NQoIS")                \
    X(Test, 3, "QfS")                      \
    X(Testall, 4, "NQfS")                  \
    X(Testany, 5, "NQifS")                 \
    X(Testsome, 5, "NQoIS")                \
    X(Request_free, 1, "Q")                \
    X(Barrier, 1, "M")                     \
    X(Bcast, 5, ".ctdM")                   \
    X(Reduce, 7, "..ct.dM")                \
    X(Allreduce, 6, "..ct.M")              \
    X(Scan, 6, "..ct.M")                   \
    X(Exscan, 6, "..ct.M")                 \
    X(Reduce_scatter, 6, "..vt.M")         \
    X(Reduce_scatter_block, 6, "..nt.M")   \
    X(Gather, 8, "bct.CTdM")               \
    X(Gatherv, 9, "bct.V.TdM")             \
    X(Allgather, 7, "bct.CTM")             \
    X(Allgatherv, 8, "bct.V.TM")           \
    X(Scatter, 8, ".CTbctdM")              \
    X(Scatterv, 9, ".V.TbctdM")            \
    X(Alltoall, 7, "....ntM")              \
    X(Alltoallv, 9, ".....v.tM")           \
    X(Alltoallw, 9, ".....v.wM")           \
    X(Ibarrier, 2, "M.")                   \
    X(Ibcast, 6, ".ctdM.")                 \
    X(Ireduce, 8, "..ct.dM.")              \
    X(Iallreduce, 7, "..ct.M.")            \
    X(Iscan, 7, "..ct.M.")                 \
    X(Iexscan, 7, "..ct.M.")               \
    X(Ireduce_scatter, 7, "..vt.M.")       \
    X(Ireduce_scatter_block, 7, "..nt.M.") \
    X(Igather, 9, "bct.CTdM.")             \
    X(Igatherv, 10, "bct.V.TdM.")          \
    X(Iallgather, 8, "bct.CTM.")           \
    X(Iallgatherv, 9, "bct.V.TM.")         \
    X(Iscatter, 9, ".CTbctdM.")            \
    X(Iscatterv, 10, ".V.TbctdM.")         \
    X(Ialltoall, 8, "....ntM.")            \
    X(Ialltoallv, 10, ".....v.tM.")        \
    X(Ialltoallw, 10, ".....v.wM.")        \
    X(Neighbor_allgather, 7, ".ct...M")    \
    X(Neighbor_allgatherv, 8, ".ct....M")  \
    X(Neighbor_alltoall, 7, "......M")     \
    X(Neighbor_alltoallv, 9, "........M")  \
    X(Neighbor_alltoallw, 9, "........M")  \
    X(Comm_dup, 2, "M.")                   \
    X(Comm_create, 3, "M..")               \
    X(Comm_split, 4, "M...")               \
    X(Comm_split_type, 5, "M....")         \
    X(Cart_create, 6, "M.....")            \
    X(Intercomm_create, 6, "M.....")       \
    X(Intercomm_merge, 3, "M..")           \
    X(Win_create, 6, "....M.")             \
    X(Win_allocate, 6, "...M..")           \
    X(Win_allocate_shared, 6, "...M..")    \
    X(Win_free, 1, ".")                    \
    X(Win_fence, 2, "..")                  \
    X(Win_start, 3, "...")                 \
    X(Win_complete, 1, ".")                \
    X(Win_wait, 1, ".")                    \
    X(Win_lock, 4, "....")                 \
    X(Win_unlock, 2, "..")                 \
    X(Win_lock_all, 2, "..")               \
    X(Win_unlock_all, 1, ".")              \
    X(Win_flush, 2, "..")                  \
    X(Win_flush_all, 1, ".")               \
    X(File_open, 5, "M....")               \
    X(File_close, 1, ".")                  \
    X(File_sync, 1, ".")                   \
    X(File_set_view, 6, "......")          \
    X(File_read_all, 5, "..ct.")           \
    X(File_write_all, 5, "..ct.")          \
    X(File_read_at_all, 6, "...ct.")       \
    X(File_write_at_all, 6, "...ct.")

/* NOLINTBEGIN(modernize-*): this is C */

#define KEEL_MPI_ENUMERATOR(name, count, letters) KEEL_MPI_##name,
typedef enum keel_mpi_call {
    KEEL_MPI_CALLS(KEEL_MPI_ENUMERATOR) KEEL_MPI_CALL_COUNT
} keel_mpi_call;

/* Each argument is an integer or a pointer, whichever MPI it is, so on 64-bit Linux it takes one
 * register or stack slot. The upper half of an int's word is undefined. */
typedef uintptr_t keel_mpi_word;
enum { KEEL_MPI_MOST_ARGUMENTS = 12 };

/* The function ignores the arguments that it does not have. */
static inline int keel_mpi_invoke(void* function, const keel_mpi_word* a) {
    typedef keel_mpi_word w;
    return ((int (*)(w, w, w, w, w, w, w, w, w, w, w, w))function)(
        a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10], a[11]);
}

#define KEEL_MPI_SERVICE "keel.mpi-tracer.calls/1"

typedef struct keel_mpi_service {
    uint32_t size;
    /* Invokes `function`, records it, and returns its result. May change `arguments`. */
    int (*trace)(keel_mpi_call, void* function, keel_mpi_word* arguments);
} keel_mpi_service;

/* NOLINTEND(modernize-*) */

#endif
