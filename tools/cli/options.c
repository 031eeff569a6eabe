/* From a command line to a command's options and operands, and from its status to the exit status. */
#define _GNU_SOURCE
#include "cli/cli.h"
#include "ir/ir.h"

#include <fcntl.h>
#include <getopt.h>
#include <stdlib.h>
#include <unistd.h>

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

accy_status cli_type(const char *name, const char *value, bool any, accy_type *type, accy_error *error) {
    char names[16 * TYPE_COUNT] = "";
    for (accy_type each = ACCY_U8; each < (any ? TYPE_COUNT : ACCY_F64 + 1); each++)
        if (type_named(accy_type_name(each)))
            (void)snprintf(names + strlen(names), sizeof names - strlen(names), "|%s", accy_type_name(each));
    TRY(store_choice(name, names + 1, value, type, error));
    *type = type_named(value);
    return ACCY_OK;
}

static accy_status store(const struct cli_option *option, const char *name, const char *value,
                         accy_error *error) {
    if (option->given)
        *option->given = true;
    if (option->text)
        *option->text = value;
    if (option->number && !cli_number(value, option->number))
        return usage_error(error, "%s takes a whole number below 2^64, not '%s'", name, value);
    if (option->type)
        return cli_type(name, value, option->any_type, option->type, error);
    if (option->choice)
        return store_choice(name, option->value, value, option->choice, error);
    if (option->list && option->list->count == CLI_MAX_REPEATS)
        return usage_error(error, "%s can be given at most %d times", name, CLI_MAX_REPEATS);
    if (option->list)
        option->list->of[option->list->count++] = value;
    return ACCY_OK;
}

static bool help, version, man;
static const struct cli_option common_options[] = {
    {"-h, --help", .given = &help}, {"--version", .given = &version}, {"--man", .given = &man}, {0}};

/* A command's options, as getopt_long takes them. It gives a long name as FIRST_LONG plus its position. */
enum { OPERAND = 1, FIRST_LONG = 256, MAX_OPTIONS = 128 };
struct grammar {
    char letters[2 * MAX_OPTIONS + sizeof "-:"];
    struct option longs[MAX_OPTIONS + 1];
    uint32_t long_count;
    const struct cli_option *option_of[FIRST_LONG + MAX_OPTIONS];
};

static void add_options(struct grammar *grammar, const struct cli_option *option) {
    for (; option->names && grammar->long_count < MAX_OPTIONS; option++) {
        const char *name = strstr(option->names, "--");
        if (name != option->names) {
            grammar->option_of[(int)option->names[1]] = option;
            char *end = grammar->letters + strlen(grammar->letters);
            end[0] = option->names[1], end[1] = option->value ? ':' : '\0';
        }
        if (name) {
            int code = FIRST_LONG + (int)grammar->long_count;
            grammar->option_of[code] = option;
            grammar->longs[grammar->long_count++] =
                (struct option){name + 2, option->value ? required_argument : no_argument, NULL, code};
        }
    }
}

/* `code` is what getopt_long made of the word. It would take an abbreviation, which a new option can break.
 */
static accy_status read_option(const struct grammar *grammar, int code, const char *word, accy_error *error) {
    bool is_long = word[1] == '-', refused = code == '?' || code == ':';
    const struct cli_option *option = grammar->option_of[refused ? (is_long ? optopt : optopt & 0xff) : code];
    char name[64];
    (void)snprintf(name, sizeof name, "%.*s", (int)strcspn(word, "="), word);
    struct suggestion suggestion = {name};
    if (!option || (is_long && find_in(option->names, ", ", &suggestion) < 0)) {
        for (size_t i = 0; i < COUNT(grammar->option_of); i++)
            if (grammar->option_of[i])
                (void)find_in(grammar->option_of[i]->names, ", ", &suggestion);
        return unknown_name(&suggestion, "option", error);
    }
    if (!is_long)
        (void)snprintf(name, sizeof name, "%.2s", option->names);
    if (refused)
        return option->value ? usage_error(error, "%s needs a value: %s", name, option->value)
                             : usage_error(error, "%s takes no value", name);
    return store(option, name, optarg == word + 2 && *optarg == '=' ? optarg + 1 : optarg, error);
}

/* Gathers the operands at the front of `words`, whose first is passed over. `command` may be NULL. */
static accy_status read_words(const struct cli_command *command, int count, char **words, uint32_t *operands,
                              accy_error *error) {
    struct grammar grammar = {"-:"};
    add_options(&grammar, common_options);
    for (size_t group = 0; command && group < CLI_MAX_GROUPS && command->options[group]; group++)
        add_options(&grammar, command->options[group]);
    for (int code, at = 1; (code = getopt_long(count, words, grammar.letters, grammar.longs, NULL)) != -1;
         at = optind) {
        if (code == OPERAND)
            words[(*operands)++] = optarg;
        else
            TRY(read_option(&grammar, code, words[at], error));
    }
    while (optind < count)
        words[(*operands)++] = words[optind++];
    words[*operands] = NULL;
    return ACCY_OK;
}

static accy_status run_command(const struct cli_command *command, char **operands, uint32_t count,
                               accy_error *error) {
    if (count < command->least_operands)
        return usage_error(error, "an operand is missing: %s", command->operands);
    if (count > command->most_operands)
        return usage_error(error, "'%s' is one operand too many", operands[command->most_operands]);
    return command->run(operands, error);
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

static accy_status dispatch(const struct cli_program *program, int argc, char **argv,
                            const struct cli_command **command, accy_error *error) {
    int passed = 0;
    uint32_t operands = 0;
    if (!program->commands[0]->name) {
        *command = program->commands[0];
    } else {
        if (argc > 1 && same_text(argv[1], "help"))
            help = true, passed++;
        if (passed + 1 < argc && *argv[passed + 1] != '-')
            TRY(find_command(program, argv[++passed], command, error));
    }
    accy_status status = read_words(*command, argc - passed, argv + passed, &operands, error);
    if (help)
        print_help(program, *command);
    else if (version)
        printf("%s %s\n", program->name, accy_version());
    else if (man)
        print_man_page(program);
    else if (*command)
        return status ? status : run_command(*command, argv + passed, operands, error);
    else
        return usage_error(error, "%s%sa command must come first", status ? error->message : "",
                           status ? "; " : "");
    return ACCY_OK;
}

/* The next file to be opened would take a closed stream's number, and get its messages. These stand-ins can
 * be neither read nor written. */
static void fill_closed_streams(void) {
    int descriptor = 0;
    while ((descriptor = open("/", O_PATH)) >= 0 && descriptor <= STDERR_FILENO) {
    }
    (void)close(descriptor);
}

int cli_main(const struct cli_program *program, int argc, char **argv) {
    const struct cli_command *command = NULL;
    accy_error error = {0};
    set_program_name(program->name);
    fill_closed_streams();
    accy_status status = outputs_finish(dispatch(program, argc, argv, &command, &error), &error);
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
