/* Whether a record still holds: its fingerprint is a hash of the PTX of its structure's kernels. */
#include "engine/tuning.h"
#include "families/blocks/codec.h"
#include "ptx/ptx.h"

#include <stdlib.h>

static accy_val first_field(accy_builder *b, const accy_val *args, void *key) {
    return accy_cast(b, function_value_type(((const accy_key *)key)->function_type), args[0]);
}

static accy_val first_fields_rise(accy_builder *b, const accy_val *args, void *key) {
    return accy_lt(b, args[0], args[((const accy_key *)key)->fields]);
}

/* Problems with one name get one fingerprint: that of the plainest of them. */
static accy_problem plainest(const accy_problem *problem, accy_key *keys) {
    for (uint32_t i = 0; i < problem->key_count; i++) {
        const accy_key *key = &problem->keys[i];
        keys[i] = (accy_key){sizeof *keys,
                             key->type,
                             .nulls = key->nulls ? ACCY_NULLS_LAST : ACCY_NO_NULLS,
                             .has_bits = 1,
                             .end_bit = code_bits(key),
                             .fields = key->fields,
                             .function_type = key->function_type,
                             .function = {key->function.build ? first_field : NULL, &keys[i]}};
    }
    return (accy_problem){
        sizeof *problem,
        problem->operation,
        keys,
        problem->key_count,
        telling_flags_of(problem),
        problem->value_bytes,
        .index_type = problem->index_type ? unsigned_type(accy_type_size(problem->index_type)) : ACCY_NONE,
        .layout = problem->layout,
        .count_type = problem->count_type ? ACCY_U64 : ACCY_NONE,
        .result_type = problem->result_type,
        .function = {has_comparator(problem) ? first_fields_rise : NULL, keys}};
}

/* A sum, since the order in which a structure adds its kernels says nothing. */
static accy_status hash_kernels(accy_registry *registry, uint32_t arch, uint64_t *sum, accy_error *error) {
    *sum = 0;
    for (accy_artifact *artifact = registry->artifacts; artifact; artifact = artifact->next) {
        char *text = NULL;
        TRY(artifact_build(artifact, error));
        TRY(accy_kernel_ptx(artifact->kernel, arch, &text, error));
        *sum += hash_text(HASH_START, text);
        accy_text_free(text);
    }
    return ACCY_OK;
}

/* The device's name starts with its architecture, as in "sm_90". */
static accy_status hash_structure(const accy_problem *problem, const struct record *record,
                                  uint64_t *fingerprint, accy_error *error) {
    accy_key keys[ACCY_MAX_KEYS];
    accy_problem plain = plainest(problem, keys);
    accy_registry *registry = NULL;
    uint32_t arch = (uint32_t)strtoul(record->device + strlen("sm_"), NULL, 10);
    TRY(registry_create(NULL, &registry, error));
    registry->policy = policy_for(arch);
    plain.structure = record->structure;
    accy_pipeline *p = NULL;
    accy_status status = accy_pipeline_for_problem(registry, &plain, &p, error);
    status = status ? status : hash_kernels(registry, arch < 70 ? ORACLE_ARCH : arch, fingerprint, error);
    accy_registry_destroy(registry);
    return status;
}

accy_status stamp_record(struct stamps *known, const accy_problem *problem, struct record *record,
                         accy_error *error) {
    record->version = FINGERPRINT_VERSION;
    for (const struct record *other = known->of; other < known->of + min_u64(known->count, COUNT(known->of));
         other++) {
        if (same_text(other->structure, record->structure) && same_text(other->problem, record->problem) &&
            same_text(other->device, record->device)) {
            record->fingerprint = other->fingerprint;
            return ACCY_OK;
        }
    }
    TRY(hash_structure(problem, record, &record->fingerprint, error));
    known->of[known->count++ % COUNT(known->of)] = *record;
    return ACCY_OK;
}

accy_status check_current(struct stamps *known, const accy_problem *problem, const struct record *record,
                          accy_error *error) {
    struct record now = *record;
    accy_status status =
        record->version == FINGERPRINT_VERSION ? stamp_record(known, problem, &now, NULL) : ACCY_ERR_NO_MATCH;
    if (status == ACCY_ERR_MEMORY)
        return out_of_memory(error);
    return status || now.fingerprint != record->fingerprint ? ACCY_ERR_NO_MATCH : ACCY_OK;
}
