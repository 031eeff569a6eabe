/* The three pipelines that make one radix pass. */
#include "families/plain/plain.h"

static const struct radix_pass passes[] = {
    {"radix_split", "partitions i32 keys by one bit", "radix_split", &radix_split_flags_family,
     &radix_split_scatter_family, 1, false, "bit", "polarity"},
    {"radix_digit", "partitions i32 keys by four bits", "radix_digit", &radix_digit_histogram_family,
     &radix_digit_rank_scatter_family, PLAIN_DIGIT_BITS, false, "shift", "bias"},
    {"radix_digit_pairs", "partitions i32 keys and their i32 values by four bits", "radix_digit",
     &radix_digit_histogram_family, &radix_digit_rank_scatter_pairs_family, PLAIN_DIGIT_BITS, true, "shift",
     "bias"},
};

const struct radix_pass *radix_pass_at(uint32_t index) {
    return index < COUNT(passes) ? &passes[index] : NULL;
}

const struct radix_pass *radix_pass_find(const char *name) {
    for (size_t i = 0; name && i < COUNT(passes); i++)
        if (same_text(passes[i].name, name))
            return &passes[i];
    return NULL;
}

static accy_status find_pass(const char *name, const struct radix_pass **pass, accy_error *error) {
    if ((*pass = radix_pass_find(name)))
        return ACCY_OK;
    return fail(error, ACCY_ERR_NO_MATCH,
                "a radix pass is radix_split, radix_digit or radix_digit_pairs, not %s",
                name ? name : "NULL");
}

static void declare_interface(accy_pipeline *p, const struct radix_pass *pass) {
    accy_pipeline_scalar(p, "extent");
    accy_pipeline_scalar(p, pass->position);
    accy_pipeline_scalar(p, pass->flip);
    accy_pipeline_buffer(p, ACCY_OPERAND, "keys", ACCY_I32, "extent");
    if (pass->pairs)
        accy_pipeline_buffer(p, ACCY_OPERAND, "values", ACCY_I32, "extent");
    accy_pipeline_buffer(p, ACCY_RESULT, "dst", ACCY_I32, "extent");
    if (pass->pairs)
        accy_pipeline_buffer(p, ACCY_RESULT, "dst_values", ACCY_I32, "extent");
}

/* A split scans a flag for each key; a digit pass scans sixteen counts for each block, in larger tiles. */
static void describe_stages(accy_pipeline *p, const struct radix_pass *pass, const accy_instance *instance) {
    bool splits = pass->bits == 1;
    const char *counts = splits ? "flags" : "counts";
    const accy_instance *tiles =
        ACCY_STRUCT(accy_instance, .threads = splits ? instance->threads : MAX_THREADS);
    const accy_instance *totals =
        ACCY_STRUCT(accy_instance, .extent = splits ? PLAIN_MAX_BLOCKS : PLAIN_DIGITS);
    accy_pipeline_define(p, "counted", splits ? "extent" : "ceil(extent, %u) * %u", instance->threads,
                         PLAIN_DIGITS);
    accy_pipeline_define(p, "tiles", "ceil(counted, %u)", tiles->threads);
    accy_pipeline_buffer(p, ACCY_INTERMEDIATE, counts, ACCY_F32, "counted");
    accy_pipeline_buffer(p, ACCY_INTERMEDIATE, "sums", ACCY_F32, "tiles");
    accy_pipeline_buffer(p, ACCY_INTERMEDIATE, "bases", ACCY_F32, "tiles");
    accy_pipeline_buffer(p, ACCY_INTERMEDIATE, "scanned", ACCY_F32, "counted");

    accy_pipeline_stage(p, pass->count, instance, splits ? "dst = flags" : "counts");
    accy_pipeline_stage(p, &device_scan_block_scan_family, tiles,
                        "dst = scanned, src = %s, sums, extent = counted", counts);
    accy_pipeline_stage(p, &prefix_sum_family, totals, "dst = bases, src = sums, extent = tiles");
    accy_pipeline_stage(p, &device_scan_add_base_family, tiles, "dst = scanned, bases, extent = counted");
    accy_pipeline_stage(p, pass->scatter, instance, splits ? "flags, scanned" : "scanned_counts = scanned");
}

accy_status accy_pipeline_for_radix_pass(accy_registry *registry, const char *name,
                                         const accy_instance *instance, accy_pipeline **pipeline,
                                         accy_error *error) {
    if (!registry || !pipeline)
        return fail(error, ACCY_ERR_ARGUMENT, "the registry or the place for the pipeline is NULL");
    *pipeline = NULL;
    const struct radix_pass *pass = NULL;
    TRY(find_pass(name, &pass, error));
    accy_family named = *pass->scatter; /* so that the target and any error name the pass */
    struct member member;
    named.name = pass->name;
    TRY(member_resolve(&named, instance, &registry->arena, &member, error));

    accy_pipeline *p = accy_pipeline_create(registry, member.target, 1);
    if (!p)
        return out_of_memory(error);
    p->strict = p->writes_whole_results = true;
    declare_interface(p, pass);
    describe_stages(p, pass, &member.instance);
    TRY(pipeline_seal(p, error));
    *pipeline = p;
    return ACCY_OK;
}

accy_status accy_radix_pass_scalars(const char *name, uint64_t extent, uint32_t position, uint64_t *scalars,
                                    accy_error *error) {
    const struct radix_pass *pass = NULL;
    TRY(find_pass(name, &pass, error));
    if (!scalars)
        return fail(error, ACCY_ERR_ARGUMENT, "the place for the scalars is NULL");
    if (position > last_position(pass) || position % pass->bits)
        return fail(error, ACCY_ERR_LIMIT, "%s takes a %s from 0 to %u in steps of %u, not %u", name,
                    pass->position, last_position(pass), pass->bits, position);
    scalars[0] = extent;
    scalars[1] = position;
    scalars[2] = position == last_position(pass) ? last_flip(pass) : 0;
    return ACCY_OK;
}
