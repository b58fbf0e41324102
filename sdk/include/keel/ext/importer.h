/* Importers. A plugin that provides "keel.import/1" turns another tool's files into a Keel trace,
 * for `keel import`. It runs in the keel command, on one thread, and is not started. */
#ifndef KEEL_EXT_IMPORTER_H
#define KEEL_EXT_IMPORTER_H

#include <keel/plugin.h>
#include <keel/stack.h>

#ifdef __cplusplus
extern "C" {
#endif

#define KEEL_IMPORTER_SERVICE "keel.import/1"

/* All times are nanoseconds on the wall clock, or on any other that all of the files share. */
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

/* Texts are copied. After a misuse or a failed write the functions do nothing and return 0, and the
 * import fails with that cause. */
typedef struct keel_import {
    uint32_t size;
    /* All else is of the latest process, and so are the numbers that it returns. */
    void (*begin_process)(const struct keel_import*, const keel_imported_process*);
    /* Returns the schema's number. Its kind gets the plugin's prefix, unless it has one, as
     * "hip.api" does. Its fields are numbers and KEEL_STRING, and none is KEEL_FIELD_AT_END or
     * KEEL_FIELD_LIST. */
    uint32_t (*declare)(const struct keel_import*, const keel_schema*);
    keel_string (*intern)(const struct keel_import*, const char* text);
    /* Returns a number for these frames, of which the innermost is first. */
    uint32_t (*stack)(const struct keel_import*, const keel_frame*, uint32_t count);
    void (*name_thread)(const struct keel_import*, uint32_t tid, const char* name);

    /* A thread's begins and ends come in the order of time. `stack` may be 0. `end` closes the
     * thread's innermost span. */
    keel_id (*begin)(const struct keel_import*, uint32_t schema, uint32_t tid, uint64_t ns,
                     const keel_value*, uint32_t stack);
    void (*end)(const struct keel_import*, uint32_t tid, uint64_t ns);
    /* An event of any other shape, in any order, as a KEEL_PHASE_WHOLE. Returns its ID. */
    keel_id (*emit)(const struct keel_import*, uint32_t schema, const keel_occurrence*,
                    const keel_value*);

    /* A notice for the report; and the cause for which an unknown number of events is missing. */
    void (*note)(const struct keel_import*, const char* message);
    void (*lost)(const struct keel_import*, const char* cause);
    /* A shell pattern for source files that are not the user's, as in stacks.library_code. */
    void (*library_code)(const struct keel_import*, const char* pattern);

    /* A folder for temporary files, on the disk of the new trace. Keel removes it. */
    const char* scratch_directory;
} keel_import;

typedef struct keel_importer {
    uint32_t size;
    /* Whether the file seems to be of its format. It reads only the start. */
    int (*recognises)(const char* path);
    /* Takes all the files that it recognised, since one process may have several. Returns NULL, or
     * the file and the cause of its failure in a string that stays valid. */
    const char* (*read)(const keel_host*, const char* const* paths, uint32_t count,
                        const keel_import*);
} keel_importer;

#ifdef __cplusplus
}
#endif
#endif
