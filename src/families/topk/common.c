#include "families/topk/topk.h"

void define_top_k_shape(accy_pipeline *p, const accy_problem *problem) {
    bool segments = problem->layout == ACCY_SEGMENTS;
    bool flags_rows = segments || problem->count_type || (problem->flags & ACCY_ROW_K);
    accy_pipeline_define(p, "busy_rows", "k%s ? rows : 0", flags_rows ? " || has_status" : "");
    accy_pipeline_define(p, "length", segments ? "ceil(n, rows)" : "n");
    accy_pipeline_define(p, "width", "min(k, n)");
}

struct top_row top_row_at(accy_builder *b, const accy_problem *problem, accy_val index) {
    struct row row = row_at(b, problem, index);
    accy_val k = scalar(b, "k");
    if (problem->flags & ACCY_ROW_K) {
        accy_val own = accy_load_as(b, port(b, problem, PORT_ROW_K), index, ACCY_READ_ONLY);
        accy_val wanted = accy_cast(b, ACCY_U64, accy_max(b, own, 0));
        flag_status(b, accy_or(b, accy_lt(b, own, 0), accy_gt(b, wanted, k)), ACCY_BAD_K);
        k = accy_min(b, wanted, k);
    }
    return (struct top_row){index, row.in, row.out, row.length, accy_min(b, k, row.length)};
}

accy_val rank_at(accy_builder *b, const accy_problem *problem, const struct top_row *row, accy_val slot) {
    if (problem->flags & ACCY_ROW_RANKS)
        slot = accy_fma(b, row->index, scalar(b, "k"), slot);
    accy_val rank =
        accy_cast(b, ACCY_U64, accy_load_as(b, port(b, problem, PORT_RANKS), slot, ACCY_READ_ONLY));
    accy_val end =
        problem->offset_type || problem->count_type ? accy_u64(b, UINT64_C(1) << 63) : scalar(b, "n");
    flag_status(b, accy_ge(b, rank, end), ACCY_BAD_RANK);
    return rank;
}

static struct score row_element(accy_builder *b, const void *context, accy_val position) {
    const struct elements *elements = context;
    return with_position(load_score(b, elements->problem, elements->row.in, position), position);
}

struct source row_source(accy_builder *b, const struct elements *elements) {
    return (struct source){accy_cast(b, ACCY_U32, elements->row.length), row_element, elements};
}

void store_once(accy_builder *b, accy_val array, uint32_t index, accy_val value) {
    ACCY_GUARD_DO (b, accy_eq(b, accy_thread(b), 0)) {
        accy_store(b, array, index, value);
    }
}

/* ---- Sharing out the rows ---- */

static accy_val roster(accy_builder *b, accy_access access) {
    return accy_param(b, "roster", ACCY_U64, access);
}

accy_val seat_count(accy_builder *b, const accy_instance *instance) {
    if (!(instance->variant & LISTED))
        return scalar(b, "rows");
    accy_val listed = accy_load_as(b, roster(b, ACCY_READ), 0, ACCY_READ_ONLY);
    return accy_min(b, listed, scalar(b, "most_listed"));
}

struct top_row row_in_seat(accy_builder *b, const accy_instance *instance, accy_val seat) {
    if (instance->variant & LISTED)
        seat = accy_load_as(b, roster(b, ACCY_READ), accy_add(b, seat, 1), ACCY_READ_ONLY);
    return top_row_at(b, instance->problem, seat);
}

accy_val enlist(accy_builder *b, accy_val index) {
    accy_val seat = accy_atomic(b, ACCY_ATOMIC_ADD, roster(b, ACCY_UPDATE), 0, 1);
    accy_val has_room = accy_lt(b, seat, scalar(b, "most_listed"));
    ACCY_GUARD_DO (b, has_room) {
        accy_store(b, roster(b, ACCY_UPDATE), accy_add(b, seat, 1), index);
    }
    return has_room;
}

static accy_val passes_sieve(accy_builder *b, const accy_problem *problem, accy_val index) {
    accy_var passes = accy_variable(b, accy_const(b, ACCY_PRED, 0));
    ACCY_GUARD_DO (b, accy_lt(b, index, scalar(b, "rows"))) {
        accy_val length = row_at(b, problem, index).length;
        accy_set(b, passes, accy_ge(b, length, scalar(b, "shortest")));
        ACCY_GUARD_DO (b, accy_and(b, accy_get(b, passes), accy_gt(b, length, scalar(b, "longest")))) {
            accy_set(b, passes, accy_not(b, enlist(b, index)));
        }
    }
    return accy_get(b, passes);
}

static accy_val sifted_row(accy_builder *b, accy_val round, accy_val thread) {
    accy_val first = accy_mul(b, accy_cast(b, ACCY_U64, round), grid_threads(b));
    return accy_add(b, first, accy_cast(b, ACCY_U64, accy_fma(b, thread, accy_blocks(b), accy_block(b))));
}

