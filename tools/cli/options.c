/* From a command line to a command's options and operands, and from its status to the exit status. */
#include "cli/cli.h"

#include <stdlib.h>

static const char *read_digits(const char *text, uint64_t *number) {
    const char *first = text;
    for (*number = 0; *text >= '0' && *text <= '9'; text++)
        if (__builtin_mul_overflow(*number, 10, number) ||
            __builtin_add_overflow(*number, *text - '0', number))
            return NULL;
    return text > first ? text : NULL;
}

bool cli_number(const char *text, uint64_t *number) {
    uint64_t base = 0, exponent = 1;
    text = read_digits(text, &base);
    if (text && *text == '^')
        text = read_digits(text + 1, &exponent);
    if (!text || *text || exponent > 64)
        return false;
    for (*number = 1; exponent; exponent--)
        if (__builtin_mul_overflow(*number, base, number))
            return false;
    return true;
}

/* The position of the typed name in a list of names, or -1. */
static int find_in(const char *list, const char *separators, struct suggestion *name) {
    for (int position = 0; *list; position++) {
        size_t length = strcspn(list, separators);
        if (length == strlen(name->typed) && !strncmp(list, name->typed, length))
            return position;
        suggestion_offer(name, list, length);
        list += length + strspn(list + length, separators);
    }
    return -1;
}

static accy_status store_choice(const char *name, const char *choices, const char *value, uint32_t *choice,
                                accy_error *error) {
    struct suggestion suggestion = {value};
    int position = find_in(choices, "|", &suggestion);
    if (position >= 0) {
        *choice = (uint32_t)position;
        return ACCY_OK;
    }
    if (*suggestion.nearest)
        return usage_error(error, "%s takes %s, not '%s'; did you mean '%s'?", name, choices, value,
                           suggestion.nearest);
    return usage_error(error, "%s takes %s, not '%s'", name, choices, value);
}

accy_status cli_type(const char *name, const char *value, accy_type *type, accy_error *error) {
    char names[80] = "";
    for (accy_type each = ACCY_U8; each <= ACCY_F64; each++)
        (void)snprintf(names + strlen(names), sizeof names - strlen(names), "|%s", accy_type_name(each));
    TRY(store_choice(name, names + 1, value, type, error));
    *type += ACCY_U8;
    return ACCY_OK;
}

static accy_status store(const struct cli_option *option, const char *name, const char *value,
                         accy_error *error) {
    if (option->text)
        *option->text = value;
    if (option->number && !cli_number(value, option->number))
        return usage_error(error, "%s takes a whole number below 2^64, not '%s'", name, value);
    if (option->type)
        return cli_type(name, value, option->type, error);
    if (option->choice)
        return store_choice(name, option->value, value, option->choice, error);
    if (option->list && option->list->count == CLI_MAX_REPEATS)
        return usage_error(error, "%s can be given at most %d times", name, CLI_MAX_REPEATS);
    if (option->list)
        option->list->of[option->list->count++] = value;
    return ACCY_OK;
}

static const struct cli_option *find_option(const struct cli_command *command, struct suggestion *name) {
    for (size_t group = 0; group < CLI_MAX_GROUPS && command->options[group]; group++)
        for (const struct cli_option *option = command->options[group]; option->names; option++)
            if (find_in(option->names, ", ", name) >= 0)
                return option;
    return NULL;
}

#define COMMON_NAMES "--help --version"

/* Reads the option at **words, as `--name value`, `--name=value`, `-n value` or `-nvalue`. */
static accy_status read_option(const struct cli_command *command, char ***words, accy_error *error) {
    const char *word = **words;
    char name[64];
    bool is_long = word[1] == '-';
    size_t length = is_long ? strcspn(word, "=") : 2;
    const char *value = word[length] ? word + length + (word[length] == '=') : NULL;
    (void)snprintf(name, sizeof name, "%.*s", (int)length, word);
    const struct cli_option *option = find_option(command, &(struct suggestion){name});
    if (!option || (!is_long && value && !option->value)) {
        struct suggestion suggestion = {is_long ? name : word};
        (void)find_option(command, &suggestion);
        (void)find_in(COMMON_NAMES, " ", &suggestion);
        return unknown_name(&suggestion, "option", error);
    }
    if (option->given)
        *option->given = true;
    if (!option->value)
        return value ? usage_error(error, "%s takes no value", name) : ACCY_OK;
    if (!value && !(*words)[1])
        return usage_error(error, "%s needs a value: %s", name, option->value);
    return store(option, name, value ? value : *++*words, error);
}

/* Gathers the operands at the front of `words`. */
static accy_status read_words(const struct cli_command *command, char **words, accy_error *error) {
    uint32_t count = 0;
    bool options_ended = false;
    for (char **word = words; *word; word++) {
        if (options_ended || **word != '-' || same_text(*word, "-"))
            words[count++] = *word;
        else if (same_text(*word, "--"))
            options_ended = true;
        else
            TRY(read_option(command, &word, error));
    }
    words[count] = NULL;
    if (count < command->least_operands)
        return usage_error(error, "an operand is missing: %s", command->operands);
    if (count > command->most_operands)
        return usage_error(error, "'%s' is one operand too many", words[command->most_operands]);
    return ACCY_OK;
}

static bool has_word(char **words, const char *wanted) {
    for (; *words && !same_text(*words, "--"); words++)
        if (same_text(*words, wanted))
            return true;
    return false;
}

static accy_status find_command(const struct cli_program *program, const char *name,
                                const struct cli_command **command, accy_error *error) {
    struct suggestion suggestion = {name};
    for (const struct cli_command *const *each = program->commands; *each; each++)
        if (find_in((*each)->name, "", &suggestion) >= 0) {
            *command = *each;
            return ACCY_OK;
        }
    return unknown_name(&suggestion, "command", error);
}

static accy_status dispatch(const struct cli_program *program, char **words,
                            const struct cli_command **command, accy_error *error) {
    bool help = has_word(words, "--help") || has_word(words, "-h");
    if (!program->commands[0]->name) {
        *command = program->commands[0];
    } else {
        if (*words && same_text(*words, "help"))
            help = true, words++;
        if (*words && **words != '-')
            TRY(find_command(program, *words++, command, error));
    }
    if (help) {
        print_help(program, *command);
    } else if (has_word(words, "--version")) {
        printf("%s %s\n", program->name, accy_version());
    } else if (has_word(words, "--man")) {
        print_man_page(program);
    } else if (*command) {
        TRY(read_words(*command, words, error));
        return (*command)->run(words, error);
    } else {
        struct suggestion suggestion = {*words};
        if (*words && find_in(COMMON_NAMES, " ", &suggestion) < 0 && *suggestion.nearest)
            return unknown_name(&suggestion, "option", error);
        return usage_error(error, "a command must come first");
    }
    return ACCY_OK;
}

int cli_main(const struct cli_program *program, int argc, char **argv) {
    const struct cli_command *command = NULL;
    accy_error error = {0};
    set_program_name(program->name);
    accy_status status = outputs_finish(dispatch(program, argv + (argc > 0), &command, &error), &error);
    cli_progress_clear();
    if (status)
        cli_note("%s", error.message);
    if (status != CLI_USAGE)
        return status ? EXIT_FAILURE : EXIT_SUCCESS;
    bool named = command && command->name;
    (void)fprintf(stderr, "Try '%s%s%s --help'.\n", program->name, named ? " " : "",
                  named ? command->name : "");
    return 2;
}
