/* Every function of MPI 4 that can communicate or block. The shim's wrappers, the plugin's reading
 * of arguments and the analyser all come from this table. A test compares it with the libraries'
 * exports and headers. */
#ifndef KEEL_MPI_TRACER_FUNCTIONS_H
#define KEEL_MPI_TRACER_FUNCTIONS_H

/* NOLINTBEGIN(modernize-*): this is C */

/* What a call does, or starts to do if it returns a request. */
typedef enum keel_mpi_role {
    KEEL_MPI_STARTS_MPI,
    KEEL_MPI_ENDS_MPI,
    KEEL_MPI_SENDS,
    KEEL_MPI_RECEIVES, /* or takes a message out of the queue, as MPI_Mprobe does */
    KEEL_MPI_SENDS_AND_RECEIVES,
    KEEL_MPI_PROBES,
    KEEL_MPI_STARTS_REQUESTS,
    KEEL_MPI_COMPLETES_REQUESTS,
    KEEL_MPI_TRANSFERS, /* moves data, and needs no call of another rank's to do so */
    KEEL_MPI_WAITS,     /* for ranks that its arguments do not name */
    KEEL_MPI_SPAWNS,
    /* The rest are collective. Each member waits for: */
    KEEL_MPI_FOR_ALL,
    KEEL_MPI_FOR_SOME, /* any number of the others, as the library chooses */
    KEEL_MPI_FOR_ROOT
} keel_mpi_role;

/* NOLINTEND(modernize-*) */

/* X(name, number of arguments, a letter for each argument, role)
 *
 * For example, ".ctdgm" says that MPI_Send takes an argument that Keel does not read, and then a
 * count, a datatype, a destination, a tag and a communicator. `Arg` in signatures.hpp names each
 * letter.
 *
 * Those that start and end MPI come first. The frequent ones follow, since a reader searches the
 * names from the top. */
