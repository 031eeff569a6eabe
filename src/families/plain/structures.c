/* Whole sorts from the plain families. */
#include "families/plain/plain.h"

#include <inttypes.h>

static const char *refuses_keys(const accy_problem *problem) {
    const accy_key *key = problem->keys;
    if (key->type != ACCY_I32)
        return "only i32 keys";
    if (problem->key_count > 1 || key->nulls || key->function.build)
        return "only one key, without nulls or a function";
    if (key->descending || key->end_bit - key->begin_bit < PLAIN_KEY_BITS)
        return "only ascending order on all 32 bits";
    if (problem->layout != ACCY_FLAT || problem->count_type)
        return "only one flat array, whose size the host knows";
    if (problem->index_type || (problem->flags & ACCY_NO_KEYS_OUT))
        return "only sorts that write their keys, and no indices";
    return NULL;
}

static const char *refuses_values(const accy_problem *problem) {
    const char *limit = refuses_keys(problem);
    return limit ? limit : problem->value_bytes ? "no values" : NULL;
}

static const char *refuses_other_values(const accy_problem *problem) {
    const char *limit = refuses_keys(problem);
    return limit                                               ? limit
           : problem->value_bytes && problem->value_bytes != 4 ? "only values of 4 bytes"
                                                               : NULL;
}

/* The most threads by default, since a plan serves every size that it can. */
static accy_instance limited_instance(accy_pipeline *p, const accy_problem *problem, const char *name,
                                      uint32_t blocks) {
    uint64_t threads = option_value(problem, OPTION_PLAIN_THREADS);
    const char *limit =
        pipeline_text(p, "structure %s with %" PRIu64 " threads takes at most %" PRIu64 " keys", name,
                      threads, threads * blocks);
    accy_pipeline_require(p, limit, "n <= %" PRIu64, threads * blocks);
    return (accy_instance){sizeof(accy_instance), (uint32_t)threads};
}

/* The passes are even in number, so the last lands in the output, which may be the input. */
static void repeat_pass(accy_pipeline *p, const accy_problem *problem, const struct radix_pass *pass) {
    accy_instance instance = limited_instance(p, problem, pass->structure, PLAIN_MAX_BLOCKS);
    accy_pipeline *one_pass = NULL;
    if (pipeline_failed(p) ||
        accy_pipeline_for_radix_pass(p->registry, pass->name, &instance, &one_pass, &p->error))
        return;
    accy_pipeline_buffer(p, ACCY_INTERMEDIATE, "spare_keys", ACCY_I32, "n");
    if (pass->pairs)
        accy_pipeline_buffer(p, ACCY_INTERMEDIATE, "spare_values", ACCY_U32, "n");
    ACCY_REPEAT (p, "pass", "n ? %u : 0", PLAIN_KEY_BITS / pass->bits) {
        accy_pipeline_define(p, pass->position, "pass * %u", pass->bits);
        accy_pipeline_define(p, pass->flip, "%s == %u ? %u : 0", pass->position, last_position(pass),
                             last_flip(pass));
        accy_pipeline_define(p, "odd", "pass %% 2");
        accy_pipeline_call(p, one_pass,
                           "extent = n, keys = odd ? spare_keys : pass ? keys_out : keys_in, "
                           "dst = odd ? keys_out : spare_keys%s",
                           pass->pairs
                               ? ", values = view(odd ? spare_values : pass ? values_out : values_in), "
                                 "dst_values = view(odd ? values_out : spare_values)"
                               : "");
    }
}

static void describe_split(accy_pipeline *p, const accy_problem *problem) {
    repeat_pass(p, problem, radix_pass_find("radix_split"));
}

static void describe_digit(accy_pipeline *p, const accy_problem *problem) {
    repeat_pass(p, problem, radix_pass_find(problem->value_bytes ? "radix_digit_pairs" : "radix_digit"));
}

static void describe_bitonic(accy_pipeline *p, const accy_problem *problem) {
    accy_instance instance = limited_instance(p, problem, bitonic_block_family.name, 1);
    ACCY_WHEN (p, "n") {
        accy_pipeline_stage(p, &bitonic_block_family, &instance,
                            "dst = keys_out, keys = keys_in, extent = n");
    }
}

const struct structure radix_split_structure = {
    "radix_split",  "32 passes of one bit; up to 1024 * threads i32 keys",
    ACCY_SORT,      describe_split,
    refuses_values, TAKES(OPTION_PLAIN_THREADS),
    .untuned = true};
const struct structure radix_digit_structure = {
    "radix_digit",
    "8 passes of four bits; up to 1024 * threads i32 keys, alone or with 4-byte values",
    ACCY_SORT,
    describe_digit,
    refuses_other_values,
    TAKES(OPTION_PLAIN_THREADS),
    .untuned = true};
const struct structure bitonic_block_structure = {
    "bitonic_block", "one block's sorting network; up to `threads` i32 keys",
    ACCY_SORT,       describe_bitonic,
    refuses_values,  TAKES(OPTION_PLAIN_THREADS),
    .untuned = true};
