/* Changes the program's environment from keel_plugin.start. Use this for a variable whose value
 * depends on the process, and keel_plugin.environment for a fixed value. Define _GNU_SOURCE before
 * including any header. */
#ifndef KEEL_ENVIRONMENT_H
#define KEEL_ENVIRONMENT_H

#include <dlfcn.h>
#include <stdlib.h>

/* Sets the variable, or removes it if `value` is NULL. The strings are copied. Returns 0, or -1 on
 * failure. Like setenv, it is not safe while other threads use the environment.
 *
 * Do not call setenv directly. Bash and some other programs define a setenv of their own, which
 * does not work before their main has run. This function calls the C library's. */
static inline int keel_set_variable(const char* name, const char* value) {
    union {
        void* found;
        int (*set)(const char*, const char*, int);
        int (*unset)(const char*);
    } function;
    function.found = dlsym(RTLD_NEXT, value != NULL ? "setenv" : "unsetenv");
    if (function.found == NULL) return -1;
    return value != NULL ? function.set(name, value, 1) : function.unset(name);
}

#endif