#define KEEL_MPI_CALLS(X)                                                                      \
    X(Init, 2, "..", STARTS_MPI)                                                               \
    X(Init_thread, 4, "....", STARTS_MPI)                                                      \
    X(Finalize, 0, "", ENDS_MPI)                                                               \
    X(Wait, 2, "QS", COMPLETES_REQUESTS)                                                       \
    X(Waitall, 3, "NQS", COMPLETES_REQUESTS)                                                   \
    KEEL_MPI_WIDE(X, Isend, 7, ".ctdgmr", SENDS)                                               \
    KEEL_MPI_WIDE(X, Irecv, 7, "...sgmR", RECEIVES)                                            \
    KEEL_MPI_WIDE(X, Send, 6, ".ctdgm", SENDS)                                                 \
    KEEL_MPI_WIDE(X, Recv, 7, "...sgmS", RECEIVES)                                             \
    KEEL_MPI_WIDE(X, Sendrecv, 12, ".ctdg...uhmS", SENDS_AND_RECEIVES)                         \
    X(Barrier, 1, "m", FOR_ALL)                                                                \
    KEEL_MPI_COLLECTIVE(X, Allreduce, Iallreduce, 6, "..ct.m", FOR_ALL)                        \
    X(Waitany, 4, "NQiS", COMPLETES_REQUESTS)                                                  \
    X(Waitsome, 5, "NQoIS", COMPLETES_REQUESTS)                                                \
    X(Test, 3, "QfS", COMPLETES_REQUESTS)                                                      \
    X(Testall, 4, "NQfS", COMPLETES_REQUESTS)                                                  \
    X(Testany, 5, "NQifS", COMPLETES_REQUESTS)                                                 \
    X(Testsome, 5, "NQoIS", COMPLETES_REQUESTS)                                                \
    X(Start, 1, "Q", STARTS_REQUESTS)                                                          \
    X(Startall, 2, "NQ", STARTS_REQUESTS)                                                      \
    X(Probe, 4, "sgmP", PROBES)                                                                \
    X(Iprobe, 5, "sgmfP", PROBES)                                                              \
    X(Mprobe, 5, "sgm.P", RECEIVES)                                                            \
    X(Improbe, 6, "sgmf.P", RECEIVES)                                                          \
    KEEL_MPI_WIDE(X, Mrecv, 5, "....S", TRANSFERS)                                             \
    KEEL_MPI_COLLECTIVE(X, Bcast, Ibcast, 5, ".ctdm", FOR_ROOT)                                \
    KEEL_MPI_COLLECTIVE(X, Reduce, Ireduce, 7, "..ct.dm", FOR_SOME)                            \
    KEEL_MPI_COLLECTIVE(X, Allgather, Iallgather, 7, "bct.CTm", FOR_ALL)                       \
    KEEL_MPI_COLLECTIVE(X, Alltoall, Ialltoall, 7, "....ntm", FOR_ALL)                         \
    KEEL_MPI_COLLECTIVE(X, Alltoallv, Ialltoallv, 9, ".....v.tm", FOR_SOME)                    \
    KEEL_MPI_COLLECTIVE(X, Alltoallw, Ialltoallw, 9, ".....v.wm", FOR_SOME)                    \
    KEEL_MPI_COLLECTIVE(X, Allgatherv, Iallgatherv, 8, "bct.V.Tm", FOR_SOME)                   \
    KEEL_MPI_COLLECTIVE(X, Gather, Igather, 8, "bct.CTdm", FOR_SOME)                           \
    KEEL_MPI_COLLECTIVE(X, Gatherv, Igatherv, 9, "bct.V.Tdm", FOR_SOME)                        \
    KEEL_MPI_COLLECTIVE(X, Scatter, Iscatter, 8, ".CTbctdm", FOR_ROOT)                         \
    KEEL_MPI_COLLECTIVE(X, Scatterv, Iscatterv, 9, ".V.Tbctdm", FOR_ROOT)                      \
    KEEL_MPI_COLLECTIVE(X, Scan, Iscan, 6, "..ct.m", FOR_SOME)                                 \
    KEEL_MPI_COLLECTIVE(X, Exscan, Iexscan, 6, "..ct.m", FOR_SOME)                             \
    KEEL_MPI_COLLECTIVE(X, Reduce_scatter, Ireduce_scatter, 6, "..vt.m", FOR_SOME)             \
    KEEL_MPI_COLLECTIVE(X, Reduce_scatter_block, Ireduce_scatter_block, 6, "..nt.m", FOR_ALL)  \
    KEEL_MPI_COLLECTIVE(X, Neighbor_allgather, Ineighbor_allgather, 7, ".ct...m", FOR_SOME)    \
    KEEL_MPI_COLLECTIVE(X, Neighbor_allgatherv, Ineighbor_allgatherv, 8, ".ct....m", FOR_SOME) \
    KEEL_MPI_COLLECTIVE(X, Neighbor_alltoall, Ineighbor_alltoall, 7, "......m", FOR_SOME)      \
    KEEL_MPI_COLLECTIVE(X, Neighbor_alltoallv, Ineighbor_alltoallv, 9, "........m", FOR_SOME)  \
    KEEL_MPI_COLLECTIVE(X, Neighbor_alltoallw, Ineighbor_alltoallw, 9, "........m", FOR_SOME)  \
    X(Ibarrier, 2, "mr", FOR_ALL)                                                              \
    X(Barrier_init, 3, "m.r", FOR_ALL)                                                         \
    KEEL_MPI_MESSAGE_CALLS(X)                                                                  \
    KEEL_MPI_ONE_SIDED_CALLS(X)                                                                \
    KEEL_MPI_FILE_CALLS(X)                                                                     \
    KEEL_MPI_COMMUNICATOR_CALLS(X)

