/* From a name and options to a kernel, one radix pass or a whole structure. */
#include "accygen.h"
#include "families/plain/plain.h"

#include <inttypes.h>

enum choice_kind { THREADS, ITEMS, K, EXTENT, CHOICES };

/* The numbers that shape an instance. A structure takes those that it has as options. */
static struct choice {
    const char *name;
    uint32_t flag; /* that a family needs in order to take it, if any */
    uint64_t value;
    bool given;
} choices[CHOICES] = {{"threads"}, {"items", ACCY_TAKES_ITEMS}, {"k", ACCY_TAKES_K}, {"extent"}};

static const char *family_name, *kernel_name, *axis;
static bool one_pass, inclusive;

#define CHOICE(kind) .number = &choices[kind].value, .given = &choices[kind].given
const struct cli_option selection_options[] = {
    {"--family", "NAME", "a kernel, a radix pipeline, a structure (NAME,option=N,...) or an operation",
     .text = &family_name},
    {"--kernel", "NAME", "one kernel, even where a structure has the same name", .text = &kernel_name},
    {"--one-pass", NULL, "a radix pipeline's single pass, not the whole sort", .given = &one_pass},
    {"--threads", "N", "in a block; for the plain families 256 by default, or the fewest that cover --extent",
     CHOICE(THREADS)},
    {"--items", "N", "elements for each thread", CHOICE(ITEMS)},
    {"-k, --k", "K", "results of a top-k kernel; with --n or --max-n, the k of the shape", CHOICE(K)},
    {"--extent", "N", "elements that the instance must cover; default: as many as it can", CHOICE(EXTENT)},
    {"--axis", "NAME", "names the extent in the shape profile; default e", .text = &axis},
    {"--inclusive", NULL, "a plain scan kernel counts each element in its own total", .given = &inclusive},
    {0},
};

const char *selected_name(void) {
    return kernel_name ? kernel_name : family_name;
}

static accy_status does_not_take(const char *name, const char *option, accy_error *error) {
    return usage_error(error, "%s does not take --%s: see accygen --list --family %s", name, option, name);
}

/* Overrides the instance with the choices that were given. */
static accy_status apply_choices(const char *name, uint32_t takes, accy_instance *instance,
                                 accy_error *error) {
    for (const struct choice *choice = choices; choice < choices + CHOICES; choice++) {
        if (choice->given && (choice->flag & ~takes))
            return does_not_take(name, choice->name, error);
        if (choice->given && !choice->value)
            return usage_error(error, "--%s must be at least 1", choice->name);
        if (choice < &choices[EXTENT] && choice->value > UINT32_MAX)
            return usage_error(error, "--%s %" PRIu64 " is too many", choice->name, choice->value);
    }
    if (inclusive && !(takes & ACCY_TAKES_INCLUSIVE))
        return does_not_take(name, "inclusive", error);
    instance->threads = choices[THREADS].given ? (uint32_t)choices[THREADS].value : instance->threads;
    instance->items = choices[ITEMS].given ? (uint32_t)choices[ITEMS].value : instance->items;
    instance->k = choices[K].given ? (uint32_t)choices[K].value : instance->k;
    instance->inclusive |= inclusive;
    instance->extent = choices[EXTENT].value;
    instance->axis = axis;
    return ACCY_OK;
}

/* For a family that takes no problem. */
static accy_status check_plain_wishes(const char *name, const accy_family *family,
                                      const struct wishes *wishes, accy_error *error) {
    accy_type type = wishes->draft.keys->type, own = family->type ? family->type : ACCY_U32;
    bool exclusive = wishes->draft.problem.flags & ACCY_EXCLUSIVE;
    if (wishes->first_option)
        return does_not_take(name, wishes->first_option + 2, error);
    if (exclusive && !(family->flags & ACCY_TAKES_INCLUSIVE))
        return does_not_take(name, "exclusive", error);
    if (exclusive && inclusive)
        return usage_error(error, "give either --inclusive or --exclusive");
    if (type && type != own && !(family->flags & ACCY_TAKES_TYPE))
        return usage_error(error, "%s takes only %s, not %s", name, accy_type_name(own),
                           accy_type_name(type));
    return ACCY_OK;
}

