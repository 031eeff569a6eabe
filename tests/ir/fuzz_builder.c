/* Any sequence of builder calls gives an error with its line, or a kernel that prints and that the oracle can
 * run without harm. */
#include "check/ir/forms.h"

#include <stdlib.h>

enum { POOL = 32, MOST_CARRIED = 4, BUFFER_BYTES = 256 };

struct script {
    const uint8_t *next, *end;
    accy_builder *b;
    accy_site site;
    accy_val pool[POOL];
    uint32_t made, depth;
    accy_val carried[ACCY_MAX_NESTING + 2][MOST_CARRIED];
};

static uint32_t take(struct script *s) {
    return s->next < s->end ? *s->next++ : 0;
}

/* Mostly below `limit`. */
static uint32_t take_choice(struct script *s, uint32_t limit) {
    uint32_t byte = take(s);
    return byte < 248 ? byte % limit : byte < 252 ? limit + byte % 4 : byte << (byte % 4 * 8);
}

/* One of the latest values, a literal, or one whose number is forged. */
static accy_val take_value(struct script *s) {
    uint32_t byte = take(s);
    if (byte < 192)
        return s->pool[(s->made - 1 - byte) % POOL];
    if (byte < 254)
        return accy_literal(byte < 232 ? (int64_t)byte - 196 : (int64_t)edge_value(ACCY_I64, byte - 230));
    return (accy_val){take(s), s->pool[0].owner + byte % 2};
}

static const char *take_name(struct script *s) {
    static const char *const names[] = {"a", "b", "c", "_", "L1", "shared", "r0", "no name", NULL};
    return names[take(s) % COUNT(names)];
}

static void keep(struct script *s, accy_val value) {
    s->pool[s->made++ % POOL] = value;
}

static void call_arithmetic(struct script *s, accy_val x) {
    uint32_t op = take_choice(s, OP_LOGIC3), table = take(s);
    uint32_t arity = op < OP_LOGIC3 && table < 248 ? signature_arity(op_info[op].signature) : table % 4;
    accy_val y = take_value(s), z = take_value(s);
    keep(s, op == 0      ? accy_logic3_at(s->b, s->site, (uint8_t)table, x, y, z)
            : arity == 0 ? accy_op0_at(s->b, s->site, op)
            : arity == 1 ? accy_op1_at(s->b, s->site, op, x)
            : arity == 2 ? accy_op2_at(s->b, s->site, op, x, y)
                         : accy_op3_at(s->b, s->site, op, x, y, z));
}

static void call_typed(struct script *s, accy_val x) {
    accy_builder *b = s->b;
    uint32_t call = take(s) % 7, type = take_choice(s, ACCY_PRED + 1), number = take_choice(s, 64);
    switch (call) {
    case 0: keep(s, accy_param_at(b, s->site, take_name(s), type, number % 5)); break;
    case 1: keep(s, accy_shared_at(b, s->site, take_name(s), type, number * number * number)); break;
    case 2: keep(s, accy_const_at(b, s->site, type, edge_value(type, number % EDGE_VALUES))); break;
    case 3: keep(s, accy_float_at(b, s->site, type, number / 3.0)); break;
    case 4: keep(s, accy_cast_at(b, s->site, type, x)); break;
    case 5: keep(s, accy_bitcast_at(b, s->site, type, x)); break;
    default: keep(s, accy_view_at(b, s->site, x, type)); break;
    }
}

static void call_memory(struct script *s, accy_val buffer) {
    accy_builder *b = s->b;
    uint32_t call = take(s) % 8, ordering = take_choice(s, ACCY_ACQ_REL + 1), choice = take_choice(s, 7);
    accy_val index = take_value(s), x = take_value(s), y = take_value(s), values[] = {x, y, y, x};
    switch (call) {
    case 0: keep(s, accy_slice_at(b, s->site, buffer, index)); break;
    case 1: keep(s, accy_misalignment_at(b, s->site, buffer)); break;
    case 2:
        accy_load_vector_at(b, s->site, buffer, index, values, choice, ordering);
        keep(s, values[(choice - 1) % COUNT(values)]);
        break;
    case 3: accy_store_vector_at(b, s->site, buffer, index, values, choice, ordering); break;
    case 4: keep(s, accy_atomic_at(b, s->site, choice, buffer, index, x, ordering)); break;
    case 5: keep(s, accy_compare_swap_at(b, s->site, buffer, index, x, y, ordering)); break;
    case 6: accy_sync_at(b, s->site, choice); break;
    default: accy_grid_barrier_at(b, s->site, buffer); break;
    }
}

