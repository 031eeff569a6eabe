/* --help and the man page, both from the tables of commands and options. */
#include "cli/cli.h"

enum { WIDTH = 100, HELP_COLUMN = 28 };

static const char exit_statuses[] =
    "0 done, 1 failed, 2 wrong usage. After a failure, no file has been replaced.";

static const struct cli_option common_options[] = {
    {"-h, --help", NULL, "show this help"},
    {"--version", NULL, "show the version"},
    {0},
};

/* Continues a line that has reached `indent`, and ends the last one. */
static void print_wrapped(const char *text, int indent) {
    for (int column = indent; *text;) {
        int length = (int)strcspn(text, " \n");
        if (column > indent && column + 1 + length > WIDTH)
            column = printf("\n%*s", indent, "") - 1;
        column += printf("%s%.*s", column > indent ? " " : "", length, text);
        text += length;
        if (*text == '\n')
            column = printf("\n\n%*s", indent, "") - 2;
        text += *text != '\0';
    }
    putchar('\n');
}

static void print_entry(const char *name, const char *value, const char *help) {
    int column = printf("  %s %s", name, value ? value : "");
    if (column >= HELP_COLUMN)
        putchar('\n'), column = 0;
    printf("%*s", HELP_COLUMN - column, "");
    print_wrapped(help, HELP_COLUMN);
}

static void print_options(const struct cli_option *options) {
    for (; options && options->names; options++)
        print_entry(options->names, options->value, options->help);
}

static void print_examples(const char *lines, uint32_t most) {
    for (; lines && *lines && most; most--) {
        size_t length = strcspn(lines, "\n");
        printf("  %.*s\n", (int)length, lines);
        lines += length + (lines[length] != '\0');
    }
}

static void print_usage(const struct cli_program *program, const struct cli_command *command) {
    printf("%s", program->name);
    if (!command || command->name)
        printf(" %s", command ? command->name : "COMMAND");
    if (command && command->operands)
        printf(" %s", command->operands);
    puts(" [OPTIONS]");
}

static void print_paragraphs(const char *text) {
    if (text) {
        putchar('\n');
        print_wrapped(text, 0);
    }
}

static void print_overview(const struct cli_program *program) {
    puts("\nCommands:");
    for (const struct cli_command *const *command = program->commands; *command; command++)
        print_entry((*command)->name, NULL, (*command)->summary);
    puts("\nExamples:");
    for (const struct cli_command *const *command = program->commands; *command; command++)
        print_examples((*command)->examples, 1);
    printf("\n'%s COMMAND --help' lists a command's options, and '%s --version' shows the version.\n",
           program->name, program->name);
}

void print_help(const struct cli_program *program, const struct cli_command *command) {
    bool own = command && command->name;
    printf("Usage: ");
    print_usage(program, command);
    printf("%s.\n", own ? command->summary : program->summary);
    print_paragraphs(own ? NULL : program->details);
    if (!command) {
        print_overview(program);
        return;
    }
    print_paragraphs(command->details);
    puts("\nOptions:");
    for (size_t group = 0; group < CLI_MAX_GROUPS; group++)
        print_options(command->options[group]);
    print_options(common_options);
    if (command->examples)
        puts("\nExamples:");
    print_examples(command->examples, UINT32_MAX);
}

/* Writes `before`, which is roff, then the text and the end of its line. */
static void print_roff(const char *before, const char *text, const char *for_newline) {
    if (!text)
        return;
    printf("%s\\&", before);
    for (; *text; text++) {
        const char *escape = *text == '-' ? "\\-" : *text == '\\' ? "\\e" : *text == '\'' ? "\\(aq" : NULL;
        if (*text == '\n')
            printf("%s", text[1] ? for_newline : "");
        else if (escape)
            printf("%s", escape);
        else
            putchar(*text);
    }
    putchar('\n');
}

static void print_roff_paragraphs(const char *text) {
    print_roff(".PP\n", text, "\n.PP\n\\&");
}

static void print_roff_options(const struct cli_option *options) {
    for (; options && options->names; options++) {
        char term[160];
        (void)snprintf(term, sizeof term, "%s %s", options->names, options->value ? options->value : "");
        print_roff(".TP\n.B ", term, " ");
        print_roff("", options->help, " ");
    }
}

static const struct cli_command *first_to_take(const struct cli_program *program,
                                               const struct cli_option *options) {
    for (const struct cli_command *const *command = program->commands;; command++)
        for (size_t group = 0; group < CLI_MAX_GROUPS; group++)
            if ((*command)->options[group] == options)
                return *command;
}

/* Options that commands share are described under the first, and only named under the others. */
static void print_roff_groups(const struct cli_program *program, const struct cli_command *command) {
    const char *before = ".PP\nIt also takes these, described above:\n";
    for (size_t group = 0; group < CLI_MAX_GROUPS; group++)
        if (first_to_take(program, command->options[group]) == command)
            print_roff_options(command->options[group]);
    for (size_t group = 0; group < CLI_MAX_GROUPS && command->options[group]; group++) {
        if (first_to_take(program, command->options[group]) == command)
            continue;
        for (const struct cli_option *option = command->options[group]; option->names;
             option++, before = "") {
            const char *space = strrchr(option->names, ' ');
            printf("%s", before);
            print_roff(".B ", space ? space + 1 : option->names, " ");
        }
    }
}

static void print_roff_command(const struct cli_program *program, const struct cli_command *command) {
    if (command->name) {
        printf(".SS ");
        print_usage(program, command);
        print_roff("", command->summary, " ");
    }
    print_roff_paragraphs(command->details);
    print_roff_groups(program, command);
    if (command->examples) {
        print_roff(".PP\nExamples:\n.RS\n.nf\n", command->examples, "\n\\&");
        puts(".fi\n.RE");
    }
}

void print_man_page(const struct cli_program *program) {
    const struct cli_command *only = program->commands[0]->name ? NULL : program->commands[0];
    printf(".TH %s 1 \"\" \"accy %s\"\n.nh\n.ad l\n.SH NAME\n%s \\- ", program->name, accy_version(),
           program->name);
    print_roff("", program->summary, " ");
    puts(".SH SYNOPSIS");
    print_usage(program, only);
    print_roff(".SH DESCRIPTION\n", program->details, "\n.PP\n\\&");
    puts(only ? ".SH OPTIONS" : ".SH COMMANDS");
    for (const struct cli_command *const *command = program->commands; *command; command++)
        print_roff_command(program, *command);
    puts(".SH \"COMMON OPTIONS\"");
    print_roff_options(common_options);
    print_roff(".SH \"EXIT STATUS\"\n", exit_statuses, " ");
}
