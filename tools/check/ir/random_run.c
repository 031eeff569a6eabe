/* Runs random kernels in plain C, on the oracle and on the device. All three must agree bit for bit. */
#include "check/ir/random_kernel.h"

#include <inttypes.h>

#define EACH_THREAD(thread) for (uint32_t thread = 0; (thread) < RANDOM_THREADS; (thread)++)
#define EACH_ACTIVE(thread, threads) \
    EACH_THREAD (thread) \
        if ((threads)->active[thread])

/* The whole grid in lock step, which is one of the orders that a race-free kernel may take. */
struct grid {
    const struct random_kernel *kernel;
    uint64_t variables[VARIABLES][RANDOM_THREADS];
    uint32_t tallies[RANDOM_BLOCKS][TALLIES];
};

struct threads {
    bool active[RANDOM_THREADS];
};

static void absorb(struct grid *g, uint32_t thread, uint64_t bits) {
    g->variables[CHECKSUM][thread] = (g->variables[CHECKSUM][thread] + bits) * CHECKSUM_FACTOR;
}

static uint64_t without_nan(accy_type type, uint64_t bits) {
    return is_nan(type, bits) ? double_to_bits(type, 1) : bits;
}

static void assign(struct grid *g, uint32_t target, uint32_t thread, uint64_t bits) {
    absorb(g, thread, g->variables[target][thread] = without_nan(g->kernel->types[target], bits));
}

static uint32_t control_value(const struct grid *g, const struct statement *s, uint32_t thread) {
    if (s->level == BY_BLOCK)
        return thread / FORM_THREADS + s->salt;
    uint32_t source = s->level == BY_WARP ? thread - thread % WARP_SIZE + s->salt : thread;
    return (uint32_t)(g->variables[CHECKSUM][source] >> CONTROL_SHIFT);
}

static void run_computation(struct grid *g, const struct statement *s, const struct threads *threads) {
    uint64_t x[3][RANDOM_THREADS];
    for (uint32_t i = 0; i < 3; i++)
        EACH_THREAD (t)
            x[i][t] =
                s->operands[i].is_constant ? s->operands[i].value : g->variables[s->operands[i].value][t];
    EACH_ACTIVE (t, threads) {
        uint32_t lane = t % WARP_SIZE;
        const uint64_t *const warp[] = {x[0] + t - lane, x[1] + t - lane, x[2] + t - lane};
        assign(g, s->target, t, reference_result(&s->form, warp, lane));
    }
}

static void run_exchange(struct grid *g, const struct statement *s, const struct threads *threads) {
    uint32_t size = s->level == BY_BLOCK ? FORM_THREADS : WARP_SIZE;
    uint64_t before[RANDOM_THREADS];
    memcpy(before, g->variables[s->target], sizeof before);
    EACH_ACTIVE (t, threads)
        assign(g, s->target, t, before[t - t % size + (t + s->salt) % size]);
}

static void run_statements(struct grid *g, uint32_t first, uint32_t end, struct threads *threads);

/* One branch or trip, which keeps only the carried variables. */
static void run_body(struct grid *g, const struct statement *s, uint32_t first, uint32_t end,
                     struct threads *threads, uint32_t index) {
    uint64_t before[VARIABLES][RANDOM_THREADS];
    memcpy(before, g->variables, sizeof before);
    if (s->kind == FOLD)
        EACH_ACTIVE (t, threads)
            assign(g, s->target, t, index);
    run_statements(g, first, end, threads);
    memcpy(g->variables + s->carried, before + s->carried, (VARIABLES - s->carried) * sizeof *before);
}

static void run_region(struct grid *g, const struct statement *s, const struct threads *outer) {
    uint32_t first = (uint32_t)(s - g->kernel->statements) + 1, control[RANDOM_THREADS];
    struct threads inner = *outer, others = *outer;
    EACH_THREAD (t)
        control[t] = control_value(g, s, t);
    if (s->kind == FOLD) {
        for (uint32_t index = 1; index < 7; index += fold_step(s)) {
            EACH_THREAD (t)
                inner.active[t] &= index < control[t] % 8;
            run_body(g, s, first, s->end, &inner, index);
        }
        return;
    }
    EACH_THREAD (t) {
        bool taken = control[t] % 2 != (s->level == BY_THREAD && g->variables[s->target][t]);
        inner.active[t] &= taken;
        others.active[t] &= !taken;
    }
    run_body(g, s, first, s->middle, &inner, 0);
    run_body(g, s, s->middle, s->end, &others, 0);
}

