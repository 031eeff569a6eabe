/* From a path to its bytes and its format. */
#include "accy/files/table.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

/* Read and not mapped: several columns then come from the same bytes, which no other program can change. */
static struct file {
    struct stat status;
    struct text text;
} files[ACCY_MAX_KEYS + 2];
static size_t file_count;

static accy_status load(int descriptor, struct file **loaded, accy_error *error) {
    struct file *file = files;
    struct stat now;
    char block[1 << 16];
    ssize_t length = descriptor < 0 ? -1 : fstat(descriptor, &now);
    while (!length && file < files + file_count && !same_file(&file->status, &now))
        file++;
    if (!length && file == files + file_count) {
        files[file_count++].status = now;
        while (!file->text.failed && (length = read(descriptor, block, sizeof block)) > 0)
            text_append(&file->text, block, (size_t)length);
    }
    if (length < 0 || fstat(descriptor, &now))
        return fail(error, ACCY_ERR_FILE, "%s", strerror(errno));
    *loaded = file;
    if (has_changed(&file->status, &now))
        return fail(error, ACCY_ERR_FILE, "it changed while it was in use");
    return file->text.failed ? out_of_memory(error) : ACCY_OK;
}

static bool has_ending(const char *path, const char *ending) {
    return path && strlen(path) >= strlen(ending) &&
           !strcasecmp(path + strlen(path) - strlen(ending), ending);
}

bool names_npy(const char *path) {
    return has_ending(path, ".npy");
}

static accy_status read_loaded(const struct file *file, file_reader *reader,
                               const struct read_options *options, struct arena *arena, struct ndarray *array,
                               accy_error *error) {
    struct bytes bytes = {file->text.length ? file->text.data : "", file->text.length};
    if (options->whole && is_npy(bytes) && !names_npy(options->name))
        return would_lose(error, "its format");
    reader = reader ? reader : is_npy(bytes) || names_npy(options->name) ? read_npy : read_text;
    return reader(bytes, options, arena, array, error);
}

accy_status read_file(const char *path, file_reader *reader, struct read_options options, struct arena *arena,
                      struct ndarray *array, accy_error *error) {
    bool standard = same_text(path, "-");
    struct file *file = NULL;
    options.name = standard ? "standard input" : path;
    if (!standard)
        cli_progress("reading %s", path);
    int descriptor = standard ? STDIN_FILENO : open(path, O_RDONLY);
    accy_status status = load(descriptor, &file, error);
    if (!standard && descriptor >= 0)
        (void)close(descriptor);
    status = status ? status : read_loaded(file, reader, &options, arena, array, error);
    return status ? fail(error, status, "%s: %s", options.name, error->message) : ACCY_OK;
}

void release_files(void) {
    for (struct file *file = files; file < files + file_count; file++)
        free(file->text.data), file->text = (struct text){0};
}

void write_file(FILE *stream, const char *path, const struct ndarray *array, const struct stretch *lines) {
    if (names_npy(path))
        write_npy(stream, array);
    else
        write_text(stream, array,
                   has_ending(path, ".csv")   ? ','
                   : has_ending(path, ".tsv") ? '\t'
                                              : ' ',
                   lines);
}
