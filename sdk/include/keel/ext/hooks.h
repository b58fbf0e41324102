/* The runtimes look for a tool by symbol name, and a plugin's symbols are private. So libkeel.so
 * exports those names and forwards to the plugins that claimed them, in the order of the claims.
 * Keel provides this service. Claim in keel_plugin.start. */
#ifndef KEEL_EXT_HOOKS_H
#define KEEL_EXT_HOOKS_H

#include <keel/plugin.h>

#ifdef __cplusplus
extern "C" {
#endif

#define KEEL_HOOKS_SERVICE "keel.hooks/1"

/* ompt_start_tool; the result is an ompt_start_tool_result_t*. */
typedef void* (*keel_ompt_start_tool)(unsigned omp_version, const char* runtime_version);

/* The runtime takes one tool, so only the first claimant is called. `next` starts whichever tool
 * would have been found without it (a later claimant, else a later library) or returns NULL. */
typedef void* (*keel_ompt_hook)(unsigned omp_version, const char* runtime_version,
                                keel_ompt_start_tool next);

typedef struct keel_hooks {
    uint32_t size;
    void (*claim_ompt)(keel_ompt_hook);
    /* ROCr's OnLoad, with its HsaApiTable*, and OnUnload, in reverse order. Both run again if the
     * program starts the runtime again. on_unload may be NULL. */
    void (*claim_hsa)(void (*on_load)(void* api_table), void (*on_unload)(void));
    /* From ROCm 6.1, ROCr offers its HsaApiTable* to rocprofiler-sdk before it calls any OnLoad.
     * `on_table` gets it even earlier, so what it puts there stands between that SDK and the
     * runtime. It is called only if OnLoad will follow. New in interface 1.2. */
    void (*claim_hsa_early)(void (*on_table)(void* api_table));
} keel_hooks;

#ifdef __cplusplus
}
#endif
#endif
