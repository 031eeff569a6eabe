/* The oracle runs a kernel on the CPU, a warp at a time, and reports the bugs that it meets. */
#ifndef ACCY_ORACLE_H
#define ACCY_ORACLE_H

#include "ir/ir.h"

enum { ORACLE_MULTIPROCESSORS = 3, ORACLE_RESIDENT_BLOCKS = 2 * ORACLE_MULTIPROCESSORS };

/* A scalar, or a buffer's address and size. */
struct launch_arg {
    uint64_t value, bytes;
    const char *buffer; /* its name in the pipeline, or NULL */
};

struct oracle_counters {
    uint64_t instructions;                   /* of the IR, once for each warp that runs one */
    uint64_t loaded_bytes, stored_bytes;     /* that lanes ask of global memory, atomics apart */
    uint64_t sectors;                        /* of 32 bytes, once for each global access that touches one */
    uint64_t bank_conflicts;                 /* the extra passes that shared accesses take */
    uint64_t global_atomics, shared_atomics; /* once for each lane */
    uint64_t barriers;                       /* once for each block */
    const char *only_from; /* if not NULL, loaded_bytes are only those of the parameter with this name */
};

/* Is told, now and then, about what share of a launch is done. */
struct follower {
    void (*see)(void *user, double share);
    void *user;
};

struct oracle_options {
    uint64_t seed;
    bool unchecked;
    struct oracle_counters *counters; /* that launches add to, or NULL */
    struct follower follower;
};

/* A kernel made ready to run. The kernel must outlive it. */
struct program;
accy_status program_create(const accy_kernel *kernel, struct program **program, accy_error *error);
void program_destroy(struct program *program);

/* `args` has one entry for each parameter, and so has `written`, with NULL where all of a buffer is. */
struct written;
accy_status oracle_launch(const struct oracle_options *options, const struct program *program,
                          uint32_t blocks, const struct launch_arg *args, struct written *const *written,
                          accy_error *error);

#endif
