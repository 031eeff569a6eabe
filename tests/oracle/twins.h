/* Small kernels that have a bug or, as their twin, its correction. */
#ifndef ACCY_TEST_TWINS_H
#define ACCY_TEST_TWINS_H

#include "support.h"

enum { THREADS = 64, ELEMENTS = 1024 };

/* Each buffer holds ELEMENTS u32. */
struct twin_kernel {
    accy_builder *b;
    bool bug;
    accy_val in;      /* in[i] is i */
    accy_val out;     /* the twin leaves its answer in out[0] */
    accy_val flags;   /* zeros */
    accy_val scratch; /* an intermediate that nothing has written */
    accy_val tile;    /* shared */
    accy_val thread, block;
};

struct twin {
    const char *name;
    void (*body)(accy_builder *b, const struct twin_kernel *k);
    uint32_t blocks;
    const char *report; /* part of it */
    uint32_t answer;
    bool in_place; /* `in` and `out` are the same memory */
    bool cooperative;
    bool slow; /* to catch, so one seed must do */
};
#define TWIN(body, ...) \
    { #body, body, __VA_ARGS__ }

static inline accy_val is_first(const struct twin_kernel *k) {
    return accy_eq(k->b, k->thread, 0);
}
/* Thread 0 of the block stores the value in out[0]. */
void answer(const struct twin_kernel *k, accy_val value);

/* Runs one of the two on a context, and gives out[0]. */
accy_status run_twin(accy_context *on, const struct twin *twin, bool bug, uint32_t *result);
accy_context *open_oracle(uint64_t seed, bool unchecked);
/* A test for each: the oracle reports the bug under every seed, and the device gives the twin's answer. */
int test_twins(const struct twin *twins, size_t count);

#endif
