/* Each use of an op that the builder takes, as data: so it can be built, and worked out in plain C. */
#ifndef ACCY_CHECK_FORMS_H
#define ACCY_CHECK_FORMS_H

#include "check/check.h"

/* Memory ops work on a cell of 16 bytes that is the thread's own. An OP_LOAD stores its operands there and
 * gives element width / 2 back. An OP_ATOMIC stores x, applies y (z is the expected value), and gives what
 * the cell then holds, or else the old value. */
struct form {
    uint8_t op;
    accy_type type, result; /* that it works on, and gives */
    uint8_t table;          /* of logic3 */
    enum space space;
    accy_type element;
    uint8_t width, atomic;
    bool gives_old;
};

enum { VALUE_TYPES = 7, MAX_FORMS = 128, EDGE_VALUES = 24, FORM_THREADS = 96 };
extern const accy_type value_types[VALUE_TYPES];

/* All that work on this type, but for barriers. Gives their number. */
uint32_t list_forms(accy_type type, struct form forms[MAX_FORMS]);
uint32_t form_arity(const struct form *form);
accy_type operand_type(const struct form *form, uint32_t position);
static inline bool divides_integers(const struct form *form) {
    return (form->op == ACCY_OP_DIV || form->op == ACCY_OP_REM) && type_in(form->type, INTEGERS);
}

uint64_t edge_value(accy_type type, uint32_t index);
/* An edge, random bits or, for floats, a number near 1. */
uint64_t random_value(accy_type type, uint64_t *state);
bool is_nan(accy_type type, uint64_t bits);

/* ---- In a kernel, whose buffers are u64 ---- */

struct form_kernel {
    accy_builder *b;
    accy_val in, out, thread; /* the thread's number in the grid */
};
struct form_kernel form_kernel_create(const char *name);
accy_val build_form(const struct form_kernel *k, const struct form *form, const accy_val *operands);
accy_val value_from_bits(accy_builder *b, accy_type type, accy_val bits);
accy_val bits_from_value(accy_builder *b, accy_val value);

/* Loads it, runs it to its end and unloads it. */
accy_status launch_kernel(accy_context *context, const accy_kernel *kernel, uint32_t blocks,
                          const struct launch_arg *args, accy_error *error);

struct form_launch {
    uint32_t blocks;
    const void *in; /* on the host */
    void *out;      /* likewise, and read too */
    uint64_t in_count, out_count;
};
accy_status form_kernel_run(accy_context *context, const accy_kernel *kernel,
                            const struct form_launch *launch, accy_error *error);

/* ---- block_ops.c ---- */

void check_block_ops(struct checker *checker);

/* ---- reference.c ---- */

/* Whether PTX gives the result a value. */
bool reference_is_defined(const struct form *form, uint64_t x, uint64_t y);
/* The result in one lane, from the operands of the whole warp. */
uint64_t reference_result(const struct form *form, const uint64_t *const operands[3], uint32_t lane);
/* Whether they are equal, or both NaNs that came from arithmetic, whose bits PTX leaves open. */
bool results_agree(const struct form *form, uint64_t got, uint64_t want);

#endif
