/* Changing the program's environment in keel_plugin.start, for a variable whose value depends on
 * the process. keel_plugin.environment does for the others. This needs _GNU_SOURCE. */
#ifndef KEEL_ENVIRONMENT_H
#define KEEL_ENVIRONMENT_H

#include <dlfcn.h>
#include <stdlib.h>

/* Sets the variable, or removes it if `value` is NULL. Returns 0, or -1 as setenv does.
 *
 * Bash and some other programs define a setenv of their own, which does not work before their main
 * has run. This calls the C library's. */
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
