/* The oracle runs a kernel on the CPU, a warp at a time, and reports the bugs that it meets. */
#ifndef ACCY_ORACLE_H
#define ACCY_ORACLE_H

#include "ir/ir.h"

enum { ORACLE_MULTIPROCESSORS = 3, ORACLE_RESIDENT_BLOCKS = 2 * ORACLE_MULTIPROCESSORS };

/* A scalar, or a buffer's address and size. */
struct launch_arg {
    uint64_t value, bytes;
};

struct oracle_options {
    uint64_t seed;
    bool unchecked;
};

/* A kernel made ready to run. The kernel must outlive it. */
struct program;
accy_status program_create(const accy_kernel *kernel, struct program **program, accy_error *error);
void program_destroy(struct program *program);

/* `args` has one entry for each parameter. */
accy_status oracle_launch(const struct oracle_options *options, const struct program *program,
                          uint32_t blocks, const struct launch_arg *args, accy_error *error);

#endif
