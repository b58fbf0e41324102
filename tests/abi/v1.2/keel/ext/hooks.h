/* Lets a plugin act as a tool of the OpenMP or the HSA runtime.
 *
 * Those runtimes find a tool by the name of a symbol, but a plugin's symbols are private. So
 * libkeel.so exports the symbols, and forwards each call to the plugins that have claimed it, in
 * the order of their claims. Keel provides this service. Make your claims in keel_plugin.start. */
#ifndef KEEL_EXT_HOOKS_H
#define KEEL_EXT_HOOKS_H

#include <keel/plugin.h>

#ifdef __cplusplus
extern "C" {
#endif

#define KEEL_HOOKS_SERVICE "keel.hooks/1"

/* The type of ompt_start_tool. The result is an ompt_start_tool_result_t*. */
typedef void* (*keel_ompt_start_tool)(unsigned omp_version, const char* runtime_version);

/* A plugin's ompt_start_tool. The OpenMP runtime accepts only one tool, so Keel calls only the
 * first plugin that claimed it. That plugin may call `next` to start the tool that would otherwise
 * have been found: a later plugin, or else a later library. `next` returns NULL if there is
 * none. */
typedef void* (*keel_ompt_hook)(unsigned omp_version, const char* runtime_version,
                                keel_ompt_start_tool next);

typedef struct keel_hooks {
    uint32_t size;
    void (*claim_ompt)(keel_ompt_hook);
    /* Keel calls on_load from ROCr's OnLoad, with its HsaApiTable*. It calls on_unload from
     * OnUnload, in the reverse order of the claims. Both are called again if the program restarts
     * the runtime. on_unload may be NULL. */
    void (*claim_hsa)(void (*on_load)(void* api_table), void (*on_unload)(void));
    /* From ROCm 6.1, ROCr gives its HsaApiTable* to rocprofiler-sdk before it calls any OnLoad.
     * `on_table` gets the table even earlier, so the wrappers that it installs run between
     * rocprofiler-sdk and the runtime. It is called only if OnLoad will follow. New in interface
     * 1.2. */
    void (*claim_hsa_early)(void (*on_table)(void* api_table));
} keel_hooks;

#ifdef __cplusplus
}
#endif
#endif