/* The first instance of the family that the structure makes for the problem, or NULL. */
static const accy_instance *instance_in(accy_registry *registry, const accy_family *family,
                                        const struct structure *structure, struct draft *draft) {
    const accy_artifact *known = registry->artifacts;
    const accy_instance *found = NULL;
    accy_pipeline *p = NULL;
    draft->problem.structure = structure->name;
    if (accy_pipeline_for_problem(registry, problem_of(draft), &p, NULL))
        return NULL;
    for (const accy_artifact *artifact = registry->artifacts; artifact != known; artifact = artifact->next)
        if (same_text(artifact->member.family.name, family->name))
            found = &artifact->member.instance;
    return found;
}

/* Only its structure knows a tuned kernel's instance. Without options that describe the problem,
 * the plainest one that needs the kernel stands in. */
static const accy_instance *instance_in_use(accy_registry *registry, const accy_family *family,
                                            const struct wishes *wishes) {
    for (uint32_t feature = 0; feature == 0 || !wishes->first_option; feature++) {
        const struct structure *structure = NULL;
        for (uint32_t i = 0; (structure = structure_at(i)); i++) {
            struct draft draft = wishes->draft;
            complete_draft(&draft, structure->operation);
            if (!vary_draft(&draft, feature))
                return NULL;
            if ((wishes->has_operation && wishes->draft.problem.operation != structure->operation) ||
                (wishes->draft.keys->type && wishes->draft.keys->type != draft.keys->type))
                continue;
            const accy_instance *found = instance_in(registry, family, structure, &draft);
            if (found)
                return found;
        }
    }
    return NULL;
}

static accy_status choose_instance(accy_registry *registry, const accy_family *family,
                                   const struct wishes *wishes, accy_instance *instance, accy_error *error) {
    if (!(family->flags & ACCY_TAKES_PROBLEM)) {
        TRY(check_plain_wishes(family->name, family, wishes, error));
        if ((family->flags & ACCY_TAKES_K) && !choices[K].given)
            return usage_error(error, "%s needs --k", family->name);
        return apply_choices(family->name, family->flags, instance, error);
    }
    for (const struct choice *choice = choices; choice < choices + CHOICES; choice++)
        if (choice->given)
            return usage_error(error,
                               "%s does not take --%s, since its structure chooses its shape: give the "
                               "structure an option instead",
                               family->name, choice->name);
    if (inclusive || axis)
        return does_not_take(family->name, axis ? "axis" : "inclusive", error);
    const accy_instance *used = instance_in_use(registry, family, wishes);
    if (!used)
        return usage_error(error, "no structure launches %s for this problem", family->name);
    *instance = *used;
    return ACCY_OK;
}

static accy_status select_kernel(accy_registry *registry, struct selection *selection,
                                 const accy_family *family, const struct wishes *wishes, accy_error *error) {
    accy_instance instance = {sizeof instance, .type = wishes->draft.keys->type};
    TRY(choose_instance(registry, family, wishes, &instance, error));
    return accy_registry_add(registry, family, &instance, &selection->kernel, error);
}

static accy_status select_pass(accy_registry *registry, struct selection *selection,
                               const struct wishes *wishes, accy_error *error) {
    const struct radix_pass *pass = radix_pass_find(selected_name());
    accy_instance instance = {sizeof instance};
    if (!pass)
        return usage_error(error,
                           "--one-pass needs the family radix_split, radix_digit or radix_digit_pairs");
    TRY(check_plain_wishes(pass->name, pass->scatter, wishes, error));
    TRY(apply_choices(pass->name, 0, &instance, error));
    return accy_pipeline_for_radix_pass(registry, pass->name, &instance, &selection->pipeline, error);
}

