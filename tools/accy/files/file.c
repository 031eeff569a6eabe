/* From a path to its bytes and its format. */
#include "accy/files/files.h"

#include <errno.h>
#include <fcntl.h>
#include <strings.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* What came through a pipe is kept, since several columns may be taken from it. */
struct pipe {
    dev_t device;
    ino_t inode;
    struct text text;
};
static struct pipe pipes[2 * ACCY_MAX_KEYS];
static size_t pipe_count;

static accy_status system_error(accy_error *error) {
    return fail(error, ACCY_ERR_FILE, "%s", strerror(errno));
}

static accy_status read_stream(int descriptor, const struct stat *status, struct bytes *bytes,
                               accy_error *error) {
    struct pipe *pipe = pipes;
    while (pipe < pipes + pipe_count && (pipe->device != status->st_dev || pipe->inode != status->st_ino))
        pipe++;
    if (pipe == pipes + COUNT(pipes))
        return fail(error, ACCY_ERR_LIMIT, "a command reads at most %zu pipes", COUNT(pipes));
    if (pipe == pipes + pipe_count) {
        char block[1 << 16];
        ssize_t length = 0;
        pipes[pipe_count++] = (struct pipe){status->st_dev, status->st_ino};
        while (!pipe->text.failed && (length = read(descriptor, block, sizeof block)) > 0)
            text_append(&pipe->text, block, (size_t)length);
        if (length < 0)
            return system_error(error);
    }
    *bytes = (struct bytes){pipe->text.length ? pipe->text.data : "", pipe->text.length};
    return pipe->text.failed ? out_of_memory(error) : ACCY_OK;
}

static bool has_ending(const char *path, const char *ending) {
    return path && strlen(path) >= strlen(ending) &&
           !strcasecmp(path + strlen(path) - strlen(ending), ending);
}

/* A file is mapped, so that a bad header is refused before the rest is read. */
static accy_status read_descriptor(int descriptor, const struct read_options *options, struct arena *arena,
                                   struct ndarray *array, accy_error *error) {
    struct stat status;
    if (fstat(descriptor, &status))
        return system_error(error);
    void *mapped = S_ISREG(status.st_mode) && descriptor != STDIN_FILENO
                       ? mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0)
                       : MAP_FAILED;
    struct bytes bytes = {mapped, (size_t)status.st_size};
    if (mapped == MAP_FAILED)
        TRY(read_stream(descriptor, &status, &bytes, error));
    bool npy = is_npy(bytes) || has_ending(options->name, ".npy");
    accy_status result = (npy ? read_npy : read_text)(bytes, options, arena, array, error);
    if (mapped != MAP_FAILED)
        (void)munmap(mapped, bytes.size);
    return result;
}

accy_status read_file(const char *path, struct read_options options, struct arena *arena,
                      struct ndarray *array, accy_error *error) {
    bool standard = same_text(path, "-");
    options.name = standard ? "standard input" : path;
    if (!standard)
        cli_progress("reading %s", path);
    int descriptor = standard ? STDIN_FILENO : open(path, O_RDONLY);
    accy_status status =
        descriptor < 0 ? system_error(error) : read_descriptor(descriptor, &options, arena, array, error);
    if (!standard && descriptor >= 0)
        (void)close(descriptor);
    return status ? fail(error, status, "%s: %s", options.name, error->message) : ACCY_OK;
}

void write_file(FILE *stream, const char *path, const struct ndarray *array, const uint64_t *lengths) {
    if (has_ending(path, ".npy"))
        write_npy(stream, array);
    else
        write_text(stream, array,
                   has_ending(path, ".csv")   ? ','
                   : has_ending(path, ".tsv") ? '\t'
                                              : ' ',
                   lengths);
}
