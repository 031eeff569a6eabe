/* --list: every kernel, radix pipeline and structure, with its options and limits. */
#include "accygen.h"
#include "families/plain/plain.h"

#include <inttypes.h>

enum { MAX_LIMITS = 32 };

struct listing {
    FILE *out;
    const char *wanted; /* NULL for all */
    char heading[64];   /* waits for its first entry */
    uint32_t entries;
};

static bool begin_entry(struct listing *l, const char *name, const char *summary) {
    if (l->wanted && !same_text(l->wanted, name))
        return false;
    if (*l->heading)
        fprintf(l->out, "%s%s:\n", l->entries ? "\n" : "", l->heading);
    *l->heading = '\0';
    l->entries++;
    fprintf(l->out, "  %-31s %s\n", name, summary ? summary : "");
    return true;
}

static void list_options(FILE *out, const accy_family *family) {
    uint32_t takes = family->flags;
    fprintf(out, "      options: --threads%s%s%s%s", takes & ACCY_TAKES_ITEMS ? " --items" : "",
            takes & ACCY_TAKES_K ? " --k" : "", family->extent ? " --extent" : "",
            takes & ACCY_TAKES_INCLUSIVE ? " --inclusive" : "");
    if (takes & ACCY_TAKES_TYPE)
        fprintf(out, " --type (default %s)", accy_type_name(family->type ? family->type : ACCY_U32));
    fputs("\n", out);
}

static void list_limits(FILE *out, const accy_family *family) {
    uint32_t takes = family->flags;
    fprintf(out, "      limits:  threads %s to 1024",
            takes & ACCY_POWER_OF_TWO ? "a power of two from 32" : "a multiple of 32 up");
    if (family->extent && family->max_blocks && !(takes & ACCY_ANY_GRID)) {
        fprintf(out, "; %s <= %s <= ", takes & ACCY_TAKES_K ? "1 <= k" : "1", family->extent);
        if (family->max_blocks > 1)
            fprintf(out, "%u * ", family->max_blocks);
        fputs(takes & ACCY_TAKES_ITEMS ? "threads * items" : "threads", out);
    }
    for (const accy_bound *bound = family->bounds; bound && bound->scalar; bound++) {
        fprintf(out, "; %s %" PRIu64 " to %" PRIu64, bound->scalar, bound->least, bound->greatest);
        if (bound->step > 1)
            fprintf(out, " by %" PRIu64, bound->step);
    }
    fputs("\n", out);
}

static void list_family(struct listing *l, const char *name, const char *summary, const accy_family *family) {
    if (!begin_entry(l, name, summary))
        return;
    if (family->flags & ACCY_TAKES_PROBLEM) {
        fputs("      options: a problem's; its structure chooses the rest\n", l->out);
        return;
    }
    list_options(l->out, family);
    list_limits(l->out, family);
}

static const char *refusal(const struct structure *structure, struct draft *draft) {
    struct arena arena = {0};
    const accy_problem *problem = NULL;
    const char *limit =
        problem_resolve(problem_of(draft), &arena, &problem, NULL) ? NULL : structure->refuses(problem);
    arena_free(&arena);
    return limit;
}

/* A structure states its limits by refusing, so it is offered each feature in turn. */
static void list_refusals(FILE *out, const struct structure *structure) {
    const char *seen[MAX_LIMITS];
    for (uint32_t feature = 0, count = 0; count < MAX_LIMITS; feature++) {
        struct draft draft = {0};
        complete_draft(&draft, structure->operation);
        if (!vary_draft(&draft, feature))
            return;
        const char *limit = refusal(structure, &draft);
        for (uint32_t i = 0; limit && i < count; i++)
            limit = same_text(seen[i], limit) ? NULL : limit;
        if (!limit)
            continue;
        fprintf(out, "      %-8s %s\n", count ? "" : "takes:", limit);
        seen[count++] = limit;
    }
}

static void list_structure_option(FILE *out, enum option option) {
    const struct option_info *info = &option_info[option];
    fprintf(out, "      option:  %s, %s, default ", info->name, option_range(option).text);
    if (info->standard == CHOSEN)
        fprintf(out, "by the GPU and problem: %s\n", info->meaning);
    else
        fprintf(out, "%" PRIu64 ": %s\n", info->standard, info->meaning);
}

static void list_structures(struct listing *l, accy_operation operation) {
    const struct structure *structure = NULL;
    (void)snprintf(l->heading, sizeof l->heading, "Structures of %s", operation_at(operation)->word);
    for (uint32_t i = 0; (structure = structure_at(i)); i++) {
        if (structure->operation != operation || !begin_entry(l, structure->name, structure->summary))
            continue;
        EACH_OPTION (option, structure->options) {
            list_structure_option(l->out, *option);
        }
        if (structure->refuses)
            list_refusals(l->out, structure);
    }
}

accy_status write_list(FILE *out, const char *name, accy_error *error) {
    struct listing l = {out, name, "Kernels"};
    const accy_family *family = NULL;
    const struct radix_pass *pass = NULL;
    accy_operation only = 0;
    if (name && find_operation(name, &only)) {
        l.wanted = NULL;
        list_structures(&l, only);
        return ACCY_OK;
    }
    for (uint32_t i = 0; (family = family_at(i)); i++)
        list_family(&l, family->name, family->summary, family);
    (void)snprintf(l.heading, sizeof l.heading, "Radix pipelines");
    for (uint32_t i = 0; (pass = radix_pass_at(i)); i++)
        list_family(&l, pass->name, pass->summary, pass->count);
    for (accy_operation operation = ACCY_SORT; operation_at(operation); operation++)
        list_structures(&l, operation);
    return l.entries || !name ? ACCY_OK : unknown_family(name, error);
}

static void offer(struct suggestion *suggestion, const char *name) {
    suggestion_offer(suggestion, name, strlen(name));
}

accy_status unknown_family(const char *name, accy_error *error) {
    struct suggestion suggestion = {name};
    for (uint32_t i = 0; structure_at(i); i++) {
        offer(&suggestion, structure_at(i)->name);
        offer(&suggestion, operation_at(structure_at(i)->operation)->word);
    }
    for (uint32_t i = 0; radix_pass_at(i); i++)
        offer(&suggestion, radix_pass_at(i)->name);
    for (uint32_t i = 0; family_at(i); i++)
        offer(&suggestion, family_at(i)->name);
    return unknown_name(&suggestion, "family", error);
}