#define KEEL_MPI_MESSAGE_CALLS(X)                                           \
    KEEL_MPI_WIDE(X, Bsend, 6, ".ctdgm", SENDS)                             \
    KEEL_MPI_WIDE(X, Rsend, 6, ".ctdgm", SENDS)                             \
    KEEL_MPI_WIDE(X, Ssend, 6, ".ctdgm", SENDS)                             \
    KEEL_MPI_WIDE(X, Ibsend, 7, ".ctdgmr", SENDS)                           \
    KEEL_MPI_WIDE(X, Irsend, 7, ".ctdgmr", SENDS)                           \
    KEEL_MPI_WIDE(X, Issend, 7, ".ctdgmr", SENDS)                           \
    KEEL_MPI_WIDE(X, Imrecv, 5, "....r", TRANSFERS)                         \
    KEEL_MPI_WIDE(X, Sendrecv_replace, 9, ".ctdguhmS", SENDS_AND_RECEIVES)  \
    KEEL_MPI_WIDE(X, Isendrecv, 12, ".ctdg...uhmr", SENDS_AND_RECEIVES)     \
    KEEL_MPI_WIDE(X, Isendrecv_replace, 9, ".ctdguhmr", SENDS_AND_RECEIVES) \
    KEEL_MPI_WIDE(X, Send_init, 7, ".ctdgmr", SENDS)                        \
    KEEL_MPI_WIDE(X, Bsend_init, 7, ".ctdgmr", SENDS)                       \
    KEEL_MPI_WIDE(X, Rsend_init, 7, ".ctdgmr", SENDS)                       \
    KEEL_MPI_WIDE(X, Ssend_init, 7, ".ctdgmr", SENDS)                       \
    KEEL_MPI_WIDE(X, Recv_init, 7, "...sgmR", RECEIVES)                     \
    X(Psend_init, 9, ".xktdgm.r", SENDS)                                    \
    X(Precv_init, 9, "....sgm.R", RECEIVES)                                 \
    X(Pready, 2, "..", TRANSFERS)                                           \
    X(Pready_range, 3, "...", TRANSFERS)                                    \
    X(Pready_list, 3, "...", TRANSFERS)                                     \
    X(Parrived, 3, "..f", WAITS)                                            \
    X(Request_get_status, 3, ".f.", WAITS)                                  \
    X(Request_free, 1, "Q", TRANSFERS)                                      \
    X(Cancel, 1, ".", TRANSFERS)                                            \
    KEEL_MPI_WIDE(X, Buffer_detach, 2, "..", WAITS)

#define KEEL_MPI_ONE_SIDED_CALLS(X)                                   \
    KEEL_MPI_WIDE(X, Put, 8, ".cte...W", TRANSFERS)                   \
    KEEL_MPI_WIDE(X, Get, 8, ".cte...W", TRANSFERS)                   \
    KEEL_MPI_WIDE(X, Accumulate, 9, ".cte....W", TRANSFERS)           \
    KEEL_MPI_WIDE(X, Get_accumulate, 12, "....cte....W", TRANSFERS)   \
    KEEL_MPI_WIDE(X, Rput, 9, ".cte...Wr", TRANSFERS)                 \
    KEEL_MPI_WIDE(X, Rget, 9, ".cte...Wr", TRANSFERS)                 \
    KEEL_MPI_WIDE(X, Raccumulate, 10, ".cte....Wr", TRANSFERS)        \
    KEEL_MPI_WIDE(X, Rget_accumulate, 13, "....cte....Wr", TRANSFERS) \
    X(Fetch_and_op, 7, "..te..W", TRANSFERS)                          \
    X(Compare_and_swap, 7, "...te.W", TRANSFERS)                      \
    X(Win_fence, 2, ".W", FOR_SOME)                                   \
    X(Win_flush, 2, "eW", TRANSFERS)                                  \
    X(Win_flush_all, 1, "W", TRANSFERS)                               \
    X(Win_flush_local, 2, "eW", TRANSFERS)                            \
    X(Win_flush_local_all, 1, "W", TRANSFERS)                         \
    X(Win_lock, 4, ".e.W", WAITS)                                     \
    X(Win_unlock, 2, "eW", WAITS)                                     \
    X(Win_lock_all, 2, ".W", WAITS)                                   \
    X(Win_unlock_all, 1, "W", WAITS)                                  \
    X(Win_post, 3, "..W", TRANSFERS)                                  \
    X(Win_start, 3, "..W", WAITS)                                     \
    X(Win_complete, 1, "W", WAITS)                                    \
    X(Win_wait, 1, "W", WAITS)                                        \
    X(Win_test, 2, "Wf", WAITS)                                       \
    X(Win_set_info, 2, "W.", FOR_SOME)                                \
    KEEL_MPI_WIDE(X, Win_create, 6, "....mX", FOR_SOME)               \
    KEEL_MPI_WIDE(X, Win_allocate, 6, "...m.X", FOR_SOME)             \
    KEEL_MPI_WIDE(X, Win_allocate_shared, 6, "...m.X", FOR_SOME)      \
    X(Win_create_dynamic, 3, ".mX", FOR_SOME)                         \
    X(Win_free, 1, "Y", FOR_SOME)

