#include "workload.h"

#include "check/check.h"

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

accy_type workload_position_type(const struct workload *workload) {
    return !workload->positions ? ACCY_NONE : workload->wide_positions ? ACCY_U64 : ACCY_U32;
}

accy_problem workload_problem(const struct workload *w, accy_key *key) {
    accy_type position = workload_position_type(w);
    *key = (accy_key){sizeof *key, w->type, .descending = w->operation == ACCY_TOP_K};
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
                          .offset_type = w->as_segments ? ACCY_I32 : ACCY_NONE};
}

accy_args workload_shape(const struct workload *w) {
    return (accy_args){sizeof(accy_args), .n = w->as_segments ? workload_elements(w) : w->n, .rows = w->rows,
                       .k = w->k};
}

uint64_t workload_traffic(const struct workload *workload) {
    uint64_t key = accy_type_size(workload->type),
             position = accy_type_size(workload_position_type(workload));
    uint64_t results = workload_rows(workload) * (workload->k ? workload->k : workload->n);
    return workload_elements(workload) * (key + (workload->positions == AS_VALUES ? position : 0)) +
           results * (position + (workload->positions == ONLY_INDICES ? 0 : key));
}
