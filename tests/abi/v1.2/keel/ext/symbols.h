/* Turns code addresses into functions and lines while the program runs. Keel provides this service
 * from interface 1.2. An exporter or an analyser uses keel_trace.locate instead. */
#ifndef KEEL_EXT_SYMBOLS_H
#define KEEL_EXT_SYMBOLS_H

#include <keel/ext/exporter.h>

#ifdef __cplusplus
extern "C" {
#endif

#define KEEL_SYMBOLS_SERVICE "keel.symbols/1"

typedef struct keel_symbols {
    uint32_t size;
    /* Returns the source location of a return address in this process, such as a KEEL_ROLE_CODE
     * value, as the report would show it. The address's library must still be loaded.
     *
     * Keel owns the result, which is valid until the process ends. The same place always gives the
     * same result. It is never NULL, and a member that cannot be found is "" or 0.
     *
     * Any thread may call it. It takes a lock, and for a new address it waits for a helper process
     * that reads the debug information. So call it from on_batch or `stop`, and not from
     * on_event. */
    const keel_location* (*locate)(uint64_t address);
} keel_symbols;

#ifdef __cplusplus
}
#endif
#endif
