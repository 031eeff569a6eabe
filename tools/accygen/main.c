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

static accy_status write_ir(FILE *out, const struct subject *subject, accy_error *error) {
    for (uint32_t i = 0; i < subject->artifact_count; i++) {
        char *text = NULL;
        TRY(accy_kernel_ir(subject->artifacts[i]->kernel, &text, error));
        fprintf(out, "%s%s", i ? "\n" : "", text);
        accy_text_free(text);
    }
    return ACCY_OK;
}

static accy_status make_subject(struct subject *subject, accy_error *error) {
    if (prefix && !is_safe_name(prefix, ""))
        return usage_error(error, "--name takes a C identifier, not '%s'", prefix);
    TRY(read_arch(&subject->target, error));
    TRY(accy_registry_create(NULL, &subject->registry, error));
    subject->registry->policy = policy_for(subject->target->arch);
    TRY(select_subject(subject, error));
    if (prefix)
        (void)snprintf(subject->name, sizeof subject->name, "%s", prefix);
    return finish_subject(subject, error);
}

static accy_status generate(struct subject *subject, accy_error *error) {
    FILE *out = NULL;
    accy_status status = make_subject(subject, error);
    /* All that the library could refuse came from the command line. */
    if (status == ACCY_ERR_ARGUMENT || status == ACCY_ERR_LIMIT)
        return usage_error(error, "%s", error->message);
    TRY(status);
    TRY(output_open(output, &out, error));
    switch (format) {
    case PTX: fputs(subject->ptx, out); break;
    case IR: return write_ir(out, subject, error);
    case JSON: write_json(out, subject); break;
    case C_HEADER: write_header(out, subject); break;
    default: write_dot(out, subject);
    }
    return ACCY_OK;
}

static accy_status run(char **operands, accy_error *error) {
    (void)operands;
    if (list) {
        FILE *out = NULL;
        TRY(output_open(output, &out, error));
        return write_list(out, selected_name(), error);
    }
    struct subject subject = {0};
    accy_status status = generate(&subject, error);
    free(subject.ptx);
    accy_registry_destroy(subject.registry);
    return status;
}

static const struct cli_command command = {
    .summary = "Write accy's kernels as PTX, with all that another runtime needs to launch them",
    .details =
        "It needs no GPU. A structure is a whole operation, such as a sort of any size, with every kernel "
        "that it may launch; the options from --type on describe its problem. An operation's name stands "
        "for the structure that accy picks by itself.",
    .options = {selection_options, output_options, problem_options},
    .examples = "accygen --list\n"
                "accygen --family radix_digit --threads 256\n"
                "accygen --family top_k_block --threads 64 --k 8 --emit ir\n"
                "accygen --family onesweep --type f32 --values 4 --arch sm_90 --emit c -o onesweep.h\n"
                "accygen --family topk --layout rows --descending --indices --emit json\n"
                "accygen --family radix_digit --one-pass --emit dot",
    .run = run,
};

int main(int argc, char **argv) {
    static const struct cli_command *const commands[] = {&command, NULL};
    const struct cli_program program = {"accygen", command.summary, NULL, commands};
    return cli_main(&program, argc, argv);
}
