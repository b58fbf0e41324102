/* A library that is loaded and unloaded. FRAME_BYTES makes two builds whose frames differ. */
#ifndef FRAME_BYTES
#define FRAME_BYTES 16
#endif

int NAME(int (*call)(const char*), const char* name) {
    volatile char room[FRAME_BYTES];
    room[0] = (char)call(name);
    return room[0];
}
