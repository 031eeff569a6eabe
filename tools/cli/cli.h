/* What `accy` and `accygen` share: commands and their options, help, messages, output files and devices. */
#ifndef ACCY_CLI_H
#define ACCY_CLI_H

#include "base/base.h"

#include <stdio.h>
#include <sys/stat.h>

/* ---- options.c ---- */

enum { CLI_MAX_REPEATS = 16, CLI_MAX_GROUPS = 12 };

struct cli_list {
    const char *of[CLI_MAX_REPEATS];
    uint32_t count;
};

/* A table of these ends with {0}. */
struct cli_option {
    const char *names; /* "--type", "-k" or "-o, --output" */
    const char *value; /* what help calls its value; NULL for a flag */
    const char *help;
    /* Where the value goes: set one. An option that is not given leaves it as it is. */
    const char **text;
    uint64_t *number;
    accy_type *type;       /* up to f64, or with `any_type` any that a key may have */
    uint32_t *choice;      /* its position in `value`, which reads "sum|min|max" */
    struct cli_list *list; /* for an option that may be repeated */
    bool *given;           /* a flag's only result; optional for the others */
    bool any_type;
};

struct cli_command {
    const char *name;
    const char *operands; /* as help shows them: "IN [IN2 ...]" */
    uint32_t least_operands, most_operands;
    const char *summary; /* one line, without a full stop */
    const char *details; /* optional: sentences, which help wraps */
    const struct cli_option *options[CLI_MAX_GROUPS];
    const char *examples; /* one command to a line */
    /* The operands end with NULL. A failure's message is printed, and decides the exit status. */
    accy_status (*run)(char **operands, accy_error *error);
};

struct cli_program {
    const char *name;
    const char *summary;
    const char *details;
    /* Ends with NULL. A single command without a name takes the whole command line. */
    const struct cli_command *const *commands;
};

/* Gives the exit status: 0 done, 1 failed, 2 wrong usage. Adds --help, --version and --man. */
int cli_main(const struct cli_program *program, int argc, char **argv);

/* The status of a mistake in the command line. */
enum { CLI_USAGE = 0x100 };
#define usage_error(error, ...) fail(error, CLI_USAGE, __VA_ARGS__)

/* Reads a whole number in decimal, or a power such as 2^20 or 10^6. */
bool cli_number(const char *text, uint64_t *number);
/* Reads a type's name as the value of the option `name`. */
accy_status cli_type(const char *name, const char *value, bool any, accy_type *type, accy_error *error);

/* ---- suggest.c ---- */

/* Finds the name nearest to a mistyped one: set `typed`, and offer every valid name. */
struct suggestion {
    const char *typed;
    char nearest[64];
    size_t distance;
};
void suggestion_offer(struct suggestion *suggestion, const char *name, size_t length);
/* A usage error: "there is no family 'x'; did you mean 'y'?". */
accy_status unknown_name(const struct suggestion *suggestion, const char *what, accy_error *error);

/* ---- help.c ---- */

/* Without a command, the program's overview. */
void print_help(const struct cli_program *program, const struct cli_command *command);
void print_man_page(const struct cli_program *program);

/* ---- messages.c ---- */

void set_program_name(const char *name);
/* Gives `shown`: the text with each byte that a terminal might act on as \xNN, cut short to fit. */
const char *cli_escape(const char *text, size_t size, char *shown, size_t capacity);
/* A line on standard error, after the program's name. It is escaped, as progress is. */
void cli_note(const char *format, ...) PRINTF(1);
/* Rewrites one line on standard error, if that is a terminal. Clear it before printing results. */
void cli_progress(const char *format, ...) PRINTF(1);
void cli_progress_clear(void);
/* The line then ends in the share done and the time left: of one run, as a context's `progress`, or of the
 * command's steps, which overrule that once there are several. */
void cli_run_progress(void *user, double share, double seconds_left);
void cli_steps_done(uint64_t done, uint64_t total);

/* ---- output.c ---- */

enum { CLI_MAX_OUTPUTS = 4 };

/* Opens an output; NULL and "-" are standard output. A regular file is written under a temporary name, and
 * cli_main puts all outputs in place once the command has succeeded and every one is written in full. So a
 * command neither closes the stream nor checks its writes. Two outputs may not share a file. */
accy_status output_open(const char *path, FILE **stream, accy_error *error);
/* What writing to an open output does to what a file holds. */
enum output_effect { KEEPS, REPLACES, OVERWRITES };
enum output_effect output_effect_on(FILE *stream, const struct stat *file);
static inline bool same_file(const struct stat *x, const struct stat *y) {
    return x->st_dev == y->st_dev && x->st_ino == y->st_ino;
}
static inline bool has_changed(const struct stat *old, const struct stat *now) {
    return S_ISREG(old->st_mode) &&
           (old->st_size != now->st_size || old->st_mtim.tv_sec != now->st_mtim.tv_sec ||
            old->st_mtim.tv_nsec != now->st_mtim.tv_nsec);
}
/* Commits or discards the outputs, by the command's status, and gives the final status. */
accy_status outputs_finish(accy_status status, accy_error *error);

/* ---- context.c ---- */

/* --device and the options that go with it. */
extern const struct cli_option device_options[];
/* The table that they name, or the default one, which need not exist. NULL for none. */
const char *cli_tuning_path(void);
/* As the `tuning_path` of `options`, it opens the device without that table. */
extern const char cli_no_tuning[];
/* Opens the device that they name, or else that of `options`, which may be NULL. It says so if it fell back
 * on the oracle. */
accy_status cli_open_context(const accy_context_options *options, accy_context **context, accy_error *error);

#endif
