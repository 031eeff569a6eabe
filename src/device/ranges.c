/* NVTX is only a header. It loads the profiler that the environment names, and without one does nothing. */
#include "device/ranges.h"

#ifdef ACCY_NVTX
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>

static void start_nvtx(void) {
    nvtxInitialize(NULL);
}

void range_begin(const char *name) {
    /* NVTX would start by itself, but other threads then read its table while it is written. */
    static pthread_once_t started = PTHREAD_ONCE_INIT;
    pthread_once(&started, start_nvtx);
    (void)nvtxRangePushA(name);
}

void range_end(void) {
    (void)nvtxRangePop();
}
#else
void range_begin(const char *name) {
    (void)name;
}

void range_end(void) {
}
#endif