/* A plain structure gets its threads as its kernels would. */
static accy_status choose_plain_threads(const accy_family *kernels, const char *options, accy_error *error) {
    accy_family family = *kernels;
    accy_instance instance = {sizeof instance};
    struct arena arena = {0};
    struct member member;
    family.name = family_name;
    if (*options)
        return ACCY_OK;
    TRY(apply_choices(family.name, 0, &instance, error));
    accy_status status = member_resolve(&family, &instance, &arena, &member, error);
    arena_free(&arena);
    TRY(status);
    choices[THREADS].value = member.instance.threads;
    choices[THREADS].given = true;
    choices[EXTENT].given = false;
    return ACCY_OK;
}

static accy_status select_structure(accy_registry *registry, struct selection *selection,
                                    const struct structure *structure, const char *options,
                                    struct draft *draft, accy_error *error) {
    const struct radix_pass *pass = radix_pass_find(structure->name);
    char text[512];
    if (pass || structure == &bitonic_block_structure)
        TRY(choose_plain_threads(pass ? pass->scatter : &bitonic_block_family, options, error));
    if (inclusive || axis)
        return does_not_take(structure->name, axis ? "axis" : "inclusive", error);
    size_t used = (size_t)snprintf(text, sizeof text, "%s%s", structure->name, options);
    for (const struct choice *choice = choices; choice < choices + CHOICES && used < sizeof text; choice++) {
        if (choice->given && !find_option(structure->options, choice->name, strlen(choice->name)))
            return does_not_take(structure->name, choice->name, error);
        if (choice->given)
            used += (size_t)snprintf(text + used, sizeof text - used, ",%s=%" PRIu64, choice->name,
                                     choice->value);
    }
    if (used >= sizeof text)
        return usage_error(error, "the options of %s are too long", structure->name);
    struct draft named = *draft;
    complete_draft(&named, structure->operation);
    named.problem.structure = text;
    return accy_pipeline_for_problem(registry, problem_of(&named), &selection->pipeline, error);
}

/* An operation's name stands for its "auto", and a pass's for the sort that repeats it. */
static const struct structure *find_structure(const char *name, struct wishes *wishes) {
    accy_problem *problem = &wishes->draft.problem;
    const struct radix_pass *pass = radix_pass_find(name);
    const struct structure *structure = NULL;
    if (!wishes->has_operation && find_operation(name, &problem->operation)) {
        wishes->has_operation = true;
        name = "auto";
    }
    if (pass && pass->pairs && !problem->value_bytes)
        problem->value_bytes = sizeof(int32_t);
    for (uint32_t i = 0; (structure = structure_at(i)); i++)
        if (same_text(structure->name, pass ? pass->structure : name) &&
            (!wishes->has_operation || structure->operation == problem->operation))
            break;
    return structure;
}

accy_status select_subject(accy_registry *registry, struct selection *selection, accy_error *error) {
    struct wishes wishes;
    if (!family_name == !kernel_name)
        return usage_error(error, "give %s--family or --kernel; --list shows the names",
                           family_name ? "either " : "");
    TRY(read_wishes(&wishes, error));
    if (has_shape() && choices[K].given) {
        set_shape_k(choices[K].value);
        choices[K].given = false;
    }
    const char *options = selected_name() + strcspn(selected_name(), ",");
    (void)snprintf(selection->name, sizeof selection->name, "%.*s", (int)(options - selected_name()),
                   selected_name());
    if (one_pass)
        return select_pass(registry, selection, &wishes, error);
    const struct structure *structure = kernel_name ? NULL : find_structure(selection->name, &wishes);
    if (structure)
        return select_structure(registry, selection, structure, options, &wishes.draft, error);
    const accy_family *family = NULL;
    for (uint32_t i = 0; (family = family_at(i)) && !same_text(family->name, selection->name);)
        i++;
    if (family && *options)
        return usage_error(error, "%s is a kernel, and only a structure has options after a comma",
                           family->name);
    if (family && has_shape())
        return usage_error(error, "%s is a lone kernel, and takes no --n or --max-n", family->name);
    if (family)
        return select_kernel(registry, selection, family, &wishes, error);
    wishes.has_operation = false;
    if (!find_structure(selection->name, &wishes))
        return unknown_family(selection->name, error);
    return kernel_name ? usage_error(error, "%s is not a kernel: use --family", selection->name)
                       : usage_error(error, "that --operation has no structure %s", selection->name);
}