static void run_statements(struct grid *g, uint32_t first, uint32_t end, struct threads *threads) {
    for (uint32_t at = first; at < end; at = g->kernel->statements[at].end) {
        const struct statement *s = &g->kernel->statements[at];
        if (s->kind == COMPUTE) {
            run_computation(g, s, threads);
        } else if (s->kind == EXCHANGE) {
            run_exchange(g, s, threads);
        } else if (s->kind == TALLY) {
            EACH_ACTIVE (t, threads)
                g->tallies[t / FORM_THREADS][control_value(g, s, t) % TALLIES] += control_value(g, s, t);
        } else if (s->kind == LEAVE) {
            EACH_THREAD (t)
                threads->active[t] &= control_value(g, s, t) % 4 != 0;
        } else {
            run_region(g, s, threads);
        }
    }
}

static void run_in_c(struct grid *g) {
    struct threads all;
    EACH_THREAD (t)
        all.active[t] = true;
    run_statements(g, 0, g->kernel->count, &all);
    EACH_THREAD (t)
        absorb(g, t, g->tallies[t / FORM_THREADS][t % FORM_THREADS % TALLIES]);
}

static accy_status compare(accy_context *context, const accy_kernel *kernel, const struct grid *start,
                           const struct grid *finish, accy_error *error) {
    uint64_t got[VARIABLES][RANDOM_THREADS] = {{0}};
    struct form_launch launch = {RANDOM_BLOCKS, start->variables, got, VARIABLES * RANDOM_THREADS,
                                 VARIABLES * RANDOM_THREADS};
    TRY(form_kernel_run(context, kernel, &launch, error));
    for (uint32_t i = VARIABLES; i--;)
        EACH_THREAD (t)
            if (got[i][t] != finish->variables[i][t])
                return mismatch(error, "on %s, variable %u of thread %u is %#" PRIx64 ", not %#" PRIx64,
                                context->device->info.name, i, t, got[i][t], finish->variables[i][t]);
    return ACCY_OK;
}

/* `oracle` is NULL if the device is one. */
static accy_status check_kernel(accy_context *device, accy_context *oracle, uint64_t seed,
                                accy_error *error) {
    struct random_kernel drawn;
    random_kernel_draw(&drawn, random_next(&seed));
    struct grid start = {&drawn};
    for (uint32_t i = 0; i < VARIABLES; i++)
        EACH_THREAD (t)
            start.variables[i][t] = without_nan(drawn.types[i], random_value(drawn.types[i], &seed));
    struct grid finish = start;
    run_in_c(&finish);

    accy_kernel *kernel = NULL;
    TRY(random_kernel_build(&drawn, &kernel, error));
    accy_status status = oracle ? compare(oracle, kernel, &start, &finish, error) : ACCY_OK;
    status = status ? status : compare(device, kernel, &start, &finish, error);
    accy_kernel_destroy(kernel);
    return status;
}

void check_ir_kernels(struct checker *checker) {
    accy_context_options options = {sizeof options, ACCY_DEVICE_ORACLE, .oracle_seed = checker->seed};
    accy_context *oracle = NULL;
    accy_error error = {0};
    if (checker->context->device->info.device != ACCY_DEVICE_ORACLE &&
        accy_context_create(&options, &oracle, &error)) {
        check_result(checker, error.status, &error, "opening the oracle");
        return;
    }
    /* Kernel i of seed s is the first of seed s + i, so a failure can be replayed at once. */
    for (uint64_t i = 0; i < (checker->effort == EFFORT_QUICK ? 24 : 1000); i++)
        check_result(checker, check_kernel(checker->context, oracle, checker->seed + i, &error), &error,
                     "random kernel of seed %" PRIu64, checker->seed + i);
    accy_context_destroy(oracle);
}
