/* Importers. A plugin that provides "keel.import/1" turns another tool's files into a Keel trace,
 * for `keel import`. It runs in the keel command, on one thread, and its `start` is never
 * called. */
#ifndef KEEL_EXT_IMPORTER_H
#define KEEL_EXT_IMPORTER_H

#include <keel/plugin.h>
#include <keel/stack.h>

#ifdef __cplusplus
extern "C" {
#endif

#define KEEL_IMPORTER_SERVICE "keel.import/1"

/* One process of the imported run. An importer gives all times in nanoseconds, on the wall clock or
 * on any other clock that all of the files share. */
typedef struct keel_imported_process {
    uint32_t size;
    uint32_t pid;        /* also the ID of its main thread */
    int32_t rank;        /* -1 for none */
    uint32_t rank_count; /* 0 if it is not known */
    const char* host;
    const char* program;
    uint64_t begin_ns;
    uint64_t end_ns;
} keel_imported_process;

/* The calls that write the new trace. Keel owns this struct, which is valid during `read`, and
 * copies all texts. After a misuse or a failed write, the functions do nothing and return 0, and
 * the import fails with that cause. */
typedef struct keel_import {
    uint32_t size;
    /* Begins a process. All later calls apply to it, until the next begins. The numbers that those
     * calls return are valid only within this process. */
    void (*begin_process)(const struct keel_import*, const keel_imported_process*);
    /* Registers a schema, and returns its number. Keel adds the plugin's prefix to the kind, unless
     * the kind already has a prefix, as "hip.api" does. The fields must be numbers or KEEL_STRING,
     * and none may be KEEL_FIELD_AT_END or KEEL_FIELD_LIST. */
    uint32_t (*declare)(const struct keel_import*, const keel_schema*);
    keel_string (*intern)(const struct keel_import*, const char* text);
    /* Stores a stack, given with its innermost frame first, and returns its number for `begin`. */
    uint32_t (*stack)(const struct keel_import*, const keel_frame*, uint32_t count);
    void (*name_thread)(const struct keel_import*, uint32_t tid, const char* name);

    /* These begin and end a thread span. For each thread, make the calls in time order. `stack` is
     * 0 if there is none. `end` ends the thread's innermost span. */
    keel_id (*begin)(const struct keel_import*, uint32_t schema, uint32_t tid, uint64_t ns,
                     const keel_value*, uint32_t stack);
    void (*end)(const struct keel_import*, uint32_t tid, uint64_t ns);
    /* Records a whole event of any shape but a thread span, and returns its ID. These events may
     * come in any order. */
    keel_id (*emit)(const struct keel_import*, uint32_t schema, const keel_occurrence*,
                    const keel_value*);

    /* Adds a notice to the report. */
    void (*note)(const struct keel_import*, const char* message);
    /* Says that an unknown number of events is missing, and why. */
    void (*lost)(const struct keel_import*, const char* cause);
    /* Marks the source files that match this shell pattern as not the user's own, as the setting
     * stacks.library_code does. */
    void (*library_code)(const struct keel_import*, const char* pattern);

    /* A folder for temporary files, on the disk of the new trace. Keel removes it. */
    const char* scratch_directory;
} keel_import;

typedef struct keel_importer {
    uint32_t size;
    /* Returns nonzero if the file seems to be in this importer's format. It should read only the
     * start of the file. */
    int (*recognises)(const char* path);
    /* Imports the files. It gets all that it recognised at once, because one process may be spread
     * over several. Returns NULL on success. Otherwise it returns a string that names the file and
     * the cause, and that stays valid. */
    const char* (*read)(const keel_host*, const char* const* paths, uint32_t count,
                        const keel_import*);
} keel_importer;

#ifdef __cplusplus
}
#endif
#endif
