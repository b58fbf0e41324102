/* The contract between Keel and a plugin. docs/writing-plugins.md is the tutorial.
 *
 * A plugin is a shared library, NAME.so, that exports one function: keel_plugin_entry. That returns
 * a keel_plugin, which describes the plugin. Keel then calls the plugin's `start` with a keel_host,
 * through which the plugin calls Keel.
 *
 * All other features are services, which a plugin finds by name. Their headers are in keel/ext/. No
 * C++ exception may cross any call between Keel and a plugin. */
#ifndef KEEL_PLUGIN_H
#define KEEL_PLUGIN_H

#include <keel/record.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A plugin loads if its major version equals Keel's. A new minor version only adds members to the
 * ends of structs. */
#define KEEL_INTERFACE_MAJOR 1
#define KEEL_INTERFACE_MINOR 2

#define KEEL_EXPORT __attribute__((visibility("default")))

/* The type of an option. Each comment names the member of keel_setting that holds the value, and
 * says how the user writes it in the config. */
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

/* Declares one key of the plugin's table in the config. Keel checks the user's value against it
 * before the program starts. */
typedef struct keel_option {
    uint32_t size;
    uint32_t type; /* keel_option_type */
    const char* name;
    const char* default_value; /* as TOML: "true", "\"4KiB\"", "[]" */
    const char* help;
    /* The values that a text, or each item of a list, may have. The array ends with NULL. If
     * `choices` itself is NULL, any value is allowed. */
    const char* const* choices;
} keel_option;

/* The value of an option. The option's type says which members hold it. */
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
    KEEL_LOG_WARNING = 2, /* by default, only warnings and errors reach standard error */
    KEEL_LOG_ERROR = 3
} keel_log_level;

/* Pass this to keel_host.lost when the number of lost events cannot be known. */
#define KEEL_LOST_UNKNOWN UINT64_MAX

/* The functions through which one plugin calls Keel. Keel owns this struct and all that its
 * functions return, and they stay valid until the process ends. Any thread may call any function.
 * Those marked "Slow" may take a lock, allocate or write a file. */
typedef struct keel_host {
    uint32_t size;
    uint16_t interface_major;
    uint16_t interface_minor;
    const char* keel_version;

    /* Returns the value of one of this plugin's options, or NULL if it declared no such option. */
    const keel_setting* (*option)(const struct keel_host*, const char* name);
    /* Returns the table of the service "name/revision", which Keel or a started plugin provides.
     * Returns NULL if there is no such service. */
    const void* (*service)(const struct keel_host*, const char* name);
    /* Slow. Prints one line on standard error, if the user's settings ask for this level. */
    void (*log)(const struct keel_host*, keel_log_level, const char* message);
    /* Slow. Stores a copy of the message in the trace, as a notice that the summary and the report
     * show. A repeated message is stored only once. */
    void (*note)(const struct keel_host*, const char* message);
    /* Slow. Reports that `events` more events were lost for this cause. The trace is then marked as
     * incomplete. */
    void (*lost)(const struct keel_host*, uint64_t events, const char* cause);

    /* Slow. Registers a schema that is known only at run time, and returns the handle for
     * recording. The schema must stay valid until the process ends. If it is invalid, Keel prints a
     * message and returns NULL. */
    const keel_type* (*declare)(const struct keel_host*, const keel_schema*);
    /* Slow. Stores a copy of the text, and returns its handle for KEEL_STRING fields. Equal texts
     * get equal handles. */
    keel_string (*intern)(const char* text);

    /* Reserves an ID for an event that keel_emit will record later. */
    keel_id (*new_id)(void);
    /* Returns the ID of the innermost span that is open on the calling thread, or 0. */
    keel_id (*current_id)(void);
    /* Reads the cheapest clock, for keel_begin_at and its like. Its unit is not specified. */
    keel_ticks (*ticks)(void);
    /* Returns the time in nanoseconds of CLOCK_BOOTTIME, which is the trace's clock. */
    uint64_t (*now_ns)(void);

    /* Slow. Names the calling thread in the trace. The name that Linux has for it does not
     * change. */
    void (*name_thread)(const char* name);
    /* Tells Keel that the calling thread must never wait for the disk. Use it on threads such as a
     * runtime's completion thread. When the buffer is full, this thread's events are dropped and
     * counted as lost. */
    void (*never_block)(void);
    /* Records which library holds this code address, so that the report can resolve the address
     * even if the library is unloaded right afterwards. It is slow only the first time for each
     * library. */
    void (*track_code)(const void* address);
} keel_host;

/* A service that the plugin offers to Keel or to other plugins. */
typedef struct keel_service {
    const char* name;  /* "vendor.name/revision"; NULL ends the array */
    const void* table; /* a struct of function pointers that starts with its size */
} keel_service;

