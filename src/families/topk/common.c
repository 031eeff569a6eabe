#include "families/topk/topk.h"

void define_top_k_shape(accy_pipeline *p, const accy_problem *problem) {
    bool segments = problem->layout == ACCY_SEGMENTS;
    accy_pipeline_define(p, "busy_rows", "k%s ? rows : 0", may_flag(problem) ? " || has_status" : "");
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

accy_val part_tasks(accy_builder *b) {
    accy_val rows = scalar(b, "rows");
    return accy_mul(b, rows, scalar(b, "parts"));
}

struct top_row row_of_task(accy_builder *b, const accy_problem *problem, accy_val task, accy_val *part) {
    accy_val parts = scalar(b, "parts");
    accy_val index = problem->layout == ACCY_FLAT ? accy_u64(b, 0) : accy_div(b, task, parts);
    *part = accy_cast(b, ACCY_U32, accy_sub(b, task, accy_mul(b, index, parts)));
    return top_row_at(b, problem, index);
}

static void write_index(accy_builder *b, const accy_problem *problem, accy_val to, accy_val index) {
    accy_store(b, port(b, problem, PORT_INDICES), to, accy_cast(b, problem->index_type, index));
}

void write_result(accy_builder *b, const accy_problem *problem, const struct top_row *row, accy_val slot,
                  accy_val position) {
    accy_val from = accy_add(b, row->in, accy_cast(b, ACCY_U64, position));
    accy_val to = accy_add(b, row->out, accy_cast(b, ACCY_U64, slot)), zero = accy_u32(b, 0);
    for (uint32_t i = 0; writes_keys(problem) && i < problem->key_count; i++) {
        const accy_key *key = &problem->keys[i];
        accy_val source = raw_keys(b, key, key_port(b, problem, PORT_KEYS_IN, i), from);
        accy_val target = raw_keys(b, key, key_port(b, problem, PORT_KEYS_OUT, i), to);
        store_key(b, key, target, zero, load_key(b, key, source, zero, ACCY_READ_ONLY));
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

struct bucket find_bucket(accy_builder *b, const accy_val *sizes, uint32_t count, accy_val wanted) {
    accy_type type = accy_type_of(b, wanted);
    accy_val scratch = accy_shared(b, "bucket_sums", type, WARP_SIZE);
    accy_val found = accy_shared(b, "bucket", type, 3), sum = sizes[0];
    for (uint32_t i = 1; i < count; i++)
        sum = accy_add(b, sum, sizes[i]);
    accy_val before = block_exclusive_sum(b, sum, scratch, NULL);
    for (uint32_t i = 0; i < count; i++) {
        accy_val through = accy_add(b, before, sizes[i]);
        ACCY_GUARD_DO (b, accy_and(b, accy_lt(b, before, wanted), accy_le(b, wanted, through))) {
            accy_store(b, found, 0, accy_cast(b, type, accy_add(b, accy_mul(b, accy_thread(b), count), i)));
            accy_store(b, found, 1, before);
            accy_store(b, found, 2, sizes[i]);
        }
        before = through;
    }
    accy_barrier(b);
    struct bucket bucket;
    bucket.index = accy_load(b, found, 0);
    bucket.before = accy_load(b, found, 1);
    bucket.size = accy_load(b, found, 2);
    return bucket;
}
