/* Output files that are replaced all together, or not at all. */
#include "cli/cli.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static struct output {
    const char *name; /* as the user wrote it */
    FILE *stream;
    char path[PATH_MAX];      /* absolute, and not a symbolic link */
    char temporary[PATH_MAX]; /* empty if the stream is written directly */
    char backup[PATH_MAX];    /* a second link to the old file, while the outputs are put in place */
    bool existed;
} outputs[CLI_MAX_OUTPUTS];
static volatile sig_atomic_t output_count;

static const int fatal_signals[] = {SIGHUP, SIGINT, SIGPIPE, SIGQUIT, SIGTERM};

static void remove_temporaries(void) {
    for (int i = 0; i < output_count; i++)
        if (*outputs[i].temporary)
            (void)unlink(outputs[i].temporary);
}

static void die_cleanly(int number) {
    remove_temporaries();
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

/* Names the file `name` in the folder of `path`. The result may be `path` itself. */
static bool beside(const char *path, const char *name, char *result) {
    const char *slash = strrchr(path, '/');
    size_t folder = slash && *name != '/' ? (size_t)(slash + 1 - path) : 0, size = strlen(name) + 1;
    if (folder + size > PATH_MAX) {
        errno = ENAMETOOLONG;
        return false;
    }
    memmove(result, path, folder);
    memcpy(result + folder, name, size);
    return true;
}

/* Unlike realpath, this allows for a file that does not exist yet, even at the end of a link. */
static bool resolve(const char *name, char *resolved) {
    char path[PATH_MAX], part[PATH_MAX];
    if (!beside("", name, path))
        return false;
    for (ssize_t length = 0; (length = readlink(path, part, sizeof part - 1)) > 0;) {
        part[length] = '\0';
        if (!beside(path, part, path))
            return false;
    }
    if (!beside(path, ".", part) || !realpath(part, resolved) || strlen(resolved) + 2 > PATH_MAX)
        return false;
    memcpy(resolved + strlen(resolved), "/", 2);
    const char *slash = strrchr(path, '/');
    return beside(resolved, slash ? slash + 1 : path, resolved);
}

static accy_status open_temporary(struct output *output, const struct stat *old, accy_error *error) {
    char temporary[PATH_MAX];
    if ((old && access(output->name, W_OK)) || !resolve(output->name, output->path) ||
        !beside(output->path, ".accy-XXXXXX", temporary))
        return cannot_write(output->name, error);
    for (const struct output *other = outputs; other < output; other++)
        if (same_text(other->path, output->path))
            return usage_error(error, "two outputs would both go to %s", output->name);
    on_fatal_signals(die_cleanly);
    int descriptor = mkstemp(temporary);
    if (descriptor < 0)
        return cannot_write(output->name, error);
    memcpy(output->temporary, temporary, sizeof temporary);
    output->existed = old;
    mode_t mask = umask(0);
    umask(mask);
    /* Not every user may give a file away, and not every file system has modes. */
    if (old && fchown(descriptor, old->st_uid, old->st_gid))
        errno = 0;
    (void)fchmod(descriptor, old ? old->st_mode & 0777 : 0666 & ~mask);
    output->stream = fdopen(descriptor, "w");
    if (!output->stream)
        (void)close(descriptor);
    return ACCY_OK;
}

/* Such a name may lead to a regular file, but means the descriptor that the shell opened on it. */
static bool names_descriptor(const char *path) {
    return same_text(path, "/dev/stderr") || !strncmp(path, "/dev/fd/", 8) ||
           !strncmp(path, "/proc/self/fd/", 14);
}

accy_status output_open(const char *path, FILE **stream, accy_error *error) {
    *stream = stdout;
    if (!path || same_text(path, "-") || same_text(path, "/dev/stdout"))
        return ACCY_OK;
    if (!*path)
        return usage_error(error, "the name of an output is empty");
    if (output_count == CLI_MAX_OUTPUTS)
        return fail(error, ACCY_ERR_LIMIT, "a command has at most %d outputs", CLI_MAX_OUTPUTS);
    struct output *output = &outputs[output_count++];
    struct stat old;
    output->name = path;
    bool exists = !stat(path, &old);
    if (exists && (!S_ISREG(old.st_mode) || names_descriptor(path)))
        output->stream = fopen(path, "a");
    else if (exists || errno == ENOENT)
        TRY(open_temporary(output, exists ? &old : NULL, error));
    *stream = output->stream;
    return *stream ? ACCY_OK : cannot_write(path, error);
}

static bool flush(FILE *stream) {
    return !fflush(stream) && !ferror(stream);
}

static accy_status close_output(const struct output *output, accy_status status, accy_error *error) {
    if (!output->stream)
        return status;
    if (!status &&
        (!flush(output->stream) || (*output->temporary && fsync(fileno(output->stream)) && errno != EINVAL)))
        status = cannot_write(output->name, error);
    return fclose(output->stream) && !status ? cannot_write(output->name, error) : status;
}

static bool keep_backup(struct output *output) {
    char backup[PATH_MAX];
    if (snprintf(backup, sizeof backup, "%s~", output->temporary) >= PATH_MAX ||
        (link(output->path, backup) && rename(output->path, backup)))
        return false;
    memcpy(output->backup, backup, sizeof backup);
    return true;
}

/* Puts the outputs from `first` on in place. If a later one fails, this one is taken back. */
static accy_status replace_from(int first, accy_error *error) {
    if (first == output_count)
        return ACCY_OK;
    struct output *output = &outputs[first];
    if (!*output->temporary)
        return replace_from(first + 1, error);
    if (output->existed && first + 1 < output_count && !keep_backup(output))
        return cannot_write(output->name, error);
    bool replaced = !rename(output->temporary, output->path);
    accy_status status = replaced ? replace_from(first + 1, error) : cannot_write(output->name, error);
    if (status && replaced && !output->existed)
        (void)unlink(output->path);
    if (status && *output->backup && rename(output->backup, output->path))
        cli_note("the old %s is now %s", output->name, output->backup);
    else if (*output->backup)
        (void)unlink(output->backup);
    return status;
}

accy_status outputs_finish(accy_status status, accy_error *error) {
    if (!flush(stdout) && !status)
        status = cannot_write("standard output", error);
    for (int i = 0; i < output_count; i++)
        status = close_output(&outputs[i], status, error);
    /* From here on, dying would give a failing exit status for files that were replaced. */
    on_fatal_signals(SIG_IGN);
    status = status ? status : replace_from(0, error);
    if (status)
        remove_temporaries();
    return status;
}
