/* Notes and progress, on standard error. */
#include "cli/cli.h"

#include <unistd.h>

static const char *program_name = "accy";
static bool progress_shown;

void set_program_name(const char *name) {
    program_name = name;
}

void cli_note(const char *format, ...) {
    va_list args;
    cli_progress_clear();
    va_start(args, format);
    (void)fprintf(stderr, "%s: ", program_name);
    (void)vfprintf(stderr, format, args);
    (void)fputc('\n', stderr);
    va_end(args);
}

void cli_progress(const char *format, ...) {
    char line[80]; /* A line that wrapped could not be rewritten. */
    va_list args;
    if (!isatty(STDERR_FILENO))
        return;
    va_start(args, format);
    (void)vsnprintf(line, sizeof line, format, args);
    va_end(args);
    (void)fprintf(stderr, "\r%s\033[K", line);
    progress_shown = true;
}

void cli_progress_clear(void) {
    if (progress_shown)
        (void)fputs("\r\033[K", stderr);
    progress_shown = false;
}
