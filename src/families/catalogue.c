#include "families/families.h"

#include <stdio.h>

static const struct catalogue *const catalogues[] = {&plain_catalogue,    &sort_catalogue,  &topk_catalogue,
                                                     &scan_catalogue,     &merge_catalogue, &gather_catalogue,
                                                     &long_keys_catalogue};

const accy_family *family_at(uint32_t index) {
    for (size_t i = 0; i < COUNT(catalogues); i++)
        for (const accy_family *const *family = catalogues[i]->families; *family; family++)
            if (index-- == 0)
                return *family;
    return NULL;
}

const accy_family *accy_family_find(const char *name) {
    const accy_family *const *family = plain_catalogue.families;
    while (*family && !(name && same_text((*family)->name, name)))
        family++;
    return *family;
}

const struct structure *structure_at(uint32_t index) {
    for (size_t i = 0; i < COUNT(catalogues); i++)
        for (const struct structure *const *structure = catalogues[i]->structures; *structure; structure++)
            if (index-- == 0)
                return *structure;
    return NULL;
}

static const char *refusal(const struct structure *structure, const accy_problem *problem) {
    if (has_comparator(problem) && !structure->compares)
        return "no comparator";
    return structure->refuses ? structure->refuses(problem) : NULL;
}

accy_status structure_for(const accy_problem *problem, const struct structure **structure,
                          accy_error *error) {
    const char *text = problem->structure ? problem->structure : "auto";
    size_t length = strcspn(text, ",");
    const struct structure *found = NULL;
    for (uint32_t i = 0; (found = structure_at(i)); i++)
        if (found->operation == problem->operation && !strncmp(found->name, text, length) &&
            !found->name[length])
            break;
    if (!found)
        return fail(error, ACCY_ERR_ARGUMENT, "%s has no structure \"%.*s\"", operation_of(problem)->name,
                    (int)length, text);
    const char *limit = refusal(found, problem);
    if (limit)
        return fail(error, ACCY_ERR_LIMIT, "structure %s takes %s", found->name, limit);
    *structure = found;
    return check_structure_options(found->options, text, error);
}

bool tuning_candidate(const accy_problem *problem, uint32_t index, struct candidate *candidate) {
    const struct structure *structure = NULL;
    for (uint32_t i = 0; (structure = structure_at(i)); i++) {
        if (structure->operation != problem->operation || structure->untuned || refusal(structure, problem))
            continue;
        /* The default is what the candidates are held against. */
        for (uint32_t tries = same_text(structure->name, "auto");; tries++) {
            (void)snprintf(candidate->text, sizeof candidate->text, "%s", structure->name);
            if (!append_tries(candidate, structure->options, tries))
                break;
            if (index-- == 0)
                return true;
        }
    }
    return false;
}
