/* The host's part of the two programs that startup.py times from their start to a first large sort. */
#ifndef ACCY_FIRST_RESULT_H
#define ACCY_FIRST_RESULT_H

#include <stdint.h>

enum { KEY_COUNT = 1 << 20 };

/* A permutation of the multiples of 2^12. */
static inline void make_keys(uint32_t *keys) {
    for (uint32_t i = 0; i < KEY_COUNT; i++)
        keys[i] = i * 2654435761u << 12;
}

static inline int are_sorted(const uint32_t *keys) {
    uint32_t i = 0;
    while (i < KEY_COUNT && keys[i] == i << 12)
        i++;
    return i == KEY_COUNT;
}

#endif
