/* A table as text: a line with the version, a line for each winner, and "end", which shows that it is whole.
 */
#include "base/replace.h"
#include "engine/tuning.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAGIC "accy tuning "

enum { MAX_FILE_BYTES = 16 << 20 };
enum { DEVICE, PROBLEM, ROWS, K, N, STRUCTURE, VERSION, FINGERPRINT, NANOSECONDS, SAMPLES, FIELDS };
static const char *const field_names[FIELDS] = {
    "device", "problem", "rows", "k", "n", "structure", "version", "fingerprint", "nanoseconds", "samples"};

accy_status tuning_encode(const accy_tuning *tuning, char **string, accy_error *error) {
    struct text text = {0};
    text_printf(&text, MAGIC "%u\n#", TUNING_FILE_VERSION);
    for (int i = 0; i < FIELDS; i++)
        text_printf(&text, " %s%s", field_names[i], i + 1 < FIELDS ? " |" : "\n");
    for (const struct record *r = tuning->winners; r; r = r->next) {
        text_printf(&text, "%s | %s", r->device, r->problem);
        for (int i = 0; i < EXTENTS; i++)
            text_printf(&text, " | %" PRIu64, r->extents[i]);
        text_printf(&text, " | %s | %" PRIu64 " | %016" PRIx64 " | %" PRIu64 " | %" PRIu64 "\n", r->structure,
                    r->version, r->fingerprint, r->nanoseconds, r->samples);
    }
    text_put(&text, "end\n");
    return text_finish(&text, string, error);
}

/* Cuts off the text up to the separator, without the blanks around it. After the last, *rest is NULL. */
static char *cut(char **rest, char separator) {
    char *start = *rest + strspn(*rest, " \t"), *end = strchr(start, separator);
    *rest = end ? end + 1 : NULL;
    end = end ? end : start + strlen(start);
    while (end > start && strchr(" \t\r", end[-1]))
        end--;
    *end = 0;
    return start;
}

static bool read_number(const char *text, int base, uint64_t *number) {
    errno = 0;
    *number = strtoull(text, NULL, base);
    return *text && !errno && !text[strspn(text, base == 16 ? "0123456789abcdef" : "0123456789")];
}

static bool is_printable(const char *text) {
    const char *end = text;
    while (*end >= ' ' && *end <= '~')
        end++;
    return !*end && end > text && end - text <= MAX_FIELD;
}

static bool read_field(struct record *record, int field, const char *text) {
    switch (field) {
    case DEVICE: return is_printable(record->device = text);
    case PROBLEM: return is_printable(record->problem = text);
    case STRUCTURE: return is_printable(record->structure = text);
    case VERSION: return read_number(text, 10, &record->version);
    case FINGERPRINT: return read_number(text, 16, &record->fingerprint);
    case NANOSECONDS: return read_number(text, 10, &record->nanoseconds);
    case SAMPLES: return read_number(text, 10, &record->samples);
    default: {
        uint64_t *extent = &record->extents[field - ROWS];
        return read_number(text, 10, extent) && *extent <= MAX_ELEMENTS && *extent == bucket_top(*extent);
    }
    }
}

struct reader {
    const char *name;
    char *rest;
    uint32_t line;
    struct record *records;
    size_t count;
};

static accy_status read_record(struct reader *reader, char *line, accy_error *error) {
    struct record *record = &reader->records[reader->count++];
    for (int field = 0; field < FIELDS; field++)
        if (!line || !read_field(record, field, cut(&line, '|')))
            return fail(error, ACCY_ERR_FILE, "%s, line %u: the field \"%s\" is missing or not valid",
                        reader->name, reader->line, field_names[field]);
    if (line)
        return fail(error, ACCY_ERR_FILE, "%s, line %u: a record has only %u fields", reader->name,
                    reader->line, FIELDS);
    return ACCY_OK;
}

static accy_status read_version(struct reader *reader, accy_error *error) {
    const char *line = cut(&reader->rest, '\n');
    uint64_t version = 0;
    if (strncmp(line, MAGIC, strlen(MAGIC)) != 0 || !read_number(line + strlen(MAGIC), 10, &version) ||
        !version)
        return fail(error, ACCY_ERR_FILE, "%s is not a tuning table: its first line is not \"" MAGIC "%u\"",
                    reader->name, TUNING_FILE_VERSION);
    if (version > TUNING_FILE_VERSION)
        return fail(error, ACCY_ERR_VERSION,
                    "%s is a tuning table of version %" PRIu64 ", and this accy reads up to version %u",
                    reader->name, version, TUNING_FILE_VERSION);
    return ACCY_OK;
}

