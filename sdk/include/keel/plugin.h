/* The contract between Keel and a plugin. A plugin is a shared library NAME.so that exports one
 * function, keel_plugin_entry. Everything beyond this header is a service, found by name: see
 * keel/ext/. No C++ exception may cross any of these calls. */
#ifndef KEEL_PLUGIN_H
#define KEEL_PLUGIN_H

#include <keel/record.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A plugin loads if its major version is Keel's. Minor versions only add to the ends of structs. */
#define KEEL_INTERFACE_MAJOR 1
#define KEEL_INTERFACE_MINOR 2

#define KEEL_EXPORT __attribute__((visibility("default")))

typedef enum keel_option_type {
    KEEL_OPTION_BOOL = 0,     /* integer: 0 or 1 */
    KEEL_OPTION_INTEGER = 1,  /* integer */
    KEEL_OPTION_REAL = 2,     /* real */
    KEEL_OPTION_TEXT = 3,     /* text */
    KEEL_OPTION_SIZE = 4,     /* integer, in bytes; written 4096 or "4KiB" */
    KEEL_OPTION_DURATION = 5, /* integer, in nanoseconds; written "250ms" */
    KEEL_OPTION_PATH = 6,     /* text: absolute, or empty; written relative to the config file */
    KEEL_OPTION_LIST = 7      /* count and items; written as an array of strings or integers */
} keel_option_type;

/* A key of the plugin's table in the config. Keel checks it before the program starts. */
typedef struct keel_option {
    uint32_t size;
    uint32_t type; /* keel_option_type */
    const char* name;
    const char* default_value; /* as TOML: "true", "\"4KiB\"", "[]" */
    const char* help;
    const char* const* choices; /* what a text or a list's items may be; NULL-terminated, or NULL */
} keel_option;

typedef struct keel_setting {
    uint32_t size;
    uint32_t count;
    int64_t integer;
    double real;
    const char* text;
    const char* const* items;
} keel_setting;

typedef enum keel_log_level {
    KEEL_LOG_DEBUG = 0,
    KEEL_LOG_INFO = 1,
    KEEL_LOG_WARNING = 2, /* this and the next reach standard error by default */
    KEEL_LOG_ERROR = 3
} keel_log_level;

/* For keel_host.lost, when the number of events cannot be known. */
#define KEEL_LOST_UNKNOWN UINT64_MAX

/* What Keel offers one plugin. It and all that it returns live as long as the process. Any thread
 * may call any function; those marked "slow" may lock, allocate or write a file. */
typedef struct keel_host {
    uint32_t size;
    uint16_t interface_major;
    uint16_t interface_minor;
    const char* keel_version;

    /* The value of one of the plugin's own options; NULL if it declared none of that name. */
    const keel_setting* (*option)(const struct keel_host*, const char* name);
    /* A service of Keel or of a started plugin, by "name/revision"; NULL if there is none. */
    const void* (*service)(const struct keel_host*, const char* name);
    /* Slow. One line on standard error, if the level is high enough. */
    void (*log)(const struct keel_host*, keel_log_level, const char* message);
    /* Slow. Stores a notice in the trace, once per text; the summary and the report show it. */
    void (*note)(const struct keel_host*, const char* message);
    /* Slow. Adds to the events that were lost for `cause`, which marks the trace as incomplete. */
    void (*lost)(const struct keel_host*, uint64_t events, const char* cause);

    /* Slow. Registers a schema that is only known at run time. NULL, with a message, if invalid. */
    const keel_type* (*declare)(const struct keel_host*, const keel_schema*);
    /* Slow. Stores a copy of the text; equal texts give equal handles. */
    keel_string (*intern)(const char* text);

    /* An ID for an event that keel_emit will record later. */
    keel_id (*new_id)(void);
    /* The innermost span open on this thread, or 0. */
    keel_id (*current_id)(void);
    /* The cheapest clock, in a unit of its own. */
    keel_ticks (*ticks)(void);
    /* CLOCK_BOOTTIME, the clock of the trace. */
    uint64_t (*now_ns)(void);

    /* Slow. Gives the calling thread a name in the trace; its name in the kernel stays. */
    void (*name_thread)(const char* name);
    /* Declares that the calling thread must never wait for the disk, as a runtime's completion
     * thread must not. If the buffer is full its events are dropped and counted. */
    void (*never_block)(void);
    /* Makes sure that the library around a code address is in the trace now, so that the address
     * resolves even if the library is unloaded at once. Slow only for a new library. */
    void (*track_code)(const void* address);
} keel_host;