static void open_region(struct script *s, accy_val x) {
    uint32_t call = take(s) % 3, count = take(s) % (MOST_CARRIED + 1);
    s->depth += s->depth <= ACCY_MAX_NESTING;
    accy_val *carried = s->carried[s->depth], limit = take_value(s), step = take_value(s);
    for (uint32_t i = 0; i < count; i++)
        carried[i] = take_value(s);
    if (call == 0)
        accy_guard_begin_at(s->b, s->site, x, carried, count);
    else if (call == 1)
        accy_loop_begin_at(s->b, s->site, carried, count);
    else
        keep(s, accy_fold_begin_at(s->b, s->site, x, limit, step, carried, count));
}

static void call_in_region(struct script *s, accy_val x) {
    uint32_t call = take(s) % 5;
    accy_val *carried = &s->carried[s->depth][take(s) % MOST_CARRIED];
    if (call == 0)
        *carried = x;
    else if (call == 1)
        accy_else_at(s->b, s->site);
    else if (call == 2)
        accy_while_at(s->b, s->site, x);
    else if (call == 3)
        accy_end_at(s->b, s->site);
    s->depth -= call == 3 && s->depth;
    keep(s, *carried);
}

static accy_status build(const uint8_t *data, size_t size, accy_kernel **kernel, accy_error *error) {
    static void (*const calls[])(struct script *, accy_val) = {call_arithmetic, call_typed, call_memory,
                                                               open_region, call_in_region};
    struct script s = {data, data + size, accy_builder_create("fuzzed", 64), {"input", 0}};
    keep(&s, accy_param_at(s.b, s.site, "data", ACCY_U32, ACCY_UPDATE));
    keep(&s, accy_shared_at(s.b, s.site, "tile", ACCY_U32, 64));
    keep(&s, accy_op0_at(s.b, s.site, ACCY_OP_THREAD));
    keep(&s, accy_op2_at(s.b, s.site, ACCY_OP_LT, s.pool[2], accy_literal(40)));
    bool closes = take(&s) < 248;
    for (; s.next < s.end; s.site.line++) {
        uint32_t call = take(&s) % COUNT(calls);
        calls[call](&s, take_value(&s));
    }
    for (; closes && s.depth; s.depth--)
        accy_end_at(s.b, s.site);
    return accy_builder_finish(s.b, kernel, error);
}

static void require(bool holds) {
    if (!holds)
        abort();
}

/* A loop may rightly run for ever. */
static void run_unless_it_loops(const accy_kernel *kernel) {
    for (uint32_t id = 1; id < kernel->inst_count; id++)
        if (kernel->insts[id].op == OP_LOOP)
            return;
    static accy_context *oracle;
    require(oracle ||
            !accy_context_create(ACCY_STRUCT(accy_context_options, ACCY_DEVICE_ORACLE), &oracle, NULL));
    struct launch_arg args[ACCY_MAX_PARAMS];
    void *buffers[ACCY_MAX_PARAMS];
    for (uint32_t i = 0; i < kernel->param_count; i++) {
        require(!accy_alloc(oracle, BUFFER_BYTES, &buffers[i], NULL));
        memset(buffers[i], (int)i, BUFFER_BYTES);
        args[i] = (struct launch_arg){kernel->params[i].access ? (uintptr_t)buffers[i] : i, BUFFER_BYTES};
    }
    accy_status status = launch_kernel(oracle, kernel, 2, args, NULL);
    require(status == ACCY_OK || status == ACCY_ERR_FAULT || status == ACCY_ERR_LIMIT);
    for (uint32_t i = 0; i < kernel->param_count; i++)
        accy_free(oracle, buffers[i]);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    accy_kernel *kernel = NULL;
    accy_error error;
    if (build(data, size, &kernel, &error)) {
        require(!kernel && error.status == ACCY_ERR_KERNEL &&
                strstr(error.message, "input:") == error.message);
        return 0;
    }
    char *texts[2] = {NULL};
    require(!accy_kernel_ir(kernel, &texts[0], NULL) &&
            !accy_kernel_ptx(kernel, size % 2 ? 75 : 90, &texts[1], NULL));
    accy_text_free(texts[0]);
    accy_text_free(texts[1]);
    run_unless_it_loops(kernel);
    accy_kernel_destroy(kernel);
    return 0;
}