static accy_status read_lines(struct reader *reader, accy_error *error) {
    bool ended = false;
    for (reader->line = 2; reader->rest; reader->line++) {
        char *line = cut(&reader->rest, '\n');
        if (!*line || *line == '#')
            continue;
        if (ended)
            return fail(error, ACCY_ERR_FILE, "%s, line %u: there is more after \"end\"", reader->name,
                        reader->line);
        ended = same_text(line, "end");
        if (!ended && reader->rest)
            TRY(read_record(reader, line, error));
    }
    return ended ? ACCY_OK
                 : fail(error, ACCY_ERR_FILE, "%s is truncated: its last line is not \"end\"", reader->name);
}

/* Their texts lie in the file's order, which ties keep. */
static int compare_records(const void *left, const void *right) {
    const struct record *x = left, *y = right;
    int order = compare_keys(x, y);
    return order ? order : (x->device > y->device) - (x->device < y->device);
}

accy_status tuning_decode(accy_tuning *tuning, const char *text, size_t length, const char *name,
                          accy_error *error) {
    size_t separators = 0;
    for (size_t i = 0; i < length; i++)
        separators += text[i] == '|';
    struct reader reader = {name, arena_alloc(&tuning->arena, length + 1)};
    reader.records = arena_alloc(&tuning->arena, (separators / (FIELDS - 1) + 1) * sizeof *reader.records);
    if (!reader.rest || !reader.records)
        return out_of_memory(error);
    memcpy(reader.rest, text, length);
    TRY(read_version(&reader, error));
    if (memchr(text, 0, length))
        return fail(error, ACCY_ERR_FILE, "%s is corrupt: it has a zero byte", name);
    TRY(read_lines(&reader, error));
    qsort(reader.records, reader.count, sizeof *reader.records, compare_records);
    for (struct record *record = reader.records + reader.count; record-- > reader.records;) {
        record->next = tuning->winners;
        tuning->winners = record;
    }
    return ACCY_OK;
}

static accy_status file_error(const char *verb, const char *path, accy_error *error) {
    char cause[128] = "";
    if (errno == ENOMEM)
        return out_of_memory(error);
    (void)strerror_r(errno, cause, sizeof cause);
    return fail(error, ACCY_ERR_FILE, "cannot %s the tuning table %s: %s", verb, path, cause);
}

static accy_status read_all(int file, const char *path, struct text *text, accy_error *error) {
    char block[4096];
    for (ssize_t got; (got = read(file, block, sizeof block)) && !text->failed;) {
        if (got < 0 && errno != EINTR)
            return file_error("read", path, error);
        text_append(text, block, got < 0 ? 0 : (size_t)got);
        if (text->length > MAX_FILE_BYTES)
            return fail(error, ACCY_ERR_FILE, "%s is not a tuning table: it is larger than 16 MiB", path);
    }
    return text->failed ? out_of_memory(error) : ACCY_OK;
}

accy_status tuning_read(accy_tuning *tuning, const char *path, accy_error *error) {
    struct text text = {0};
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return file_error("read", path, error);
    accy_status status = read_all(file, path, &text, error);
    (void)close(file);
    status = status ? status : tuning_decode(tuning, text.data ? text.data : "", text.length, path, error);
    free(text.data);
    return status;
}

static accy_status replace_file(const char *path, const char *text, accy_error *error) {
    struct replacement file;
    struct stat old;
    if (!stat(path, &old) && !S_ISREG(old.st_mode))
        return fail(error, ACCY_ERR_FILE, "cannot write the tuning table %s: it is not a regular file", path);
    bool replaced = replacement_open(&file, path) && fputs(text, file.stream) >= 0 &&
                    replacement_close(&file) && replacement_commit(&file);
    accy_status status = replaced ? ACCY_OK : file_error("write", path, error);
    replacement_discard(&file);
    return status;
}

accy_status accy_tuning_save(const accy_tuning *tuning, const char *path, accy_error *error) {
    char *text = NULL;
    if (!tuning || !path)
        return fail(error, ACCY_ERR_ARGUMENT, "the tuning table%s is NULL", tuning ? "'s path" : "");
    TRY(tuning_encode(tuning, &text, error));
    accy_status status = replace_file(path, text, error);
    free(text);
    return status;
}
