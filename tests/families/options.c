/* Each case gives its right results on every class of GPU. So does every structure, with each option at the
 * ends of its range and as `accy tune` tries it, unless it refuses the case and writes nothing. */
#include "harness.h"

#include <inttypes.h>
#include <stdio.h>

enum { MOST_VARIANTS = 256, RUNS_OF_A_VARIANT = 2, LEAST_ELEMENTS = 1000 };

static struct variant {
    const struct structure *structure;
    struct candidate name;
    uint32_t runs;
} variants[MOST_VARIANTS];
static uint32_t variant_count;
static uint64_t tried_operations; /* a bit for each; long keys only pass a structure on to their ranks */

static struct variant *add_variant(const struct structure *structure) {
    assert_true(variant_count < MOST_VARIANTS);
    struct variant *variant = &variants[variant_count++];
    *variant = (struct variant){structure};
    (void)snprintf(variant->name.text, sizeof variant->name.text, "%s", structure->name);
    return variant;
}

static void list_variants(const struct structure *structure) {
    for (uint32_t i = 0; append_tries(&add_variant(structure)->name, structure->options, i); i++)
        continue;
    variant_count--;
    EACH_OPTION (option, structure->options) {
        const struct option_info *info = &option_info[*option];
        for (int end = 0; end < 2; end++)
            (void)snprintf(add_variant(structure)->name.text, sizeof variants->name.text, "%s,%s=%" PRIu64,
                           structure->name, info->name, end ? info->greatest : info->least);
    }
}

static void run_plainly(struct run *run) {
    assert_ok(accy_plan_run(run->plan, &run->args, &error));
    assert_ok(accy_synchronize(run->arrays->context, NULL, &error));
}

static uint64_t hash_of_arrays(const struct run *run) {
    uint64_t hash = HASH_START;
    for (const struct array *array = run->arrays->of; array < run->arrays->of + run->arrays->count; array++)
        for (uint64_t i = 0; i < array->bytes; i++)
            hash = hash * 1099511628211 ^ ((const uint8_t *)array->device)[i];
    return hash;
}

static bool flags_too_long(const struct run *run) {
    return run->args.status && (*run->args.status & ACCY_TOO_LONG);
}

static void try_variant(struct run *run, struct variant *variant, uint64_t wanted) {
    accy_problem problem = *run->plan->problem;
    accy_plan *plan = NULL;
    problem.structure = variant->name.text;
    assert_ok(arrays_upload(run->arrays));
    accy_status status = accy_plan_create(context, &problem, &plan, &error);
    status = status ? status : accy_plan_run(plan, &run->args, &error);
    accy_plan_destroy(plan);
    if (status == ACCY_ERR_LIMIT || status == ACCY_ERR_ARGUMENT) {
        assert_untouched(run);
    } else if (status || !flags_too_long(run)) {
        if (status || hash_of_arrays(run) != wanted)
            fail_msg("%s: %s", variant->name.text, status ? error.message : "the results differ");
        variant->runs++;
    }
}

static void try_variants(struct run *run) {
    const accy_problem *problem = run->plan->problem;
    bool has_one_answer = !(problem->flags & ACCY_UNSORTED) && !fraction_bits(problem->result_type);
    tried_operations |= (uint64_t)!has_long_keys(problem) << problem->operation;
    run_plainly(run);
    uint64_t wanted = hash_of_arrays(run);
    for (struct variant *variant = variants; has_one_answer && variant < variants + variant_count; variant++)
        if (variant->structure->operation == problem->operation &&
            !(has_long_keys(problem) && strchr(variant->name.text, ',')) &&
            variant->runs < (run->args.n < LEAST_ELEMENTS ? 1 : RUNS_OF_A_VARIANT))
            try_variant(run, variant, wanted);
    assert_ok(arrays_upload(run->arrays));
    run_plainly(run);
}

static void every_variant_is_right_or_refuses(void **state) {
    (void)state;
    for (uint32_t i = 0; structure_at(i); i++)
        list_variants(structure_at(i));
    harness_each_path(context, try_variants);
    for (const struct variant *variant = variants; variant < variants + variant_count; variant++)
        if (tried_operations >> variant->structure->operation & 1 && !strchr(variant->name.text, ',') &&
            !variant->runs)
            fail_msg("no case suits %s", variant->name.text);
}

/* The oracle has each one's limits. Its own policy has run above. */
static void every_class_of_gpu_is_right(void **state) {
    (void)state;
    static const uint32_t archs[] = {75, 86, 80};
    for (uint32_t i = 0; policy_at(i) != policy_for(0); i++) {
        accy_context *other = NULL;
        assert_true(i < COUNT(archs) && policy_for(archs[i]) == policy_at(i));
        assert_ok(accy_context_create(
            ACCY_STRUCT(accy_context_options, ACCY_DEVICE_ORACLE, .oracle_seed = i, .oracle_arch = archs[i]),
            &other, &error));
        harness_each_path(other, run_plainly);
        accy_context_destroy(other);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_variant_is_right_or_refuses),
                                       cmocka_unit_test(every_class_of_gpu_is_right)};
    return RUN_ON_DEVICE(tests);
}
