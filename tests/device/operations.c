#include "operations.h"

#include <stdio.h>
#include <unistd.h>

enum { N = OPERATION_ELEMENTS };

static accy_val halved(accy_builder *b, const accy_val *args, void *user) {
    (void)user;
    return accy_shr(b, args[0], 1);
}

#define KEY(...) \
    { sizeof(accy_key), __VA_ARGS__ }
#define SMALL_TILES ",threads=256,items=1"

static const struct planned {
    const char *title;
    accy_problem problem;
    accy_key keys[2];
} planned[] = {
    {"pairs in place", {.flags = ACCY_IN_PLACE, .value_bytes = 8}, {KEY(ACCY_F32)}},
    {"onesweep", {.structure = "onesweep" SMALL_TILES, .index_type = ACCY_U32}, {KEY(ACCY_U16)}},
    {"segments by a function", {.layout = ACCY_SEGMENTS}, {KEY(ACCY_U32, .function = {halved})}},
    {"several keys", {.key_count = 2}, {KEY(ACCY_U8), KEY(ACCY_I16, .descending = 1)}},
    {"top-k",
     {.operation = ACCY_TOP_K, .layout = ACCY_ROWS, .index_type = ACCY_I64, .structure = "block"},
     {KEY(ACCY_F32)}},
    {"scan", {.operation = ACCY_SCAN, .flags = ACCY_TOTALS}, {KEY(ACCY_U32)}},
    {"reduce", {.operation = ACCY_REDUCE}, {KEY(ACCY_I64)}},
    {"select", {.operation = ACCY_SELECT}, {KEY(ACCY_U32)}},
    {"unique", {.operation = ACCY_UNIQUE}, {KEY(ACCY_U8)}},
    {"search", {.operation = ACCY_SEARCH, .index_type = ACCY_U32}, {KEY(ACCY_U64)}},
};

static accy_status run_planned(const struct planned *p, accy_context *on, struct operation_memory *m,
                               accy_plan **plan) {
    static const int64_t offsets[] = {0, 7, 100};
    accy_problem problem = p->problem;
    problem.size = sizeof problem;
    problem.keys = p->keys;
    bool in_place = problem.flags & ACCY_IN_PLACE;
    accy_column columns[2];
    for (int i = 0; i < 2; i++)
        columns[i] =
            (accy_column){sizeof *columns, .in = m->in.keys[i], .out = in_place ? NULL : m->out.keys[i]};
    accy_args args = {sizeof args,
                      .n = problem.layout ? N / 2 : N,
                      .rows = problem.layout ? 2 : 1,
                      .k = 5,
                      .keys = columns,
                      .values_in = m->in.values,
                      .values_out = in_place ? NULL : m->out.values,
                      .indices = m->indices,
                      .begins = offsets,
                      .ends = offsets + 1,
                      .mask = (const uint8_t *)m->in.values,
                      .needles = m->in.values,
                      .totals = m->totals,
                      .count_out = &m->count};
    uint64_t workspace = 0;
    TRY(accy_plan_create(on, &problem, plan, &error));
    drop_undeclared(*plan, &args);
    /* The default sort describes every structure for every GPU here, by the same code as one that is forced.
     */
    if (problem.operation != ACCY_SORT || problem.structure) {
        TRY(accy_plan_workspace(*plan, &args, &workspace, &error));
        TRY(accy_plan_prepare(*plan, &args, &error));
    }
    return accy_plan_run_host(*plan, &args, &error);
}

static accy_status sort_in_one_call(accy_context *on, struct operation_memory *m) {
    TRY(accy_sort(on, ACCY_I32, m->in.values, N, &error));
    return accy_context_trim(on, &error);
}

