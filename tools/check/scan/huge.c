/* Past 2^32 elements, where the host could not hold a reference: the input is u8 ones, and then a two. */
#include "check/scan/scan_case.h"

#include <inttypes.h>

#define HUGE_N ((UINT64_C(1) << 32) + 2)

struct huge_case {
    accy_problem problem;
    enum port answer; /* the output that is looked at */
    uint64_t index, expected;
};

static const struct huge_case cases[] = {
    {{.operation = ACCY_SCAN, .result_type = ACCY_I64}, PORT_KEYS_OUT, HUGE_N - 2, HUGE_N - 1},
    {{.operation = ACCY_SCAN, .flags = ACCY_EXCLUSIVE}, PORT_KEYS_OUT, HUGE_N - 1, 1},
    {{.operation = ACCY_REDUCE, .result_type = ACCY_I64}, PORT_TOTALS, 0, HUGE_N + 1},
    {{.operation = ACCY_SELECT}, PORT_KEYS_OUT, HUGE_N - 1, 2},
    {{.operation = ACCY_UNIQUE, .flags = ACCY_RUN_LENGTHS}, PORT_RUN_LENGTHS, 0, HUGE_N - 1},
    {{.operation = ACCY_SEARCH, .index_type = ACCY_U64}, PORT_INDICES, 0, HUGE_N - 1},
};

static uint64_t port_bytes(const accy_problem *problem, enum port port) {
    bool is_long = port == PORT_KEYS_IN || port == PORT_KEYS_OUT || port == PORT_RUN_LENGTHS;
    return accy_type_size(port_type(problem, port, 0)) * (is_long ? HUGE_N : 1);
}

static accy_status write_input(accy_context *context, unsigned char *keys, accy_error *error) {
    struct device *device = context->device;
    TRY(device->ops->enter(device, error));
    accy_status status = device->ops->fill(device, keys, 1, HUGE_N, NULL, error);
    device->ops->leave(device);
    TRY(status);
    return accy_upload(context, keys + HUGE_N - 1, &(uint8_t){2}, 1, NULL, error);
}

static accy_status run_case(accy_context *context, accy_plan *plan, const struct huge_case *c, void **buffers,
                            accy_error *error) {
    for (enum port port = 0; port < PORT_KINDS; port++)
        TRY(accy_alloc(context, port_bytes(plan->problem, port), &buffers[port], error));
    unsigned char *keys = buffers[PORT_KEYS_IN];
    TRY(write_input(context, keys, error));
    accy_column column = {sizeof column, .in = keys, .out = buffers[PORT_KEYS_OUT]};
    TRY(accy_plan_run(plan,
                      ACCY_STRUCT(accy_args, .n = HUGE_N, .k = 1, .keys = &column, .mask = keys,
                                  .needles = keys + HUGE_N - 1, .indices = buffers[PORT_INDICES],
                                  .totals = buffers[PORT_TOTALS], .count_out = buffers[PORT_COUNT_OUT],
                                  .run_lengths = buffers[PORT_RUN_LENGTHS]),
                      error));
    uint64_t got = 0, size = accy_type_size(port_type(plan->problem, c->answer, 0));
    TRY(accy_download(context, &got, (char *)buffers[c->answer] + c->index * size, size, NULL, error));
    return got == c->expected ? ACCY_OK
                              : mismatch(error, "it gave %" PRIu64 ", not %" PRIu64, got, c->expected);
}

static void check_case(struct checker *checker, const struct huge_case *c) {
    accy_problem problem = c->problem;
    problem.size = sizeof problem;
    problem.keys = ACCY_STRUCT(accy_key, .type = ACCY_U8);
    accy_plan *plan = NULL;
    accy_error error = {0};
    void *buffers[PORT_KINDS] = {0};
    uint64_t bytes = 0;
    accy_status status = accy_plan_create(checker->context, &problem, &plan, &error);
    for (enum port port = 0; !status && port < PORT_KINDS; port++)
        bytes += port_bytes(plan->problem, port);
    if (bytes <= checker->context->device->info.memory_bytes / 4 * 3)
        check_result(checker, status ? status : run_case(checker->context, plan, c, buffers, &error), &error,
                     "%s of 2^32 + 2 u8, result %s", operation_name(problem.operation),
                     accy_type_name(problem.result_type));
    for (enum port port = 0; port < PORT_KINDS; port++)
        accy_free(checker->context, buffers[port]);
    accy_plan_destroy(plan);
}

void check_huge_cases(struct checker *checker, accy_operation operation) {
    for (size_t i = 0; checker->effort == EFFORT_HUGE && i < COUNT(cases); i++)
        if (cases[i].problem.operation == operation)
            check_case(checker, &cases[i]);
}
