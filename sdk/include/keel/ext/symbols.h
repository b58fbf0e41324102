/* Code addresses as functions and lines, while the program runs. Keel provides this service from
 * interface 1.2. An exporter or an analyser uses keel_trace.locate instead. */
#ifndef KEEL_EXT_SYMBOLS_H
#define KEEL_EXT_SYMBOLS_H

#include <keel/ext/exporter.h>

#ifdef __cplusplus
extern "C" {
#endif

#define KEEL_SYMBOLS_SERVICE "keel.symbols/1"

typedef struct keel_symbols {
    uint32_t size;
    /* Resolves a return address of this process, such as a KEEL_ROLE_CODE value, as the report
     * would. Its library must still be loaded. The result lasts for good, and one place always has
     * the same result. It is never NULL: what cannot be found out is "" or 0.
     *
     * Any thread may call it. It locks, and for a new address it waits for a helper process that
     * reads the debug information. So call it from on_batch or from `stop`, and not on_event. */
    const keel_location* (*locate)(uint64_t address);
} keel_symbols;

#ifdef __cplusplus
}
#endif
#endif