void serve_rows(accy_builder *b, const accy_instance *instance,
                void (*serve)(accy_builder *b, const accy_instance *instance,
                              const struct elements *elements)) {
    const accy_problem *problem = instance->problem;
    if (!(instance->variant & SIFTS)) {
        EACH_TASK (b, seat, seat_count(b, instance)) {
            serve(b, instance, &(struct elements){problem, row_in_seat(b, instance, seat)});
        }
        return;
    }
    /* Each thread looks at one of the block's segments, so that a million short ones are soon passed. */
    accy_val sums = accy_shared(b, "sieve_sums", ACCY_U32, WARP_SIZE);
    accy_val finders = accy_shared(b, "finders", ACCY_U16, instance->threads);
    ACCY_FOLD (b, round, 0, UINT32_MAX - 1, 1, NULL, 0) {
        accy_while(b, accy_lt(b, sifted_row(b, round, accy_u32(b, 0)), scalar(b, "rows")));
        accy_val passes = passes_sieve(b, problem, sifted_row(b, round, accy_thread(b)));
        accy_val left, place = block_exclusive_sum(b, accy_cast(b, ACCY_U32, passes), sums, &left);
        ACCY_GUARD_DO (b, passes) {
            accy_store(b, finders, place, accy_thread(b));
        }
        accy_barrier(b);
        ACCY_LOOP (b, &left, 1) {
            accy_while(b, accy_ne(b, left, 0));
            left = accy_sub(b, left, 1);
            accy_val index = sifted_row(b, round, accy_load(b, finders, left));
            serve(b, instance, &(struct elements){problem, top_row_at(b, problem, index)});
        }
    }
}

accy_val part_count(accy_builder *b, const accy_instance *instance) {
    accy_val parts = scalar(b, "parts");
    if (!(instance->variant & LISTED))
        return parts;
    accy_val seats = accy_cast(b, ACCY_U32, seat_count(b, instance));
    accy_val each = accy_div(b, accy_cast(b, ACCY_U32, scalar(b, "most_tasks")), seats);
    return accy_min(b, parts, accy_cast(b, ACCY_U64, each));
}

accy_val task_count(accy_builder *b, const accy_instance *instance) {
    accy_val count = seat_count(b, instance);
    /* An empty roster is usual, and should not cost a division. */
    ACCY_GUARD_WITH (b, accy_ne(b, count, 0), &count, 1) {
        count = accy_mul(b, count, part_count(b, instance));
    }
    return count;
}

struct task task_at(accy_builder *b, const accy_instance *instance, accy_val task) {
    accy_val parts = part_count(b, instance);
    accy_val seat = instance->problem->layout == ACCY_FLAT ? accy_u64(b, 0) : accy_div(b, task, parts);
    return (struct task){row_in_seat(b, instance, seat), seat,
                         accy_cast(b, ACCY_U32, accy_sub(b, task, accy_mul(b, seat, parts)))};
}

/* ---- Writing results ---- */

/* Only zeros and NaNs, which tie with other bits, are read again. */
static struct raw_key key_of_score(accy_builder *b, const accy_key *key, const struct score *score,
                                   accy_val source) {
    struct score code = *score;
    code.words--;
    accy_val lost;
    struct raw_key element = {{key_from_code(b, key, score_pair(b, &code, accy_u32(b, 0)), &lost)}};
    ACCY_GUARD_WITH (b, lost, element.field, 1) {
        element = load_key(b, key, source, accy_u32(b, 0), ACCY_READ_ONLY);
    }
    return element;
}

static void write_index(accy_builder *b, const accy_problem *problem, accy_val to, accy_val index) {
    accy_store(b, port(b, problem, PORT_INDICES), to, accy_cast(b, problem->index_type, index));
}

void write_result(accy_builder *b, const accy_problem *problem, const struct top_row *row, accy_val slot,
                  accy_val position, const struct score *score) {
    accy_val from = accy_add(b, row->in, accy_cast(b, ACCY_U64, position));
    accy_val to = accy_add(b, row->out, accy_cast(b, ACCY_U64, slot)), zero = accy_u32(b, 0);
    for (uint32_t i = 0; writes_keys(problem) && i < problem->key_count; i++) {
        const accy_key *key = &problem->keys[i];
        accy_val source = raw_keys(b, key, key_port(b, problem, PORT_KEYS_IN, i), from);
        accy_val target = raw_keys(b, key, key_port(b, problem, PORT_KEYS_OUT, i), to);
        store_key(b, key, target, zero,
                  score && score_is_key(problem) ? key_of_score(b, key, score, source)
                                                 : load_key(b, key, source, zero, ACCY_READ_ONLY));
    }
    for (uint32_t i = 0, units = value_units(problem); i < units; i++) {
        accy_val source = accy_slice(b, port(b, problem, PORT_VALUES_IN), accy_mul(b, from, units));
        accy_val target = accy_slice(b, port(b, problem, PORT_VALUES_OUT), accy_mul(b, to, units));
        accy_store(b, target, i, accy_load_as(b, source, i, ACCY_READ_ONLY));
    }
    if (problem->index_type)
        write_index(b, problem, to, position);
}

void write_fill(accy_builder *b, const accy_problem *problem, const struct top_row *row, accy_val slot) {
    if (problem->index_type)
        write_index(b, problem, accy_add(b, row->out, slot), scalar(b, "fill_index"));
}
