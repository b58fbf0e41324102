/* A program for the imaginary accelerator, which it leaves idle while it prepares each batch. */
#include <unistd.h>

#include "toy.h"

int main(void) {
    for (int batch = 0; batch < 10; ++batch) {
        usleep(10000);
        toy_upload(20000000);
        toy_launch("convolve", 8000);
        toy_launch("reduce", 1000);
        toy_wait();
    }
    return 0;
}
