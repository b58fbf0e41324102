// Real GPU code, which the runtimes load and the simulator never runs.

kernel void idle(void) {}

kernel void store_value(global int* out, int value) { *out = value; }

// Has a C++ name, "scale(float*, int)", 1024 bytes of LDS and 4000 or more of scratch.
kernel void _Z5scalePfi(global float* data, int n) {
    local volatile float shared[256];
    volatile float own[1000];
    own[n] = shared[n];
    shared[n + 1] = own[n + 1];
    data[0] = shared[n + 2];
}
