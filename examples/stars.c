// A cluster of stars that move under each other's gravity.
//
//     cc -O2 -g stars.c -o stars -lm
//     keel run -- ./stars
//
// The forces between a million pairs of stars look like the expensive part. But most of the time
// goes to one harmless-looking line, which was planted here for `tools/dev demo` to find.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { STARS = 1000, STEPS = 80, LINE_BYTES = 32 };

typedef struct {
    double x, y, vx, vy;
} Star;

static void accelerate(Star* stars, double dt) {
    for (int i = 0; i < STARS; ++i)
        for (int j = 0; j < STARS; ++j) {
            const double dx = stars[j].x - stars[i].x;
            const double dy = stars[j].y - stars[i].y;
            const double squared = dx * dx + dy * dy + 0.01;
            const double pull = dt / (STARS * squared * sqrt(squared));
            stars[i].vx += pull * dx;
            stars[i].vy += pull * dy;
        }
}

// Adds each star's position to the text of the log, and returns the new length of that text.
static size_t log_positions(const Star* stars, char* text, size_t length) {
    for (int i = 0; i < STARS; ++i) {
        char* end = text + strlen(text);
        length += (size_t)snprintf(end, LINE_BYTES, "%4d %9.5f %9.5f\n", i, stars[i].x, stars[i].y);
    }
    return length;
}

int main(void) {
    static Star stars[STARS];
    for (int i = 0; i < STARS; ++i) {
        const double x = 2 * drand48() - 1;
        const double y = 2 * drand48() - 1;
        stars[i] = (Star){x, y, -y / 2, x / 2};
    }

    static char text[STEPS * STARS * LINE_BYTES];
    size_t length = 0;
    const double dt = 0.01;
    for (int step = 0; step < STEPS; ++step) {
        accelerate(stars, dt);
        for (int i = 0; i < STARS; ++i) {
            stars[i].x += dt * stars[i].vx;
            stars[i].y += dt * stars[i].vy;
        }
        length = log_positions(stars, text, length);
    }
    printf("%d steps of %d stars, %zu bytes of log\n", STEPS, STARS, length);
    return EXIT_SUCCESS;
}
