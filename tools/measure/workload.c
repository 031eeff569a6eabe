#include "workload.h"

#include "check/check.h"

#include <accy/ir.h>

enum { LARGE = 1 << 22 };

static const struct workload workloads[] = {
    {"u32", ACCY_SORT, ACCY_U32, UNIFORM, NO_POSITIONS, LARGE},
    {"i32", ACCY_SORT, ACCY_I32, UNIFORM, NO_POSITIONS, LARGE},
    {"f32", ACCY_SORT, ACCY_F32, UNIFORM, NO_POSITIONS, LARGE},
    {"u32-pairs", ACCY_SORT, ACCY_U32, UNIFORM, AS_VALUES, LARGE},
    {"u32-argsort", ACCY_SORT, ACCY_U32, UNIFORM, ONLY_INDICES, LARGE},
    {"u64", ACCY_SORT, ACCY_U64, UNIFORM, NO_POSITIONS, LARGE},
    {"i64", ACCY_SORT, ACCY_I64, UNIFORM, NO_POSITIONS, LARGE},
    {"u64-pairs", ACCY_SORT, ACCY_U64, UNIFORM, AS_VALUES, LARGE},
    {"u64-argsort", ACCY_SORT, ACCY_U64, UNIFORM, ONLY_INDICES, LARGE},
    {"i64-24bit", ACCY_SORT, ACCY_I64, SMALL_VALUES, NO_POSITIONS, LARGE},
    {"f64-normal", ACCY_SORT, ACCY_F64, NORMAL, NO_POSITIONS, LARGE},
    {"short-rows", ACCY_SORT, ACCY_F32, UNIFORM, AS_VALUES, 1024, 4096},
    {"long-rows", ACCY_SORT, ACCY_F32, UNIFORM, AS_VALUES, 131072, 32},
    {"short-segments", ACCY_SORT, ACCY_F32, UNIFORM, AS_VALUES, 1024, 4096, .as_segments = true},
    {"long-segments", ACCY_SORT, ACCY_F32, UNIFORM, AS_VALUES, 131072, 32, .as_segments = true},
    {"u32-1e4", ACCY_SORT, ACCY_U32, UNIFORM, NO_POSITIONS, 10000},
    {"u32-1e5", ACCY_SORT, ACCY_U32, UNIFORM, NO_POSITIONS, 100000},
    {"topk", ACCY_TOP_K, ACCY_F32, UNIFORM, AS_INDICES, LARGE, .k = 100},
    {"topk-ascending", ACCY_TOP_K, ACCY_F32, ASCENDING, AS_INDICES, LARGE, .k = 100},
    {"topk-equal", ACCY_TOP_K, ACCY_F32, ALL_EQUAL, AS_INDICES, LARGE, .k = 100},
    {"topk-rows", ACCY_TOP_K, ACCY_F32, UNIFORM, AS_INDICES, 151936, 32, 50},
    {"scan", ACCY_SCAN, ACCY_U32, UNIFORM, NO_POSITIONS, LARGE},
    {"merge", ACCY_MERGE, ACCY_U32, UNIFORM, NO_POSITIONS, LARGE},
    {"comparator", ACCY_SORT, ACCY_U32, UNIFORM, NO_POSITIONS, LARGE, .by_comparator = true},
    {"median", ACCY_NTH, ACCY_F32, UNIFORM, NO_POSITIONS, LARGE},
    {"strings", ACCY_SORT, ACCY_U64, UNIFORM, ONLY_INDICES, LARGE, .as_strings = true},
    {"long-strings", ACCY_SORT, ACCY_U64, UNIFORM, ONLY_INDICES, 1 << 18, .as_strings = true, .prefix = 1024},
};

const struct workload *workload_at(uint32_t index) {
    return index < COUNT(workloads) ? &workloads[index] : NULL;
}

const struct workload *workload_find(const char *name) {
    for (size_t i = 0; i < COUNT(workloads); i++)
        if (same_text(workloads[i].name, name))
            return &workloads[i];
    return NULL;
}

struct workload workload_scaled(const struct workload *workload, double factor) {
    struct workload scaled = *workload;
    uint64_t *size = scaled.rows ? &scaled.rows : &scaled.n;
    *size = max_u64((uint64_t)((double)*size * factor + 0.5), 1);
    scaled.k = min_u64(scaled.k, scaled.n);
    return scaled;
}

uint64_t workload_rows(const struct workload *workload) {
    return max_u64(workload->rows, 1);
}

uint64_t workload_elements(const struct workload *workload) {
    return saturating_mul(workload->n, workload_rows(workload));
}

uint64_t workload_results(const struct workload *workload) {
    return workload->operation == ACCY_NTH ? 1 : workload->k ? workload->k : workload->n;
}

uint64_t workload_text_bytes(const struct workload *w) {
    return w->as_strings ? workload_elements(w) * (w->prefix + accy_type_size(w->type) + LONGEST_TAIL) : 0;
}

accy_type workload_position_type(const struct workload *workload) {
    return !workload->positions ? ACCY_NONE : workload->wide_positions ? ACCY_U64 : ACCY_U32;
}

static accy_val less(accy_builder *b, const accy_val *pair, void *user) {
    (void)user;
    return accy_lt(b, pair[0], pair[1]);
}

accy_problem workload_problem(const struct workload *w, accy_key *key) {
    accy_type position = workload_position_type(w);
    *key = (accy_key){sizeof *key, w->type, .descending = w->operation == ACCY_TOP_K};
    if (w->as_strings)
        key->type = workload_text_bytes(w) > INT32_MAX ? ACCY_LARGE_STRING : ACCY_STRING;
    return (accy_problem){sizeof(accy_problem),
                          w->operation,
                          key,
                          .flags = (w->positions == ONLY_INDICES ? ACCY_NO_KEYS_OUT : 0) |
                                   (w->operation == ACCY_SCAN ? ACCY_EXCLUSIVE : 0),
                          .value_bytes = w->positions == AS_VALUES ? accy_type_size(position) : 0,
                          .index_type = w->positions >= AS_INDICES ? position : ACCY_NONE,
                          .layout = w->as_segments ? ACCY_SEGMENTS
                                    : w->rows      ? ACCY_ROWS
                                                   : ACCY_FLAT,
                          .offset_type = w->as_segments ? ACCY_I32 : ACCY_NONE,
                          .function = {w->by_comparator ? less : NULL}};
}

accy_args workload_shape(const struct workload *w) {
    uint64_t second = w->operation == ACCY_MERGE ? w->n / 2 : 0;
    return (accy_args){sizeof(accy_args), .n = w->as_segments ? workload_elements(w) : w->n - second,
                       .rows = w->rows, .k = w->operation == ACCY_NTH ? 1 : w->k + second};
}

uint64_t workload_traffic(const struct workload *workload) {
    uint64_t key = accy_type_size(workload->type),
             position = accy_type_size(workload_position_type(workload));
    uint64_t results = workload_rows(workload) * workload_results(workload);
    return workload_elements(workload) *
               (key + workload->prefix + (workload->positions == AS_VALUES ? position : 0)) +
           results * (position + (workload->positions == ONLY_INDICES ? 0 : key));
}
