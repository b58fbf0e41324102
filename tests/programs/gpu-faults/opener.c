/* faults-opener LIBRARY [close]: has no GPU runtime until it opens the library, as Python does. */
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char** argv) {
    void* library = argc > 1 ? dlopen(argv[1], RTLD_NOW | RTLD_LOCAL) : NULL;
    int (*run)(void) = library != NULL ? (int (*)(void))dlsym(library, "run_library") : NULL;
    if (run == NULL) return fprintf(stderr, "%s\n", dlerror()), 1;
    const int status = run();
    if (argc > 2) dlclose(library);
    return status;
}
