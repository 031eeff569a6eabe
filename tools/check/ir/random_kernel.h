/* Random kernels that are free of races and of all that PTX leaves open. */
#ifndef ACCY_CHECK_RANDOM_KERNEL_H
#define ACCY_CHECK_RANDOM_KERNEL_H

#include "check/ir/forms.h"

/* A thread has two variables of each type, and a u64 checksum of every value that it has assigned. They are
 * read from `in` and written to `out`, a variable at a time. The block's tallies join the checksum last. */
enum { CHECKSUM, VARIABLES = 1 + 2 * VALUE_TYPES, TALLIES = 8, RANDOM_BLOCKS = 3, MAX_STATEMENTS = 96 };
enum { RANDOM_THREADS = RANDOM_BLOCKS * FORM_THREADS, CONTROL_SHIFT = 40 };
#define CHECKSUM_FACTOR UINT64_C(0x9e3779b97f4a7c15)

/* Who shares a control value, and so takes the same path. It is the block's number plus the statement's salt,
 * the checksum of the warp's lane `salt` from bit CONTROL_SHIFT up, or that of the thread. */
enum level { BY_BLOCK, BY_WARP, BY_THREAD };

enum statement_kind {
    COMPUTE,  /* target = form(operands), where a NaN becomes 1 */
    EXCHANGE, /* target = that of the thread `salt` further round the block or the warp */
    TALLY,    /* adds the thread's control value to the tally that it picks, in shared memory */
    GUARD,    /* on bit 0 of the control value, which by thread is flipped by the predicate `target` */
    FOLD,     /* from 1, below the low three bits of the control value, by 2 or 3; assigns the index */
    LEAVE     /* the fold around it, if the low two bits of the control value are 0 */
};

struct operand {
    bool is_constant;
    uint64_t value; /* its bits, or the variable's number */
};

/* A region's statements follow it: up to `middle`, and a guard's other branch from there up to `end`. It
 * carries the first variables. The others have their earlier values in each branch, each trip and afterwards.
 */
struct statement {
    enum statement_kind kind;
    enum level level;
    uint32_t target, salt;
    struct form form;
    struct operand operands[3];
    uint32_t carried, middle, end;
};

struct random_kernel {
    accy_type types[VARIABLES];
    struct statement statements[MAX_STATEMENTS];
    uint32_t count;
};

static inline uint32_t fold_step(const struct statement *fold) {
    return 2 + fold->salt % 2;
}

void random_kernel_draw(struct random_kernel *kernel, uint64_t seed);
accy_status random_kernel_build(const struct random_kernel *kernel, accy_kernel **built, accy_error *error);

#endif
