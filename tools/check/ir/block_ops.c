/* The ops whose results take more than a warp's operands: barriers that vote, and ways through memory. */
#include "check/ir/forms.h"

#include <inttypes.h>

/* Each thread has a vector of input, and gives one number. */
enum { BLOCKS = 6, THREADS = BLOCKS * FORM_THREADS, INPUTS = 2 * THREADS };

struct block_case {
    const char *name;
    accy_val (*build)(const struct form_kernel *k, const struct block_case *c);
    uint64_t (*expect)(const uint64_t *in, uint32_t thread, const struct block_case *c);
    accy_op op;
    accy_type element;
    uint32_t width;
};

/* Twice, so that a vote must not see the one before it. */
static accy_val build_vote(const struct form_kernel *k, const struct block_case *c) {
    accy_val odd = accy_ne(k->b, accy_and(k->b, accy_load(k->b, k->in, k->thread), 1), 0);
    accy_op1(k->b, c->op, accy_not(k->b, odd));
    return accy_op1(k->b, c->op, odd);
}

static uint64_t expect_vote(const uint64_t *in, uint32_t thread, const struct block_case *c) {
    uint64_t odd = 0;
    for (uint32_t i = 0; i < FORM_THREADS; i++)
        odd += in[thread - thread % FORM_THREADS + i] & 1;
    return c->op == ACCY_OP_BARRIER_ANY ? odd > 0 : c->op == ACCY_OP_BARRIER_ALL ? odd == FORM_THREADS : odd;
}

/* The last element of the vector of the thread at the other end of the block. */
static uint64_t expect_mirrored(const uint64_t *in, uint32_t thread, const struct block_case *c) {
    size_t mirror = thread - thread % FORM_THREADS * 2 + FORM_THREADS - 1, size = accy_type_size(c->element);
    uint64_t value = 0;
    memcpy(&value, (const char *)in + ((mirror + 1) * c->width - 1) * size, size);
    return value;
}

static accy_val mirrored_vector(const struct form_kernel *k, const struct block_case *c) {
    return accy_mul(k->b, accy_sub(k->b, FORM_THREADS - 1, accy_thread(k->b)), c->width);
}

static accy_val build_copy(const struct form_kernel *k, const struct block_case *c) {
    accy_builder *b = k->b;
    accy_val tile = accy_shared(b, "tile", c->element, FORM_THREADS * c->width);
    accy_val in = accy_view(b, k->in, c->element), own = accy_mul(b, k->thread, c->width);
    accy_prefetch(b, in, own);
    accy_prefetch_range(b, in, accy_add(b, accy_block(b), 1), 300);
    accy_copy_async(b, tile, accy_mul(b, accy_thread(b), c->width), in, own, c->width);
    accy_await_copies(b);
    accy_barrier(b);
    return accy_load(b, tile, accy_add(b, mirrored_vector(k, c), c->width - 1));
}

static accy_val build_relaxed(const struct form_kernel *k, const struct block_case *c) {
    accy_builder *b = k->b;
    accy_val cells = accy_view(b, accy_param(b, "cells", ACCY_U8, ACCY_WRITE), c->element), values[4];
    accy_val own = accy_mul(b, k->thread, c->width);
    accy_load_vector(b, accy_view(b, k->in, c->element), own, values, c->width, ACCY_PLAIN);
    accy_store_vector_as(b, cells, own, values, c->width, ACCY_RELAXED);
    accy_barrier(b);
    accy_val other = accy_fma(b, accy_block(b), FORM_THREADS * c->width, mirrored_vector(k, c));
    accy_load_vector(b, cells, other, values, c->width, ACCY_RELAXED);
    return values[c->width - 1];
}

static const struct block_case cases[] = {
    {"barrier_any", build_vote, expect_vote, ACCY_OP_BARRIER_ANY},
    {"barrier_all", build_vote, expect_vote, ACCY_OP_BARRIER_ALL},
    {"barrier_count", build_vote, expect_vote, ACCY_OP_BARRIER_COUNT},
    {"a copy of 4 u8", build_copy, expect_mirrored, 0, ACCY_U8, 4},
    {"a copy of 1 u64", build_copy, expect_mirrored, 0, ACCY_U64, 1},
    {"a copy of 2 u64", build_copy, expect_mirrored, 0, ACCY_U64, 2},
    {"a copy of 4 u32", build_copy, expect_mirrored, 0, ACCY_U32, 4},
    {"a relaxed vector of 2 u64", build_relaxed, expect_mirrored, 0, ACCY_U64, 2},
    {"a relaxed vector of 4 u32", build_relaxed, expect_mirrored, 0, ACCY_U32, 4},
};

/* In the first four blocks, the odd numbers are none, all, one, and all but one. */
static void fill_input(uint64_t *in, uint64_t seed) {
    for (uint32_t i = 0; i < INPUTS; i++) {
        uint32_t block = i / FORM_THREADS;
        in[i] = random_next(&seed);
        if (block < 4)
            in[i] = (in[i] & ~UINT64_C(1)) | ((block & 1) ^ (block >= 2 && i % FORM_THREADS == 70));
    }
}

static accy_status run_case(struct checker *checker, const struct block_case *c, accy_error *error) {
    uint64_t in[INPUTS], out[THREADS] = {0};
    fill_input(in, checker->seed);
    struct form_kernel k = form_kernel_create("block_op");
    accy_store(k.b, k.out, k.thread, bits_from_value(k.b, c->build(&k, c)));
    accy_kernel *kernel = NULL;
    TRY(accy_builder_finish(k.b, &kernel, error));
    struct form_launch launch = {BLOCKS, in, out, INPUTS, THREADS};
    accy_status status = form_kernel_run(checker->context, kernel, &launch, error);
    accy_kernel_destroy(kernel);
    for (uint32_t i = 0; !status && i < THREADS; i++)
        if (out[i] != c->expect(in, i, c))
            status = mismatch(error, "thread %u gives %#" PRIx64 ", not %#" PRIx64, i, out[i],
                              c->expect(in, i, c));
    return status;
}

void check_block_ops(struct checker *checker) {
    for (size_t i = 0; i < COUNT(cases); i++) {
        accy_error error = {0};
        check_result(checker, run_case(checker, &cases[i], &error), &error, "%s", cases[i].name);
    }
}
