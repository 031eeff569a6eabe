/* Notes and progress, on standard error. */
#include "cli/cli.h"

#include <unistd.h>

static const char *program_name = "accy";
static bool progress_shown;

void set_program_name(const char *name) {
    program_name = name;
}

/* Controls, and what reorders, breaks or hides text. */
static const struct {
    uint32_t first, last;
} unseen[] = {{0, 0x1f},        {0x7f, 0x9f},     {0x61c, 0x61c},   {0x200b, 0x200b}, {0x200e, 0x200f},
              {0x2028, 0x202e}, {0x2060, 0x206f}, {0xd800, 0xdfff}, {0xfeff, 0xfeff}, {0x110000, UINT32_MAX}};

/* The bytes of the first character, or 0 unless it is UTF-8 that a terminal only shows. */
static size_t plain_length(const unsigned char *text, size_t size) {
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    size_t length = *text < 0x80 ? 1 : (size_t)__builtin_clz(~((unsigned)*text << 24));
    if (length > min_u64(size, 4) || (*text & 0xc0) == 0x80)
        return 0;
    uint32_t code = *text & 0xffU >> length;
    for (size_t i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (text[i] & 0x3f);
    }
    for (size_t i = 0; i < COUNT(unseen); i++)
        if (code >= unseen[i].first && code <= unseen[i].last)
            return 0;
    return code < least[length] ? 0 : length;
}

const char *cli_escape(const char *text, size_t size, char *shown, size_t capacity) {
    char *out = shown;
    while (size && out + sizeof "\\x00..." <= shown + capacity) {
        size_t length = plain_length((const unsigned char *)text, size);
        if (length)
            out = (char *)memcpy(out, text, length) + length;
        else
            out += snprintf(out, sizeof "\\x00", "\\x%02x", (unsigned char)*text);
        text += max_u64(length, 1), size -= max_u64(length, 1);
    }
    (void)stpcpy(out, size ? "..." : "");
    return shown;
}

void cli_note(const char *format, ...) {
    char text[2 * sizeof(accy_error)], shown[4 * sizeof text];
    va_list args;
    va_start(args, format);
    (void)vsnprintf(text, sizeof text, format, args);
    va_end(args);
    cli_progress_clear();
    (void)fprintf(stderr, "%s: %s\n", program_name, cli_escape(text, strlen(text), shown, sizeof shown));
}

static struct {
    char label[56]; /* A line that wrapped could not be rewritten. */
    double share, seconds_left;
    double drawn_at, steps_began;
    bool has_steps;
} progress;

static void draw_progress(void) {
    if (!isatty(STDERR_FILENO))
        return;
    unsigned long seconds = (unsigned long)(progress.seconds_left + 0.5);
    (void)fprintf(stderr, "\r%s", progress.label);
    if (progress.share > 0)
        (void)fprintf(stderr, ": %u%%, %lu:%02lu left", (unsigned)(100 * progress.share), seconds / 60,
                      seconds % 60);
    (void)fputs("\033[K", stderr);
    progress_shown = true;
}

void cli_progress(const char *format, ...) {
    char text[128];
    va_list args;
    va_start(args, format);
    (void)vsnprintf(text, sizeof text, format, args);
    va_end(args);
    cli_escape(text, strlen(text), progress.label, sizeof progress.label);
    progress.share = progress.has_steps ? progress.share : 0;
    draw_progress();
}

void cli_run_progress(void *user, double share, double seconds_left) {
    (void)user;
    if (progress.has_steps || !progress_shown || (wall_seconds() < progress.drawn_at + 0.1 && share < 1))
        return;
    progress.share = share;
    progress.seconds_left = seconds_left;
    progress.drawn_at = wall_seconds();
    draw_progress();
}

void cli_steps_done(uint64_t done, uint64_t total) {
    progress.steps_began = done ? progress.steps_began : wall_seconds();
    progress.has_steps = total > 1;
    progress.share = (double)done / (double)total;
    progress.seconds_left =
        done ? (wall_seconds() - progress.steps_began) * (double)(total - done) / (double)done : 0;
}

void cli_progress_clear(void) {
    if (progress_shown)
        (void)fputs("\r\033[K", stderr);
    progress_shown = false;
}
