/* A static program: keel/markers.h must link, and Keel cannot enter. */
#include <keel/markers.h>
#include <stdio.h>

int main(void) {
    keel_mark("unheard");
    FILE* runs = fopen("runs", "a");
    return runs == NULL || fputs("ran\n", runs) < 0 || fclose(runs) != 0;
}
