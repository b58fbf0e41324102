/* A library with the name of a roctx library, for a program that cannot find the real one. The
 * functions are the shim's, on which this depends; these are the rest of the old library's. */
#include <keel/plugin.h>

KEEL_EXPORT uint32_t roctx_version_major(void) { return 4; }
KEEL_EXPORT uint32_t roctx_version_minor(void) { return 1; }
KEEL_EXPORT void roctxRegisterTracerCallback(void* callback) { (void)callback; }