#define KEEL_MPI_FILE_CALLS(X)                      \
    KEEL_MPI_FILE_ACCESS(X, read, iread)            \
    KEEL_MPI_FILE_ACCESS(X, write, iwrite)          \
    X(File_open, 5, "m...G", FOR_SOME)              \
    X(File_close, 1, "Z", FOR_SOME)                 \
    X(File_sync, 1, "F", FOR_SOME)                  \
    X(File_set_view, 6, "F.....", FOR_SOME)         \
    X(File_set_size, 2, "F.", FOR_SOME)             \
    X(File_preallocate, 2, "F.", FOR_SOME)          \
    X(File_set_info, 2, "F.", FOR_SOME)             \
    X(File_set_atomicity, 2, "F.", FOR_SOME)        \
    X(File_seek_shared, 3, "F..", FOR_SOME)         \
    X(File_get_position_shared, 2, "F.", TRANSFERS) \
    X(File_get_size, 2, "F.", TRANSFERS)            \
    X(File_delete, 2, "..", TRANSFERS)

#define KEEL_MPI_COMMUNICATOR_CALLS(X)                        \
    X(Comm_dup, 2, "mO", FOR_SOME)                            \
    X(Comm_dup_with_info, 3, "m.O", FOR_SOME)                 \
    X(Comm_idup, 3, "mJr", FOR_SOME)                          \
    X(Comm_idup_with_info, 4, "m.Jr", FOR_SOME)               \
    X(Comm_create, 3, "m.O", FOR_SOME)                        \
    X(Comm_split, 4, "m..O", FOR_SOME)                        \
    X(Comm_split_type, 5, "m...O", FOR_SOME)                  \
    X(Cart_create, 6, "m....O", FOR_SOME)                     \
    X(Cart_sub, 3, "m.O", FOR_SOME)                           \
    X(Graph_create, 6, "m....O", FOR_SOME)                    \
    X(Dist_graph_create, 9, "m.......O", FOR_SOME)            \
    X(Dist_graph_create_adjacent, 10, "m........O", FOR_SOME) \
    X(Intercomm_merge, 3, "m.O", FOR_SOME)                    \
    X(Comm_set_info, 2, "m.", FOR_SOME)                       \
    X(Intercomm_create, 6, "m....O", WAITS)                   \
    X(Comm_create_group, 4, "m..O", WAITS)                    \
    X(Comm_create_from_group, 5, "....O", WAITS)              \
    X(Intercomm_create_from_groups, 8, ".......O", WAITS)     \
    X(Comm_free, 1, ".", WAITS)                               \
    X(Comm_disconnect, 1, ".", WAITS)                         \
    X(Comm_spawn, 8, ".....m..", SPAWNS)                      \
    X(Comm_spawn_multiple, 9, "......m..", SPAWNS)            \
    X(Comm_accept, 5, "...m.", WAITS)                         \
    X(Comm_connect, 5, "...m.", WAITS)                        \
    X(Comm_join, 2, "..", WAITS)                              \
    X(Open_port, 2, "..", WAITS)                              \
    X(Close_port, 1, ".", WAITS)                              \
    X(Publish_name, 3, "...", WAITS)                          \
    X(Unpublish_name, 3, "...", WAITS)                        \
    X(Lookup_name, 3, "...", WAITS)                           \
    X(Session_init, 3, "..E", STARTS_MPI)                     \
    X(Session_finalize, 1, ".", ENDS_MPI)                     \
    X(Abort, 2, "..", ENDS_MPI)

