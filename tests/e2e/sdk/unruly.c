/* A plugin that loads, and then breaks one rule: the build picks which with IS_<variant>. */
#include <keel/plugin.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#ifdef IS_leaky
int counter;
#endif

static pid_t started_in;

static const char* start(const keel_host* host) {
    (void)host;
    started_in = getpid();
#ifdef IS_noisy
    signal(SIGTERM, SIG_IGN);
#endif
    return NULL;
}

static void stop(const keel_host* host) {
    (void)host;
#if defined(IS_crashing)
    abort();
#elif defined(IS_threaded)
    if (getpid() != started_in) abort(); /* as destroying a std::thread of the parent's would */
#endif
}

const keel_plugin* keel_plugin_entry(void) {
    static const keel_plugin plugin = {KEEL_PLUGIN_HEAD, .name = NAME, .start = start,
                                       .stop = stop};
    return &plugin;
}
