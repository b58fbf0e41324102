/* A source in plain C: the process's CPU and memory use, as graphs beside its other events. */
#include <fcntl.h>
#include <keel/ext/process.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

static const keel_option options[] = {{sizeof(keel_option), KEEL_OPTION_DURATION, "interval",
                                       "\"100ms\"", "time between samples", NULL}};

static const keel_type* cpu;
static const keel_type* memory;
static const keel_field cpu_fields[] = {
    KEEL_FIELD("value", KEEL_F64, .role = KEEL_ROLE_VALUE, .unit = "cores")};
static const keel_field memory_fields[] = {
    KEEL_FIELD("value", KEEL_U64, .role = KEEL_ROLE_VALUE, .unit = "bytes")};
static const keel_schema events[] = {
    KEEL_SCHEMA("cpu", KEEL_SHAPE_COUNTER, KEEL_FIELDS(cpu_fields), .track = "usage",
                .handle = &cpu, .help = "cores kept busy since the previous sample"),
    KEEL_SCHEMA("memory", KEEL_SHAPE_COUNTER, KEEL_FIELDS(memory_fields), .track = "usage",
                .handle = &memory, .help = "resident memory")};

static const keel_host* keel;
static const keel_process_service* process;
static double previous_cpu_ns;
static double previous_wall_ns;

static void sample_cpu(void) {
    struct timespec used;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
    const double cpu_ns = (double)used.tv_sec * 1e9 + (double)used.tv_nsec;
    const double wall_ns = (double)keel->now_ns();
    if (previous_wall_ns > 0)
        keel_instant(
            cpu, &(keel_value){.f64 = (cpu_ns - previous_cpu_ns) / (wall_ns - previous_wall_ns)});
    previous_cpu_ns = cpu_ns;
    previous_wall_ns = wall_ns;
}

static void read_resident_pages(void* pages) {
    char text[128] = {0};
    const int fd = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
    if (fd < 0) return;
    if (read(fd, text, sizeof text - 1) > 0) sscanf(text, "%*u %lu", (unsigned long*)pages);
    close(fd);
}

static void sample_memory(void) {
    unsigned long pages = 0;
    process->with_own_descriptors(read_resident_pages, &pages);
    if (pages > 0) keel_instant(memory, &(keel_value){.u64 = pages * (unsigned long)getpagesize()});
}

static void sample(void* user) {
    (void)user;
    sample_cpu();
    sample_memory();
}

/* Also runs in a forked child, whose CPU time starts again from zero. */
static void trace_opened(const keel_host* host) {
    (void)host;
    previous_wall_ns = 0;
}

static const char* start(const keel_host* host) {
    keel = host;
    process = host->service(host, KEEL_PROCESS_SERVICE);
    if (!process->every(host, (uint64_t)host->option(host, "interval")->integer, sample, NULL))
        return "no timer is left";
    process->open_trace(); /* or sampling would wait for some other plugin's first event */
    return NULL;
}

const keel_plugin* keel_plugin_entry(void) {
    static const keel_plugin plugin = {KEEL_PLUGIN_HEAD,
                                       .name = "usage-sampler",
                                       .version = "1.0.0",
                                       .help = "Samples the process's CPU and memory use",
                                       .prefix = "usage",
                                       KEEL_OPTIONS(options),
                                       KEEL_EVENTS(events),
                                       .start = start,
                                       .trace_opened = trace_opened};
    return &plugin;
}
