/* Output files that are replaced all together, or not at all. */
#include "base/replace.h"
#include "cli/cli.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

static struct output {
    const char *name; /* as the user wrote it */
    FILE *direct;     /* NULL for a file that is replaced */
    struct replacement file;
    char backup[PATH_MAX]; /* a second link to the old file, while the outputs are put in place */
    bool existed;
    struct stat old;
} outputs[CLI_MAX_OUTPUTS];
static volatile sig_atomic_t output_count;

static const int fatal_signals[] = {SIGHUP, SIGINT, SIGPIPE, SIGQUIT, SIGTERM};

static void die_cleanly(int number) {
    for (int i = 0; i < output_count; i++)
        if (*outputs[i].file.temporary)
            (void)unlink(outputs[i].file.temporary);
    (void)signal(number, SIG_DFL);
    (void)raise(number);
}

static void on_fatal_signals(void (*handler)(int)) {
    for (size_t i = 0; i < COUNT(fatal_signals); i++)
        if (signal(fatal_signals[i], handler) == SIG_IGN)
            (void)signal(fatal_signals[i], SIG_IGN);
    /* A write past the limit on file size then fails like one to a full disk. */
    (void)signal(SIGXFSZ, SIG_IGN);
}

static accy_status cannot_write(const char *name, accy_error *error) {
    return fail(error, ACCY_ERR_FILE, "cannot write %s: %s", name, strerror(errno ? errno : EIO));
}

/* Such a name may lead to a regular file, but means the descriptor that the shell opened on it. */
static bool names_descriptor(const char *path) {
    return same_text(path, "/dev/stderr") || !strncmp(path, "/dev/fd/", 8) ||
           !strncmp(path, "/proc/self/fd/", 14);
}

static FILE *stream_of(const struct output *output) {
    return output->direct ? output->direct : output->file.stream;
}

/* A terminal or /dev/null keeps nothing, so it may be named twice. */
static bool share_file(const struct output *x, const struct output *y) {
    if (x->existed && y->existed)
        return same_file(&x->old, &y->old) && (!S_ISCHR(x->old.st_mode) || x->direct == y->direct);
    return same_text(x->file.path, y->file.path);
}

accy_status output_open(const char *path, FILE **stream, accy_error *error) {
    bool standard = !path || same_text(path, "-") || same_text(path, "/dev/stdout");
    if (!standard && !*path)
        return usage_error(error, "the name of an output is empty");
    if (output_count == CLI_MAX_OUTPUTS)
        return fail(error, ACCY_ERR_LIMIT, "a command has at most %d outputs", CLI_MAX_OUTPUTS);
    struct output *output = &outputs[output_count++];
    output->name = standard ? "standard output" : path;
    output->existed = !(standard ? fstat(STDOUT_FILENO, &output->old) : stat(path, &output->old));
    on_fatal_signals(die_cleanly);
    if (standard)
        output->direct = stdout;
    else if (output->existed && (!S_ISREG(output->old.st_mode) || names_descriptor(path)))
        output->direct = fopen(path, "a");
    else
        (void)replacement_open(&output->file, path);
    if (!(*stream = stream_of(output)))
        return cannot_write(output->name, error);
    for (const struct output *other = outputs; other < output; other++)
        if (share_file(other, output))
            return usage_error(error, "two outputs would both go to %s; name another file for one",
                               output->name);
    return ACCY_OK;
}

enum output_effect output_effect_on(FILE *stream, const struct stat *file) {
    for (const struct output *output = outputs; output < outputs + output_count; output++)
        if (stream_of(output) == stream && output->existed && S_ISREG(file->st_mode) &&
            same_file(&output->old, file))
            return !output->direct                             ? REPLACES
                   : fcntl(fileno(stream), F_GETFL) & O_APPEND ? KEEPS
                                                               : OVERWRITES;
    return KEEPS;
}

static bool flush(FILE *stream) {
    return !fflush(stream) && !ferror(stream);
}

static bool keep_backup(struct output *output) {
    char backup[PATH_MAX];
    if (snprintf(backup, sizeof backup, "%s~", output->file.temporary) >= PATH_MAX ||
        (link(output->file.path, backup) && rename(output->file.path, backup)))
        return false;
    memcpy(output->backup, backup, sizeof backup);
    return true;
}

/* Puts the outputs from `first` on in place. If a later one fails, this one is taken back. */
static accy_status replace_from(int first, accy_error *error) {
    if (first == output_count)
        return ACCY_OK;
    struct output *output = &outputs[first];
    if (output->direct)
        return replace_from(first + 1, error);
    if (output->existed && first + 1 < output_count && !keep_backup(output))
        return cannot_write(output->name, error);
    bool replaced = replacement_commit(&output->file);
    accy_status status = replaced ? replace_from(first + 1, error) : cannot_write(output->name, error);
    if (status && replaced && !output->existed)
        (void)unlink(output->file.path);
    if (status && *output->backup && rename(output->backup, output->file.path))
        cli_note("the old %s is now %s", output->name, output->backup);
    else if (*output->backup)
        (void)unlink(output->backup);
    return status;
}

static bool close_output(struct output *output) {
    if (!output->direct)
        return replacement_close(&output->file);
    return flush(output->direct) && (output->direct == stdout || !fclose(output->direct));
}

accy_status outputs_finish(accy_status status, accy_error *error) {
    if (!flush(stdout) && !status)
        status = cannot_write("standard output", error);
    for (int i = 0; i < output_count && !status; i++)
        status = close_output(&outputs[i]) ? ACCY_OK : cannot_write(outputs[i].name, error);
    /* From here on, dying would give a failing exit status for files that were replaced. */
    on_fatal_signals(SIG_IGN);
    status = status ? status : replace_from(0, error);
    for (int i = 0; i < output_count; i++)
        replacement_discard(&outputs[i].file);
    return status;
}
