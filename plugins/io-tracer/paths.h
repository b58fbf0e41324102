/* The path behind each descriptor, as the kernel names it. calls.h describes the functions. */
#ifndef KEEL_IO_TRACER_PATHS_H
#define KEEL_IO_TRACER_PATHS_H

#include <keel/plugin.h>

void io_prepare_paths(const keel_host* host);
const char* io_path_of(int fd);
keel_string io_interned_path_of(int fd);
void io_forget(unsigned first, unsigned last);

#endif
