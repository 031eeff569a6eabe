/* The work of examples/kernel/compact.c, by accy's own select, for bench/compaction.py to count. */
#include <accy/ir.h>
#include <stdio.h>

enum { N = 1000000 };

static accy_val is_odd(accy_builder *b, const accy_val *args, void *user) {
    (void)user;
    return accy_ne(b, accy_and(b, args[0], 1), 0);
}

int main(void) {
    static uint32_t in[N], out[N];
    for (uint32_t i = 0; i < N; i++)
        in[i] = i;
    uint64_t count = 0;
    const accy_key key = {sizeof key, ACCY_U32};
    const accy_problem problem = {sizeof problem, ACCY_SELECT, &key, .function = {is_odd}};
    const accy_column column = {sizeof column, .in = in, .out = out};
    const accy_args args = {sizeof args, .n = N, .keys = &column, .count_out = &count};
    accy_context *context = NULL;
    accy_plan *plan = NULL;
    accy_error error;
    int failed = accy_context_create(NULL, &context, &error) ||
                 accy_plan_create(context, &problem, &plan, &error) ||
                 accy_plan_run_host(plan, &args, &error);
    if (failed)
        (void)fprintf(stderr, "%s\n", error.message);
    accy_plan_destroy(plan);
    accy_context_destroy(context);
    return failed || count != N / 2;
}
