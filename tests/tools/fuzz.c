#include "fuzz.h"

#include <math.h>
#include <stdlib.h>

static void require(bool condition) {
    if (!condition)
        abort();
}

/* Text keeps no NaN's payload. */
static bool same_value(accy_type type, uint64_t x, uint64_t y, bool as_text) {
    return x == y || (as_text && isnan(bits_to_double(type, x)) && isnan(bits_to_double(type, y)));
}

static void write_and_read_back(const struct ndarray *array, bool as_text, struct arena *arena) {
    char *data = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&data, &size);
    require(stream);
    write_file(stream, as_text ? "text" : ".npy", array, NULL);
    require(!fclose(stream));
    struct ndarray back;
    struct read_options options = {"copy", as_text ? array->type : ACCY_NONE, .separator = BLANKS,
                                   .no_header = true};
    accy_error error;
    require(!(as_text ? read_text : read_npy)((struct bytes){data, size}, &options, arena, &back, &error));
    require(back.type == array->type && ndarray_count(&back) == ndarray_count(array));
    for (uint64_t i = 0; i < ndarray_count(array); i++)
        require(same_value(back.type, element_bits(array->data, back.type, i),
                           element_bits(back.data, back.type, i), as_text) &&
                (!as_text || ndarray_has(array, i) == ndarray_has(&back, i)));
    free(data);
}

static void read_with(file_reader *reader, struct bytes bytes, struct read_options options) {
    struct arena arena = {0};
    struct ndarray array;
    accy_error error = {0};
    options.name = "input", options.type_flag = "--type", options.column_flag = "--column";
    if (reader(bytes, &options, &arena, &array, &error)) {
        require(*error.message);
    } else {
        require(options.ragged || options.blank_rows == KEEP || ndarray_count(&array) <= bytes.size + 1);
        write_and_read_back(&array, false, &arena);
        write_and_read_back(&array, true, &arena);
    }
    arena_free(&arena);
}

void fuzz_reader(file_reader *reader, const uint8_t *data, size_t size) {
    static const char *const columns[] = {NULL, NULL, NULL, "1", "2", "7", "a", "b c"};
    read_with(reader, (struct bytes){(const char *)data, size}, (struct read_options){0});
    if (size < 4)
        return;
    const uint8_t *choice = data + size - 4;
    struct read_options options = {.type = choice[0] % 16 <= ACCY_F64 ? choice[0] % 16 : ACCY_NONE,
                                   .decimal = (enum decimal_mark)(choice[0] / 16 % 3),
                                   .column = columns[choice[1] % 8],
                                   .flat = choice[1] % 8 == 1,
                                   .rows = choice[1] % 8 == 2,
                                   .separator = "\0\0\0\n,; \t"[choice[1] / 8 % 8],
                                   .skip = choice[2] % 4,
                                   .missing = choice[2] & 4 ? "NA" : NULL,
                                   .skip_last = choice[2] / 8 % 2,
                                   .header = choice[2] / 16 % 4 == 1,
                                   .no_header = choice[2] / 16 % 4 == 2,
                                   .ragged = choice[2] & 64,
                                   .whole = choice[2] & 128,
                                   .blank_rows = (enum doubtful_rows)(choice[3] % 3),
                                   .totals = (enum doubtful_rows)(choice[3] / 3 % 3),
                                   .may_be_text = choice[3] / 9 % 2,
                                   .encoding = choice[3] > 240 ? "UTF-16LE" : NULL};
    /* A copy, so that a read past its end is caught. */
    char *copy = malloc(size - 4);
    require(copy);
    read_with(reader, (struct bytes){memcpy(copy, data, size - 4), size - 4}, options);
    free(copy);
}
