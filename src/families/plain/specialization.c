/* Radix, bitonic and top-k instances in neutral terms, and back. */
#include "families/plain/plain.h"

static const struct kind {
    const accy_family *family;
    accy_specialization_operation operation;
    bool named; /* the radix kernels share one instance, so none of them names it */
} kinds[] = {
    {&radix_split_flags_family, ACCY_RADIX_ASCENDING},
    {&radix_split_scatter_family, ACCY_RADIX_ASCENDING},
    {&radix_digit_histogram_family, ACCY_RADIX_ASCENDING},
    {&radix_digit_rank_scatter_family, ACCY_RADIX_ASCENDING},
    {&radix_digit_rank_scatter_pairs_family, ACCY_RADIX_ASCENDING},
    {&bitonic_block_family, ACCY_RADIX_ASCENDING, true},
    {&top_k_block_family, ACCY_TOP_K_SMALLEST, true},
    {&top_k_block_pairs_family, ACCY_TOP_K_SMALLEST, true},
};

static accy_status specialize(const struct kind *kind, const accy_instance *instance,
                              accy_specialization *specialization, accy_error *error) {
    struct arena arena = {0};
    struct member member;
    accy_status status = member_resolve(kind->family, instance, &arena, &member, error);
    arena_free(&arena);
    TRY(status);
    uint64_t extent = member.instance.extent;
    *specialization = (accy_specialization){.operation = kind->operation,
                                            .type = member.instance.type,
                                            .threads = member.instance.threads,
                                            .blocks = ceil_div(extent, member.extent_per_block),
                                            .input_extent = extent,
                                            .output_extent = member.instance.k ? member.instance.k : extent,
                                            .axis = instance->axis ? instance->axis : DEFAULT_AXIS,
                                            .structure = kind->named ? kind->family->name : NULL};
    return ACCY_OK;
}

accy_status accy_specialization_from_instance(const accy_family *family, const accy_instance *instance,
                                              accy_specialization *specialization, accy_error *error) {
    accy_instance given = {.size = sizeof given};
    accy_specialization ours;
    if (instance)
        TRY(read_sized(&given, sizeof given, instance, "accy_instance", error));
    for (const struct kind *kind = kinds; kind < kinds + COUNT(kinds); kind++) {
        if (kind->family == family) {
            TRY(specialize(kind, &given, &ours, error));
            return write_sized(specialization, &ours, sizeof ours, "accy_specialization", error);
        }
    }
    return fail(error, ACCY_ERR_NO_MATCH,
                "no match: only the radix, bitonic and top-k families have specializations");
}

/* An instance fits if specializing it gives back what was asked for. */
static bool fits(const accy_specialization *made, const accy_specialization *wanted) {
    return made->operation == wanted->operation && made->type == wanted->type &&
           made->threads == wanted->threads && made->blocks == wanted->blocks &&
           made->input_extent == wanted->input_extent && made->output_extent == wanted->output_extent &&
           (made->structure && wanted->structure ? same_text(made->structure, wanted->structure)
                                                 : made->structure == wanted->structure);
}

accy_status accy_specialization_to_instance(const accy_specialization *specialization,
                                            const accy_family **family, accy_instance *instance,
                                            accy_error *error) {
    accy_specialization wanted, made;
    TRY(read_sized(&wanted, sizeof wanted, specialization, "accy_specialization", error));
    accy_instance ours = {.size = sizeof ours,
                          .threads = wanted.threads,
                          .k = wanted.operation == ACCY_TOP_K_SMALLEST ? (uint32_t)wanted.output_extent : 0,
                          .extent = wanted.input_extent,
                          .axis = wanted.axis};
    for (const struct kind *kind = kinds; kind < kinds + COUNT(kinds); kind++) {
        accy_status status = specialize(kind, &ours, &made, NULL);
        if (status == ACCY_ERR_MEMORY)
            return out_of_memory(error);
        if (status || !fits(&made, &wanted))
            continue;
        TRY(write_sized(instance, &ours, sizeof ours, "accy_instance", error));
        if (family)
            *family = kind->named ? kind->family : NULL;
        return ACCY_OK;
    }
    return fail(error, ACCY_ERR_NO_MATCH, "no match: no family fits the specialization");
}
