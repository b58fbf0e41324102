/* Keeps a program that looks for MPI from taking the shim for it. probes.c says how. */
#ifndef KEEL_MPI_TRACER_PROBES_H
#define KEEL_MPI_TRACER_PROBES_H

#include <stdbool.h>

typedef void* (*keel_mpi_resolver)(void);
typedef void (*keel_mpi_visitor)(const char* name, keel_mpi_resolver);

/* In shim.c: calls `visit` for each function that the shim exports. */
void keel_mpi_each_export(keel_mpi_visitor visit);

/* What a reference to `name` is bound to, once the exports are hidden: `wrapper`, or NULL if the
 * reference would find nothing without the shim. */
void* keel_mpi_resolve(const char* name, void* wrapper);

#endif
