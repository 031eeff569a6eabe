#include "families/blocks/ports.h"
#include "families/families.h"

#include <stdio.h>
#include <stdlib.h>

static const struct catalogue *const catalogues[] = {&plain_catalogue, &sort_catalogue, &rows_catalogue,
                                                     &keys_catalogue,  &topk_catalogue, &scan_catalogue};

const accy_family *family_at(uint32_t index) {
    for (size_t i = 0; i < COUNT(catalogues); i++)
        for (const accy_family *const *family = catalogues[i]->families; *family; family++)
            if (index-- == 0)
                return *family;
    return NULL;
}

const accy_family *accy_family_find(const char *name) {
    const accy_family *family = NULL;
    for (uint32_t i = 0; name && (family = family_at(i)) && !same_text(family->name, name);)
        i++;
    return family;
}

const struct structure *structure_at(uint32_t index) {
    for (size_t i = 0; i < COUNT(catalogues); i++)
        for (const struct structure *const *structure = catalogues[i]->structures; *structure; structure++)
            if (index-- == 0)
                return *structure;
    return NULL;
}

static bool has_word(const char *words, const char *word, size_t length) {
    for (const char *at = words; at && *at; at += strspn(at, " ")) {
        size_t size = strcspn(at, " ");
        if (size == length && !strncmp(at, word, length))
            return true;
        at += size;
    }
    return false;
}

static accy_status check_options(const struct structure *structure, const char *text, accy_error *error) {
    for (const char *at = text; (at = strchr(at, ','));) {
        size_t name = strcspn(++at, "=,"), digits = at[name] == '=' ? strspn(at + name + 1, "0123456789") : 0;
        if (!has_word(structure->options, at, name))
            return fail(error, ACCY_ERR_ARGUMENT, "structure %s has no option \"%.*s\" (it has: %s)",
                        structure->name, (int)name, at, structure->options ? structure->options : "none");
        if (!digits || digits > 18 || !strchr(",", at[name + 1 + digits]))
            return fail(error, ACCY_ERR_ARGUMENT, "option %.*s of structure %s needs a number", (int)name, at,
                        structure->name);
    }
    return ACCY_OK;
}

accy_status structure_for(const accy_problem *problem, const struct structure **structure,
                          accy_error *error) {
    const char *text = problem->structure ? problem->structure : "auto";
    size_t length = strcspn(text, ",");
    const struct structure *found = NULL;
    for (uint32_t i = 0; (found = structure_at(i)); i++)
        if (found->operation == problem->operation && has_word(found->name, text, length))
            break;
    if (!found)
        return fail(error, ACCY_ERR_ARGUMENT, "%s has no structure \"%.*s\"",
                    operation_name(problem->operation), (int)length, text);
    const char *limit = found->refuses ? found->refuses(problem) : NULL;
    if (limit)
        return fail(error, ACCY_ERR_LIMIT, "structure %s takes %s", found->name, limit);
    *structure = found;
    return check_options(found, text, error);
}

uint64_t structure_option(const accy_problem *problem, const char *name, uint64_t fallback) {
    for (const char *at = problem->structure; at && (at = strchr(at, ','));) {
        size_t length = strcspn(++at, "=");
        if (has_word(name, at, length))
            return strtoull(at + length + 1, NULL, 10);
    }
    return fallback;
}

const accy_problem *derive_problem(accy_pipeline *p, const accy_problem *derived) {
    static const accy_key key = {sizeof key,    ACCY_U32,    .has_bits = 1,
                                 .end_bit = 32, .fields = 1, .function_type = ACCY_U32};
    static const accy_problem stand_in = {sizeof stand_in, ACCY_SORT, &key, 1};
    const accy_problem *resolved = NULL;
    if (pipeline_failed(p) || problem_resolve(derived, &p->registry->arena, &resolved, &p->error))
        return &stand_in;
    return resolved;
}

void call_structure(accy_pipeline *p, const accy_problem *problem, const char *structure,
                    const char *arguments, ...) {
    accy_problem named = *problem;
    named.structure = structure;
    problem = derive_problem(p, &named);
    const struct structure *found = NULL;
    if (pipeline_failed(p) || structure_for(problem, &found, &p->error) || !found)
        return;
    accy_pipeline *callee = problem_pipeline(p->registry, problem, found->name, found->version);
    if (!pipeline_failed(callee))
        found->describe(callee, problem);

    char text[MAX_PIPELINE_TEXT + 1];
    va_list args;
    va_start(args, arguments);
    (void)vsnprintf(text, sizeof text, arguments, args);
    va_end(args);
    accy_pipeline_call(p, callee, "%s", text);
}
