/* Which kernels the default sort launches, on each side of every switch point. Nothing runs. */
#include "support.h"

#include <stdio.h>

struct launches {
    const struct policy *policy;
    char text[512];
};

/* Notes each family once, with its tile if it has one. Every kernel must fit the GPU, and need no other
 * block to be resident. */
static accy_status note_launch(void *user, const struct stage *stage, accy_error *failure) {
    struct launches *launches = user;
    accy_artifact_info info = {sizeof info};
    if (!stage->artifact || !stage->blocks)
        return ACCY_OK;
    TRY(accy_artifact_describe(stage->artifact, &info, failure));
    assert_in_range(info.kernel->shared_bytes, 0, launches->policy->shared_bytes);
    assert_false(info.cooperative);
    const struct member *member = &stage->artifact->member;
    bool is_pass = !strncmp(member->family.name, "onesweep", strlen("onesweep"));
    size_t used = strlen(launches->text);
    if (!is_pass || !strstr(launches->text, "onesweep"))
        (void)snprintf(launches->text + used, sizeof launches->text - used,
                       !is_pass && (member->family.flags & ACCY_TAKES_ITEMS) ? " %s:%ux%u" : " %s",
                       is_pass ? "onesweep" : member->family.name, member->instance.threads,
                       member->instance.items);
    return ACCY_OK;
}

struct choice {
    uint64_t rows, n;
    const char *launches;
};

static void check_choice(accy_plan *plan, const struct policy *policy, const struct choice *choice) {
    accy_pipeline *p = plan->pipeline;
    struct launches launches = {policy};
    struct port_values values;
    accy_pipeline_args args;
    struct frame frame;
    uint64_t bytes = 0, n = choice->n;
    assert_ok(port_values(plan->problem,
                          ACCY_STRUCT(accy_args, .n = n, .rows = choice->rows, .stride = n, .out_stride = n),
                          NULL, &values, &error));
    assert_ok(read_scalars(p, &values.args, NULL, &args, &frame, &error));
    frame.multiprocessors = (struct range){132, 132};
    frame_evaluate(&frame, 1, p->node_count);
    /* In place, the keys' output follows their input, and is the only twin. */
    for (uintptr_t i = 0; i < p->buffer_count && p->buffers[i].role != ACCY_INTERMEDIATE; i++)
        values.buffers[args.buffer_count++] = (void *)((i + !p->buffers[i].twin) << 40);
    assert_ok(read_buffers(&args, NULL, &frame, &error));
    assert_ok(pipeline_rehearse(&frame, policy, &(struct observer){note_launch, .user = &launches}, &bytes,
                                &error));
    if (choice->launches)
        assert_string_equal(launches.text + 1, choice->launches);
}

static void check_choices(uint32_t arch, const accy_problem *problem, const struct choice *choices) {
    accy_plan *plan = NULL;
    assert_ok(plan_create(NULL, policy_for(arch), NULL, problem, &plan, &error));
    for (; choices->n; choices++)
        check_choice(plan, policy_for(arch), choices);
    accy_plan_destroy(plan);
}

#define PROBLEM(key_type, ...) \
    ACCY_STRUCT(accy_problem, .keys = ACCY_STRUCT(accy_key, .type = key_type), __VA_ARGS__)
#define CHOICES(...) ((const struct choice[]){__VA_ARGS__, {0}})
#define LESSER_SAMPLE "partition_tiles:1024x2 sort_buckets:1024x8"
#define GREATER_SAMPLE "partition_tiles:1024x8 sort_buckets:1024x16"
#define LISTED "sort_tiny_segments list_segments sort_segments"

static void one_array(void **state) {
    (void)state;
    check_choices(90, PROBLEM(ACCY_F32, .value_bytes = 4),
                  CHOICES({1, 2048, "sort_rows"}, {1, 2049, "filter_buckets:512x4"},
                          {1, 1 << 14, "filter_buckets:512x4"}, {1, (1 << 14) + 1, "filter_buckets:1024x2"},
                          {1, 1 << 15, "filter_buckets:1024x2"}, {1, (1 << 15) + 1, LESSER_SAMPLE},
                          {1, 1 << 18, LESSER_SAMPLE}, {1, (1 << 18) + 1, GREATER_SAMPLE},
                          {1, 1 << 21, GREATER_SAMPLE}, {1, (1 << 21) + 1, "onesweep"}));
    /* Here the bound on the workspace ends the sample's reach. */
    check_choices(90, PROBLEM(ACCY_U32, .flags = ACCY_IN_PLACE),
                  CHOICES({1, 4096, "sort_rows"}, {1, 4097, LESSER_SAMPLE}, {1, 1 << 20, GREATER_SAMPLE},
                          {1, 3 << 19, "onesweep"}));
}

static void rows(void **state) {
    (void)state;
    check_choices(90, PROBLEM(ACCY_F32, .value_bytes = 4, .layout = ACCY_ROWS),
                  CHOICES({99, 256, "sort_rows"}, {99, 257, "sort_long_rows:32x14"},
                          {99, 896, "sort_long_rows:64x14"}, {99, 897, "sort_rows"},
                          {99, 1025, "sort_long_rows:128x14"}, {99, 1793, "sort_rows"},
                          {99, 2049, "sort_long_rows:256x14"}, {99, 4096, "sort_rows"},
                          {16, 4096, "filter_buckets:512x4"}, {16, 4097, "sort_long_rows:512x16"},
                          {16, 16384, "sort_long_rows:1024x16"}, {15, 16384, LESSER_SAMPLE},
                          {16, 16385, GREATER_SAMPLE}, {128, 16385, "onesweep"}));
}

static void segments(void **state) {
    (void)state;
    check_choices(
        90, PROBLEM(ACCY_F32, .value_bytes = 4, .layout = ACCY_SEGMENTS),
        CHOICES({9, 64, "sort_tiny_segments"}, {9, 3584, "sort_tiny_segments sort_long_segments:256x14"},
                {100, 16384, "sort_tiny_segments sort_long_segments:1024x16"},
                {100, 16385, LISTED " sort_long_segments:256x14 sort_long_segments:1024x16 onesweep"}));
    check_choices(75, PROBLEM(ACCY_U64, .layout = ACCY_SEGMENTS),
                  CHOICES({9, 4096, LISTED}, {9, 4097, LISTED " onesweep"}));
}

static void every_kernel_fits_its_gpu(void **state) {
    (void)state;
    static const uint32_t archs[] = {75, 86, 80, 90};
    for (uint32_t i = 0; i < 2 * COUNT(archs); i++)
        check_choices(archs[i / 2], PROBLEM(i % 2 ? ACCY_U64 : ACCY_U32, .layout = ACCY_ROWS),
                      CHOICES({99, 3000}, {99, 4097}, {99, 9000}, {1, 1 << 14}, {1, 1 << 15}, {1, 1 << 16},
                              {1, 300000}));
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(one_array), cmocka_unit_test(rows),
                                       cmocka_unit_test(segments),
                                       cmocka_unit_test(every_kernel_fits_its_gpu)};
    return cmocka_run_group_tests(tests, NULL, NULL) != 0;
}
