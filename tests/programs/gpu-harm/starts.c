/* harm-starts LIBRARY STEP...: opens a runtime's library and takes each step, whatever the last one
 * gave. A step is NAME=VALUE to set a variable, -NAME to remove one, a number to limit the open
 * files, or a function to call with the argument 0. It ends with status 7. */
#include <ctype.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

int main(int argc, char** argv) {
    void* library = dlopen(argv[1], RTLD_NOW);
    if (library == NULL) return puts(dlerror()), 1;
    for (int i = 2; i < argc; ++i) {
        if (strchr(argv[i], '=') != NULL) {
            putenv(argv[i]);
        } else if (argv[i][0] == '-') {
            unsetenv(argv[i] + 1);
        } else if (isdigit(argv[i][0])) {
            struct rlimit files;
            getrlimit(RLIMIT_NOFILE, &files);
            files.rlim_cur = strtoul(argv[i], NULL, 10);
            setrlimit(RLIMIT_NOFILE, &files);
        } else {
            int (*function)(unsigned) = (int (*)(unsigned))dlsym(library, argv[i]);
            printf("%s gave %d\n", argv[i], function(0));
        }
    }
    return 7;
}