/* An environment variable that the program needs for the plugin to work. */
typedef struct keel_variable {
    const char* name;  /* NULL ends the array */
    const char* value; /* "{core}" is libkeel.so's path, "{plugin_dir}" the plugin's folder */
    /* With NULL, Keel sets the variable unless the user has set it. Otherwise the variable is a
     * list with this separator, and Keel adds the value if the list lacks it. */
    const char* separator;
} keel_variable;

enum keel_plugin_flags {
    /* If the plugin is installed with Keel, it is on unless the user turns it off. It is then
     * loaded into every process of a job, so its `start` must not read files or start threads. */
    KEEL_PLUGIN_DEFAULT = 1 << 0,
    /* The plugin serves only the keel command, as an exporter does. It is never started in a
     * program. */
    KEEL_PLUGIN_OFFLINE = 1 << 1,
    /* Keel calls `stop` after the destructors of every library have run, so that the plugin sees
     * the events that they cause. The plugin's own static destructors have also run by then, so use
     * this only in a plugin that has no static object to destroy. */
    KEEL_PLUGIN_STOP_LAST = 1 << 2,
    /* The plugin keeps the trace to a fixed size. Samples would grow with the run, so while this
     * plugin is on, the companions that are on by default stay off unless the user names them. New
     * in interface 1.2. */
    KEEL_PLUGIN_BOUNDS_TRACE = 1 << 3,
    /* Keel checks and lists the plugin's `events`, but does not register them. The plugin passes
     * each to keel_host.declare when it needs it. This keeps the schemas out of the traces of
     * programs that never use the plugin. New in interface 1.2. */
    KEEL_PLUGIN_DECLARES_LATE = 1 << 4
};

/* Describes a plugin. The plugin owns it, and it must stay valid, with all that it points to, until
 * the process ends. */
typedef struct keel_plugin {
    uint32_t size;
    uint16_t interface_major;
    uint16_t interface_minor;
    const char* name; /* the library's file name without ".so" */
    const char* version;
    const char* help;
    const char* prefix; /* the prefix of its event kinds; NULL means the plugin's name */
    uint32_t flags;     /* keel_plugin_flags */

    uint32_t option_count;
    const keel_option* options;
    const keel_schema* events;
    uint32_t event_count;
    uint32_t reserved;

    const keel_service* provides;
    /* The services that this plugin cannot work without, ending with NULL. Keel loads and starts
     * their providers first. If it cannot, it does not start this plugin. */
    const char* const* needs;
    /* The services that this plugin uses if they are there, ending with NULL. Their providers start
     * first if they are on. */
    const char* const* wants;
    const keel_variable* environment;
    /* The path of the plugin's shim, relative to the plugin's folder, or NULL. A plugin's symbols
     * are private, so it cannot replace a library's functions by itself. A shim is a small library
     * that does: `keel run` and `keel env` add it to LD_PRELOAD, and it reaches the plugin through
     * keel_find_service. See keel/shim.h. */
    const char* shim;

    /* Each of the next three functions may be NULL.
     *
     * Keel calls `start` once. That is before the program's main, unless the plugin allows a late
     * start with keel/ext/late_start.h. It returns NULL on success, or else the cause of its
     * failure in a string that stays valid. The keel command never calls it. It is not called again
     * in a forked child: the child inherits the plugin's state, and opens its own trace files at
     * its first event. */
    const char* (*start)(const keel_host*);
    /* Keel calls this once in each process that records, on the thread of the first event. Record
     * here the descriptions that every trace should hold. */
    void (*trace_opened)(const keel_host*);
    /* Keel calls this at exit, after it has flushed and stopped the plugin's contexts. A plugin
     * stops before the plugins that it needs or wants. Subscribers stop as late as that order and
     * their flags allow. Other threads may still be running, and events can still be recorded. */
    void (*stop)(const keel_host*);
} keel_plugin;

/* The one function that a plugin exports. It returns the plugin's description, and must do nothing
 * else, because the keel command also calls it. */
KEEL_EXPORT const keel_plugin* keel_plugin_entry(void);

/* Starts a plugin that is compiled into the program, which must link libkeel.so. Any thread may
 * call it. Returns the plugin's host. On failure, it prints a message and returns NULL. */
KEEL_EXPORT const keel_host* keel_attach(const keel_plugin*);

/* Finds a service as keel_host.service does, for a shim or a program, which has no host. libkeel.so
 * exports it, and any thread may call it. It starts Keel first, if Keel's constructor has not run
 * yet. It returns NULL if there is no such service, or if Keel is in the middle of starting on the
 * calling thread. */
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
