/* Which bytes of some memory have been written. */
#ifndef ACCY_ORACLE_WRITTEN_H
#define ACCY_ORACLE_WRITTEN_H

#include "ir/ir.h"

enum { GARBAGE = 0xa5 }; /* fills what is unwritten */

/* An aligned access never leaves its line of 16 bytes, so it takes one word of bits. */
struct written {
    uintptr_t start, end;
    uint16_t *lines;
    bool is_result; /* of the caller, so that it may be read at any time */
};

static inline size_t written_size(const struct written *written) {
    return (written->end / MAX_VECTOR_BYTES - written->start / MAX_VECTOR_BYTES + 1) * sizeof *written->lines;
}

static inline uint16_t *written_line(const struct written *written, uintptr_t address) {
    return &written->lines[address / MAX_VECTOR_BYTES - written->start / MAX_VECTOR_BYTES];
}

/* The bits in their line of bytes that lie in one. */
static inline uint16_t written_bits(uintptr_t address, uint32_t bytes) {
    return (uint16_t)(((1u << bytes) - 1) << address % MAX_VECTOR_BYTES);
}

#endif
