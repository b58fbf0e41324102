/* A program that is its own subscriber. It says where its one event came from while it still runs,
 * and then whether resolving that left anything for it to notice. */
#include <errno.h>
#include <keel/ext/contexts.h>
#include <keel/ext/symbols.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

static const keel_type* visit;
static const keel_field fields[] = {KEEL_FIELD("from", KEEL_U64, .role = KEEL_ROLE_CODE)};
static const keel_schema events[] = {
    KEEL_SCHEMA("visit", KEEL_SHAPE_INSTANT, KEEL_FIELDS(fields), .handle = &visit)};

static const keel_symbols* symbols;
static _Atomic(const keel_location*) found;
static atomic_int signals;

static void on_batch(void* user, const keel_event* const* batch, size_t count, uint64_t dropped) {
    (void)user, (void)dropped;
    if (count != 0) found = symbols->locate(batch[0]->values[0].u64);
}

static void count_signal(int signal) { signals += signal == SIGCHLD; }

static uint64_t traced_function(void) {
    const keel_value from = {(uintptr_t)__builtin_return_address(0)};
    keel_instant(visit, &from);
    return from.u64;
}

int main(void) {
    static const keel_plugin self = {KEEL_PLUGIN_HEAD, .name = "watcher", KEEL_EVENTS(events)};
    const keel_host* host = keel_attach(&self);
    const keel_contexts* contexts = host->service(host, KEEL_CONTEXTS_SERVICE);
    symbols = host->service(host, KEEL_SYMBOLS_SERVICE);
    const keel_context_config config = {sizeof config, KEEL_SINK_BATCH,
                                        (const char* const[]){"watcher.*", NULL},
                                        .on_batch = on_batch, .max_delay_ns = 1};
    contexts->start(contexts->create(host, &config));
    signal(SIGCHLD, count_signal);
    const int free_descriptor = dup(0);
    close(free_descriptor);

    const uint64_t address = traced_function(), line = __LINE__;
    for (int i = 0; i < 60000 && found == NULL; ++i) usleep(1000);
    if (found == NULL) return 1;
    printf("%s\nmain (watcher.c:%lu)\n", found->text, line);
    printf("%s %s\n", symbols->locate(address) == found ? "kept" : "new",
           symbols->locate(16)->text);
    const int has_children = waitpid(-1, NULL, WNOHANG | __WALL) >= 0 || errno != ECHILD;
    printf("%d signals, %d children, %d descriptors\n", signals, has_children,
           dup(0) - free_descriptor);
    return 0;
}
