/* export-markers spans N: N empty ranges, one after another.
 * export-markers noise N: one mark whose name is N random letters, between two short ones. */
#include <keel/markers.h>
#include <stdlib.h>
#include <string.h>

int main(int argc, char** argv) {
    if (argc != 3) return 2;
    const size_t count = strtoul(argv[2], NULL, 10);
    if (strcmp(argv[1], "spans") == 0) {
        for (size_t i = 0; i < count; ++i) {
            keel_range_push("step");
            keel_range_pop();
        }
        return 0;
    }
    char* name = calloc(count + 1, 1);
    if (name == NULL) return 1;
    for (size_t i = 0; i < count; ++i) name[i] = (char)('!' + lrand48() % 94);
    keel_mark("before");
    keel_mark(name);
    keel_mark("after");
    free(name);
    return 0;
}