/* A function, and its form with counts of 64 bits. */
#define KEEL_MPI_WIDE(X, name, count, letters, role) \
    X(name, count, letters, role) X(name##_c, count, letters, role)

/* A collective's blocking, nonblocking and persistent forms. */
#define KEEL_MPI_COLLECTIVE(X, name, nonblocking_name, count, letters, role)         \
    KEEL_MPI_WIDE(X, name, count, letters, role)                                     \
    KEEL_MPI_WIDE(X, nonblocking_name, KEEL_MPI_ONE_MORE_##count, letters "r", role) \
    KEEL_MPI_WIDE(X, name##_init, KEEL_MPI_TWO_MORE_##count, letters ".r", role)
#define KEEL_MPI_ONE_MORE_5 6
#define KEEL_MPI_ONE_MORE_6 7
#define KEEL_MPI_ONE_MORE_7 8
#define KEEL_MPI_ONE_MORE_8 9
#define KEEL_MPI_ONE_MORE_9 10
#define KEEL_MPI_TWO_MORE_5 7
#define KEEL_MPI_TWO_MORE_6 8
#define KEEL_MPI_TWO_MORE_7 9
#define KEEL_MPI_TWO_MORE_8 10
#define KEEL_MPI_TWO_MORE_9 11

/* All the ways to read, or to write. */
#define KEEL_MPI_FILE_ACCESS(X, verb, nonblocking_verb)                       \
    KEEL_MPI_WIDE(X, File_##verb, 5, "F.ct.", TRANSFERS)                      \
    KEEL_MPI_WIDE(X, File_##verb##_at, 6, "F..ct.", TRANSFERS)                \
    KEEL_MPI_WIDE(X, File_##verb##_shared, 5, "F.ct.", TRANSFERS)             \
    KEEL_MPI_WIDE(X, File_##verb##_all, 5, "F.ct.", FOR_SOME)                 \
    KEEL_MPI_WIDE(X, File_##verb##_at_all, 6, "F..ct.", FOR_SOME)             \
    KEEL_MPI_WIDE(X, File_##verb##_ordered, 5, "F.ct.", FOR_SOME)             \
    KEEL_MPI_WIDE(X, File_##nonblocking_verb, 5, "F.ctr", TRANSFERS)          \
    KEEL_MPI_WIDE(X, File_##nonblocking_verb##_at, 6, "F..ctr", TRANSFERS)    \
    KEEL_MPI_WIDE(X, File_##nonblocking_verb##_shared, 5, "F.ctr", TRANSFERS) \
    KEEL_MPI_WIDE(X, File_##nonblocking_verb##_all, 5, "F.ctr", FOR_SOME)     \
    KEEL_MPI_WIDE(X, File_##nonblocking_verb##_at_all, 6, "F..ctr", FOR_SOME) \
    KEEL_MPI_WIDE(X, File_##verb##_all_begin, 4, "F.ct", FOR_SOME)            \
    KEEL_MPI_WIDE(X, File_##verb##_at_all_begin, 5, "F..ct", FOR_SOME)        \
    KEEL_MPI_WIDE(X, File_##verb##_ordered_begin, 4, "F.ct", FOR_SOME)        \
    X(File_##verb##_all_end, 3, "F..", WAITS)                                 \
    X(File_##verb##_at_all_end, 3, "F..", WAITS)                              \
    X(File_##verb##_ordered_end, 3, "F..", WAITS)

#endif
