/* A library with frames of several shapes, which passes for Python. */
/* NOLINTBEGIN(*-reserved-identifier, cert-dcl*): the names are Python's */
const unsigned long Py_Version = 0x030c0000;
unsigned long _PyRuntime[12] = {1, 2, 3};
unsigned long PyCode_Type = 1;

int _PyEval_EvalFrameDefault(int (*call)(char*), unsigned bytes) {
    char aligned[64] __attribute__((aligned(64)));
    return call(__builtin_alloca(bytes)) ? call(aligned) + 1 : 0;
}
/* NOLINTEND(*-reserved-identifier, cert-dcl*) */

int branch(int (*call)(char*), int count) {
    char room[300];
    for (int i = 0; i < count; ++i)
        if (call(room) == i) return i;
    return call(room) + call(room + count);
}