static accy_status print_kernel(accy_context *on, struct operation_memory *m) {
    accy_registry *registry = NULL;
    accy_artifact *artifact = NULL;
    accy_artifact_info info = {sizeof info};
    char *ptx = NULL, *ir = NULL;
    (void)on;
    TRY(accy_registry_create(NULL, &registry, &error));
    accy_status status = accy_registry_add(registry, accy_family_find("bitonic_block"),
                                           ACCY_STRUCT(accy_instance, .threads = 32), &artifact, &error);
    status = status ? status : accy_artifact_describe(artifact, &info, &error);
    status = status ? status : accy_kernel_ptx(info.kernel, 90, &ptx, &error);
    status = status ? status : accy_kernel_ir(info.kernel, &ir, &error);
    if (!status)
        m->count = hash_text(hash_text(HASH_START, ptx), ir);
    accy_text_free(ptx);
    accy_text_free(ir);
    accy_registry_destroy(registry);
    return status;
}

static accy_status pick_winner(accy_tuning *table, const accy_tuning_key *key, const char *path) {
    TRY(accy_tuning_add(table, key, "bitonic_block,threads=32", 1000, 1, &error));
    TRY(accy_tuning_add(table, key, "radix_digit", 2000, 1, &error));
    TRY(accy_tuning_pick(table, 0, NULL, &error));
    return accy_tuning_save(table, path, &error);
}

static accy_status tune(accy_context *on, struct operation_memory *m) {
    char path[48];
    (void)snprintf(path, sizeof path, "tuning-%ld.txt", (long)getpid());
    const accy_tuning_key *key = ACCY_STRUCT(
        accy_tuning_key,
        .device = ACCY_STRUCT(accy_device_info, .device = ACCY_DEVICE_CUDA, .arch = 90, .name = "GPU"),
        .problem = ACCY_STRUCT(accy_problem, .keys = ACCY_STRUCT(accy_key, .type = ACCY_I32)), .n = 32);
    accy_tuning *made = NULL, *read = NULL;
    const char *winner = NULL;
    (void)on;
    TRY(accy_tuning_create(NULL, &made, &error));
    accy_status status = pick_winner(made, key, path);
    status = status ? status : accy_tuning_create(path, &read, &error);
    status = status ? status : accy_tuning_resolve(read, key, &winner, &error);
    if (!status)
        m->count = hash_text(HASH_START, winner);
    accy_tuning_destroy(read);
    accy_tuning_destroy(made);
    (void)remove(path);
    return status;
}

static const struct {
    const char *title;
    accy_status (*run)(accy_context *on, struct operation_memory *m);
} others[] = {{"accy_sort", sort_in_one_call}, {"printing a kernel", print_kernel}, {"tuning", tune}};

const char *operation_title(uint32_t index) {
    if (index < COUNT(planned))
        return planned[index].title;
    return index - COUNT(planned) < COUNT(others) ? others[index - COUNT(planned)].title : NULL;
}

void operation_inputs(struct operation_memory *memory) {
    *memory = (struct operation_memory){0};
    generate(memory->in.keys[0], ACCY_U64, N, ASCENDING, 1);
    generate(memory->in.keys[1], ACCY_U64, N, UNIFORM, 2);
    generate(memory->in.values, ACCY_U64, N, SMALL_VALUES, 3);
}

accy_status operation_run(uint32_t index, accy_context *on, struct operation_memory *memory,
                          accy_plan **plan) {
    operation_inputs(memory);
    *plan = NULL;
    return index < COUNT(planned) ? run_planned(&planned[index], on, memory, plan)
                                  : others[index - COUNT(planned)].run(on, memory);
}

void operation_results(uint32_t index, struct operation_memory *memory) {
    accy_context *oracle = NULL;
    accy_plan *plan = NULL;
    assert_ok(accy_context_create(ACCY_STRUCT(accy_context_options, ACCY_DEVICE_ORACLE), &oracle, &error));
    assert_ok(operation_run(index, oracle, memory, &plan));
    accy_plan_destroy(plan);
    accy_context_destroy(oracle);
}

bool lost_nothing(const struct operation_memory *memory, const struct operation_memory *results) {
    struct operation_memory inputs;
    operation_inputs(&inputs);
    return !memcmp(&memory->in, &inputs.in, sizeof inputs.in) ||
           !memcmp(&memory->in, &results->in, sizeof inputs.in);
}