typedef struct keel_service {
    const char* name;  /* "vendor.name/revision"; NULL ends the array */
    const void* table; /* a struct of function pointers that starts with its size */
} keel_service;

/* An environment variable that the program needs for the plugin to work. */
typedef struct keel_variable {
    const char* name;  /* NULL ends the array */
    const char* value; /* "{core}" is libkeel.so's path, "{plugin_dir}" the plugin's folder */
    /* NULL: set the variable unless the user has. Else it is a list: add the value if missing. */
    const char* separator;
} keel_variable;

enum keel_plugin_flags {
    /* On unless the user says otherwise, if it is installed with Keel. Such a plugin lands in
     * every process of a job, so `start` must not read files or start threads. */
    KEEL_PLUGIN_DEFAULT = 1 << 0,
    /* Serves only the keel command, as an exporter does. Never started in a program. */
    KEEL_PLUGIN_OFFLINE = 1 << 1,
    /* Run `stop` after the destructors of every library, the plugin's own among them, so that it
     * sees the events which they cause. Only for plugins with no static object to destroy. */
    KEEL_PLUGIN_STOP_LAST = 1 << 2,
    /* It keeps the trace to a fixed size. Samples grow with the run, so the companions that are on
     * by default then stay off, unless the user names them. New in interface 1.2. */
    KEEL_PLUGIN_BOUNDS_TRACE = 1 << 3,
    /* Keel checks and lists its `events`, but the plugin gives each to keel_host.declare once it is
     * needed. They then stay out of other programs' traces. New in interface 1.2. */
    KEEL_PLUGIN_DECLARES_LATE = 1 << 4
};

typedef struct keel_plugin {
    uint32_t size;
    uint16_t interface_major;
    uint16_t interface_minor;
    const char* name; /* the library's file name without ".so" */
    const char* version;
    const char* help;
    const char* prefix; /* of its event kinds; NULL for its name */
    uint32_t flags;     /* keel_plugin_flags */

    uint32_t option_count;
    const keel_option* options;
    const keel_schema* events;
    uint32_t event_count;
    uint32_t reserved;

    const keel_service* provides;
    /* NULL-terminated. Keel loads and starts their providers first, or does not start this one. */
    const char* const* needs;
    /* NULL-terminated. Their providers start first if they are on, and may be absent. */
    const char* const* wants;
    const keel_variable* environment;
    /* A plugin's symbols are private, so one that must take the place of a library's functions
     * brings a thin library for LD_PRELOAD. This is its path, from the plugin's folder, or NULL.
     * `keel run` and `keel env` preload it; it reaches the plugin through keel_find_service. */
    const char* shim;

    /* Each of these may be NULL.
     *
     * `start` runs once, before the program's main. It returns NULL, or the cause of its failure
     * in a string that stays valid. The keel command does not call it. A forked child inherits
     * the plugin as it is, and gets a trace of its own with its first event. */
    const char* (*start)(const keel_host*);
    /* Runs once in each process that records, on the thread of its first event. The place for
     * descriptions that every trace should hold. */
    void (*trace_opened)(const keel_host*);
    /* Runs at exit, after the plugin's contexts were flushed and stopped, and before the `stop` of
     * those that it needs or wants. Subscribers stop as late as that and their flags allow. Other
     * threads may still run, and the trace still takes events. */
    void (*stop)(const keel_host*);
} keel_plugin;

/* Returns a description that outlives the process. It must have no other effect. */
KEEL_EXPORT const keel_plugin* keel_plugin_entry(void);

/* In libkeel.so, for a program that is its own tool: starts a plugin that has no file. Returns its
 * host, or NULL after a message. */
KEEL_EXPORT const keel_host* keel_attach(const keel_plugin*);

/* In libkeel.so, for a shim or a program: as keel_host.service, after starting Keel if its
 * constructor has not run yet. NULL also while Keel is starting on this very thread. */
KEEL_EXPORT const void* keel_find_service(const char* name);

/* For C: static const keel_plugin plugin = {KEEL_PLUGIN_HEAD, .name = "mine", ...}; */
#define KEEL_PLUGIN_HEAD                                                  \
    .size = sizeof(keel_plugin), .interface_major = KEEL_INTERFACE_MAJOR, \
    .interface_minor = KEEL_INTERFACE_MINOR
#define KEEL_EVENTS(array) .events = (array), .event_count = KEEL_COUNT_OF(array)
#define KEEL_OPTIONS(array) .options = (array), .option_count = KEEL_COUNT_OF(array)

#ifdef __cplusplus
}
#endif
#endif
