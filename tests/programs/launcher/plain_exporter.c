/* A third party's exporter, which truncates whatever path it is given. PLAIN_MODE makes it "fail"
 * half way, add an "index" beside its file, or make a "folder". */
#define _GNU_SOURCE
#include <fcntl.h>
#include <keel/ext/exporter.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static int is_mode(const char* name) {
    const char* mode = getenv("PLAIN_MODE");
    return mode != NULL && strcmp(mode, name) == 0;
}

static int write_file(const char* path, const char* suffix) {
    char name[4096];
    snprintf(name, sizeof name, "%s%s", path, suffix);
    const int fd = open(name, O_WRONLY | O_CREAT | O_TRUNC, 0666);
    return fd >= 0 && write(fd, "plain\n", 6) == 6 && close(fd) == 0;
}

static const char* write_plain(const keel_host* host, const keel_trace* trace, const char* path) {
    (void)host, (void)trace;
    static char failure[4200];
    snprintf(failure, sizeof failure, "%s went wrong", path);
    if (is_mode("folder")) mkdir(path, 0777);
    const int written = write_file(path, is_mode("folder") ? "/part" : "") &&
                        (!is_mode("index") || write_file(path, ".index"));
    return written && !is_mode("fail") ? NULL : failure;
}

static const keel_exporter exporter = {
    .size = sizeof exporter, .file_name = "trace.plain", .write = write_plain};
static const keel_service services[] = {{KEEL_EXPORTER_SERVICE("plain"), &exporter}, {NULL, NULL}};

const keel_plugin* keel_plugin_entry(void) {
    static const keel_plugin plugin = {
        KEEL_PLUGIN_HEAD,          .name = "export-plain",       .version = "1",
        .help = "Writes one word", .flags = KEEL_PLUGIN_OFFLINE, .provides = services};
    return &plugin;
}
