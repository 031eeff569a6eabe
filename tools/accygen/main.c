#include "accygen.h"

#include <stdlib.h>

enum format { PTX, IR, JSON, C_HEADER, DOT };

static uint32_t format = PTX;
static const char *arch = "sm_75", *output, *prefix;
static bool list;

static const struct cli_option output_options[] = {
    {"--list", NULL, "show every family, or the one named, with its options and limits", .given = &list},
    {"--emit", "ptx|ir|json|c|dot", "default ptx; json and c also say how to launch it, and dot draws it",
     .choice = &format},
    {"--arch", "sm_N",
     "the GPU to shape the kernels for, from sm_70 on; default sm_75, which runs on all later ones",
     .text = &arch},
    {"--name", "NAME", "starts the identifiers of a C header; default: the family's name", .text = &prefix},
    {"-o, --output", "FILE", "default: standard output", .text = &output},
    {0},
};

static accy_status read_arch(const struct ptx_target **target, accy_error *error) {
    uint64_t number = 0;
    if (!cli_number(arch + (strncmp(arch, "sm_", 3) ? 0 : 3), &number) || number > UINT32_MAX)
        return usage_error(error, "--arch takes a target such as sm_90, not '%s'", arch);
    TRY(ptx_target_for((uint32_t)number, 0, target, error));
    if ((*target)->arch != number)
        cli_note("writing for sm_%u, the nearest known target below %s", (*target)->arch, arch);
    return ACCY_OK;
}

static accy_status write_ir(struct text *out, const struct bundle *bundle, accy_error *error) {
    for (uint32_t i = 0; i < bundle->artifact_count; i++) {
        char *text = NULL;
        TRY(accy_kernel_ir(bundle->artifacts[i]->kernel, &text, error));
        text_printf(out, "%s%s", i ? "\n" : "", text);
        accy_text_free(text);
    }
    return ACCY_OK;
}

static accy_status make_bundle(accy_registry *registry, struct bundle *bundle, accy_error *error) {
    static struct selection selection;
    if (prefix && !is_safe_name(prefix, ""))
        return usage_error(error, "--name takes a C identifier, not '%s'", prefix);
    if (prefix && format == C_HEADER && same_text(prefix, "accygen"))
        return usage_error(error, "--name cannot be accygen, which starts the names that all headers share");
    if (is_one_run() && (format == C_HEADER || format == DOT))
        return usage_error(error,
                           "--n lists one run, so it takes --emit json, ptx or ir: did you mean --max-n?");
    TRY(read_arch(&bundle->target, error));
    bundle->policy = registry->policy = policy_for(bundle->target->arch);
    TRY(select_subject(registry, &selection, error));
    bundle->name = prefix ? prefix : selection.name;
    TRY(bundle_start(bundle, error));
    TRY(add_selection(bundle, &selection, error));
    if (!bundle->artifact_count)
        return usage_error(error, "that shape launches no kernel");
    return bundle_finish(bundle, error);
}

static accy_status write_bundle(struct text *out, const struct bundle *bundle, accy_error *error) {
    switch (format) {
    case PTX: text_put(out, bundle->ptx); break;
    case IR: TRY(write_ir(out, bundle, error)); break;
    case JSON: write_json(out, bundle); break;
    case C_HEADER: write_header(out, bundle); break;
    default: write_dot(out, bundle);
    }
    return out->failed ? out_of_memory(error) : ACCY_OK;
}

static accy_status generate(FILE *out, accy_registry *registry, accy_error *error) {
    struct bundle bundle = {.registry = registry};
    struct text text = {0};
    accy_status status = make_bundle(registry, &bundle, error);
    /* All that the library could refuse came from the command line. */
    if (status == ACCY_ERR_ARGUMENT || status == ACCY_ERR_LIMIT)
        status = error->status = CLI_USAGE;
    status = status ? status : write_bundle(&text, &bundle, error);
    if (!status)
        fputs(text.data, out);
    free(text.data);
    bundle_free(&bundle);
    return status;
}

static accy_status run(char **operands, accy_error *error) {
    (void)operands;
    accy_registry *registry = NULL;
    FILE *out = NULL;
    TRY(output_open(output, &out, error));
    if (list)
        return write_list(out, selected_name(), error);
    TRY(accy_registry_create(NULL, &registry, error));
    accy_status status = generate(out, registry, error);
    accy_registry_destroy(registry);
    return status;
}

static const struct cli_command command = {
    .summary = "Write accy's kernels as PTX, with all that another runtime needs to launch them",
    .details =
        "It needs no GPU. A structure is a whole operation, such as a sort of any size, with every kernel "
        "that it may launch; the options from --type on describe its problem. An operation's name stands "
        "for the structure that accy picks by itself.",
    .options = {selection_options, shape_options, output_options, problem_options},
    .examples = "accygen --list\n"
                "accygen --family radix_digit --threads 256\n"
                "accygen --family top_k_block --threads 64 --k 8 --emit ir\n"
                "accygen --family onesweep --type f32 --values 4 --arch sm_90 --emit c -o onesweep.h\n"
                "accygen --family sort --type u32 --max-n 500000 --emit c -o sort.h\n"
                "accygen --family sort --type u32 --n 500000 --emit json\n"
                "accygen --family topk --layout rows --descending --indices --emit json\n"
                "accygen --family radix_digit --one-pass --emit dot",
    .run = run,
};

int main(int argc, char **argv) {
    static const struct cli_command *const commands[] = {&command, NULL};
    const struct cli_program program = {"accygen", command.summary, NULL, commands};
    return cli_main(&program, argc, argv);
}
