/* From the command line and its files to a problem's keys, values and layout. */
#include "accy/job.h"

#include <inttypes.h>

static struct read_options common;
static struct cli_list columns, types, bit_ranges, descending_keys;
static const char *separator, *offsets_path, *values_path, *values_column;
static uint32_t decimal, float_order, nulls;
static accy_type values_type;
static bool descending;

const struct cli_option input_options[] = {
    {"--column", "NAME|N", "the column of a table or matrix, by name or by number from 1", .list = &columns},
    {"--type", "T", "convert the input to this type; by default, text is i64 if it is all integers, else f64",
     .list = &types},
    {"--rows", NULL, "take each line of text as a row", .given = &common.rows},
    {"--flat", NULL, "take all the values of a table or array as one list", .given = &common.flat},
    {"--separator", "C|tab|space", "what lies between the cells of text; guessed by default",
     .text = &separator},
    {"--decimal", "auto|point|comma", "the decimal mark of text", .choice = &decimal},
    {"--skip", "N", "pass the first N lines of text", .number = &common.skip},
    {"--missing", "WORD", "a word, such as NA, that stands for an empty cell", .text = &common.missing},
    {0},
};

const struct cli_option segment_options[] = {
    {"--offsets", "FILE", "m + 1 boundaries that cut the input into m segments, each processed alone",
     .text = &offsets_path},
    {0},
};

const struct cli_option direction_options[] = {
    {"--descending", NULL, "greatest first; ties still keep their order", .given = &descending},
    {0},
};

const struct cli_option order_options[] = {
    {"--float-order", "nan-greatest|nan-last|nan-by-sign|total",
     "NaNs go above infinity (the default), last in both directions, by their sign and bits, or as in IEEE "
     "totalOrder, which also puts -0 below 0",
     .choice = &float_order},
    {"--bits", "LO:HI", "order by bits LO to HI - 1 of each key", .list = &bit_ranges},
    {0},
};

const struct cli_option key_list_options[] = {
    {"--descending-key", "N", "greatest first for key N, counted from 1; may be repeated",
     .list = &descending_keys},
    {"--nulls", "nan|first|last",
     "missing values are NaN (the default), or go first or last whatever the direction", .choice = &nulls},
    {0},
};

const struct cli_option value_options[] = {
    {"--values", "FILE", "values that move with the keys: one for each, or a last axis of up to 16 bytes",
     .text = &values_path},
    {"--values-out", "FILE", "where those go", .text = &output_paths[OUT_VALUES]},
    {"--values-column", "NAME|N", "as --column, for the values", .text = &values_column},
    {"--values-type", "T", "as --type, for the values", .type = &values_type},
    {0},
};

/* ---- The command line ---- */

/* An option that is given once holds for every key. */
static const char *for_key(const struct cli_list *list, uint32_t key) {
    return list->count ? list->of[list->count > 1 ? key : 0] : NULL;
}

static accy_status check_repeats(const char *name, const struct cli_list *list, uint32_t keys,
                                 accy_error *error) {
    if (list->count > 1 && list->count != keys)
        return usage_error(error, "%s is given %u times, for %u key%s", name, list->count, keys,
                           keys > 1 ? "s" : "");
    return ACCY_OK;
}

static accy_status read_separator(accy_error *error) {
    bool tab = same_text(separator, "tab") || same_text(separator, "\\t");
    common.separator = tab                             ? '\t'
                       : same_text(separator, "space") ? ' '
                       : strlen(separator) == 1        ? *separator
                                                       : '\0';
    if (common.separator != '\t' &&
        (common.separator < ' ' || common.separator > '~' || common.separator == '"'))
        return usage_error(error, "--separator takes one character, tab or space, not '%s'", separator);
    return ACCY_OK;
}

static accy_status read_bit_range(const char *text, accy_key *key, accy_error *error) {
    char low[8];
    const char *colon = strchr(text, ':');
    uint64_t begin = 0, end = 0;
    (void)snprintf(low, sizeof low, "%.*s", colon ? (int)(colon - text) : 0, text);
    if (!colon || !cli_number(low, &begin) || !cli_number(colon + 1, &end) || begin > end || end > 64)
        return usage_error(error, "--bits takes LO:HI, with LO <= HI <= 64, not '%s'", text);
    key->has_bits = 1, key->begin_bit = (uint32_t)begin, key->end_bit = (uint32_t)end;
    return ACCY_OK;
}

static accy_status describe_keys(struct job *job, accy_error *error) {
    uint32_t count = job->problem.key_count;
    TRY(check_repeats("--column", &columns, count, error));
    TRY(check_repeats("--type", &types, count, error));
    TRY(check_repeats("--bits", &bit_ranges, count, error));
    for (uint32_t i = 0; i < count; i++) {
        accy_key *key = &job->keys[i];
        *key = (accy_key){sizeof *key, .descending = descending, .float_order = float_order};
        if (types.count)
            TRY(cli_type("--type", for_key(&types, i), &key->type, error));
        if (bit_ranges.count)
            TRY(read_bit_range(for_key(&bit_ranges, i), key, error));
    }
    for (uint32_t i = 0; i < descending_keys.count; i++) {
        uint64_t number = 0;
        if (!cli_number(descending_keys.of[i], &number) || !number || number > count)
            return usage_error(error, "--descending-key takes a number from 1 to %u, not '%s'", count,
                               descending_keys.of[i]);
        job->keys[number - 1].descending = 1;
    }
    return ACCY_OK;
}

static accy_status check_options(accy_error *error) {
    if (common.rows + common.flat + (columns.count > 0) > 1)
        return usage_error(error, "give only one of --column, --rows and --flat");
    if (!values_path != !output_paths[OUT_VALUES])
        return usage_error(error, "--values and --values-out go together");
    if (!values_path && (values_column || values_type))
        return usage_error(error, "--values-column and --values-type need --values");
    common.decimal = (enum decimal_mark)decimal;
    return separator ? read_separator(error) : ACCY_OK;
}

/* ---- The files ---- */

struct shape_text {
    char text[128];
};

static struct shape_text shape_text(const struct ndarray *array) {
    struct shape_text shape = {""};
    for (uint32_t axis = 0; axis < array->rank; axis++) {
        size_t length = strlen(shape.text);
        (void)snprintf(shape.text + length, sizeof shape.text - length, "%s%" PRIu64, axis ? " x " : "",
                       array->shape[axis]);
    }
    return shape;
}

static accy_status check_shape(const struct ndarray *keys, const struct ndarray *other, uint32_t extra_axes,
                               const char *path, accy_error *error) {
    if (other->rank < keys->rank || other->rank > keys->rank + extra_axes ||
        memcmp(other->shape, keys->shape, keys->rank * sizeof *keys->shape) != 0)
        return fail(error, ACCY_ERR_FILE, "%s has %s values, and the first input has %s", path,
                    shape_text(other).text, shape_text(keys).text);
    return ACCY_OK;
}

static accy_status read_key(struct job *job, uint32_t index, const char *path, accy_error *error) {
    struct ndarray *input = &job->inputs[index];
    accy_key *key = &job->keys[index];
    struct read_options options = common;
    options.type = key->type, options.type_flag = "--type";
    options.column = for_key(&columns, index), options.column_flag = "--column";
    options.nulls = nulls != ACCY_NO_NULLS;
    TRY(read_file(path, options, &job->arena, input, error));
    key->type = input->type;
    key->nulls = input->validity ? nulls : ACCY_NO_NULLS;
    job->columns[index] = (accy_column){sizeof(accy_column), .in = input->data, .validity = input->validity};
    return check_shape(job->inputs, input, 0, path, error);
}

static accy_status read_values(struct job *job, accy_error *error) {
    struct ndarray *values = &job->values;
    struct read_options options = common;
    options.type = values_type, options.type_flag = "--values-type";
    options.column = values_column, options.column_flag = "--values-column";
    TRY(read_file(values_path, options, &job->arena, values, error));
    TRY(check_shape(job->inputs, values, 1, values_path, error));
    uint64_t bytes =
        accy_type_size(values->type) * (values->rank > job->inputs->rank ? ndarray_width(values) : 1);
    if (!bytes || bytes > ACCY_MAX_VALUE_BYTES)
        return fail(error, ACCY_ERR_LIMIT,
                    "%s has %" PRIu64 " bytes for each key, and a value takes from 1 to %d", values_path,
                    bytes, ACCY_MAX_VALUE_BYTES);
    job->problem.value_bytes = (uint32_t)bytes;
    job->args.values_in = values->data;
    return ACCY_OK;
}

static accy_status read_offsets(struct job *job, accy_error *error) {
    struct ndarray offsets;
    struct read_options options = {.type = ACCY_I64, .flat = true};
    if (job->inputs->rank > 1)
        return fail(error, ACCY_ERR_FILE,
                    "--offsets needs an input with one axis, not %s; --flat makes it one",
                    shape_text(job->inputs).text);
    TRY(read_file(offsets_path, options, &job->arena, &offsets, error));
    const int64_t *at = offsets.data;
    if (!offsets.shape[0])
        return fail(error, ACCY_ERR_FILE, "%s is empty, and m segments need m + 1 offsets", offsets_path);
    for (uint64_t i = 0; i < offsets.shape[0]; i++) {
        if (at[i] < 0 || (uint64_t)at[i] > job->args.n)
            return fail(error, ACCY_ERR_FILE,
                        "%s: offset %" PRId64 ", at index %" PRIu64 ", is outside 0 to %" PRIu64,
                        offsets_path, at[i], i, job->args.n);
        if (i && at[i] < at[i - 1])
            return fail(error, ACCY_ERR_FILE,
                        "%s: the offsets fall from %" PRId64 " to %" PRId64 ", at index %" PRIu64,
                        offsets_path, at[i - 1], at[i], i);
    }
    job->problem.layout = ACCY_SEGMENTS;
    job->args.rows = offsets.shape[0] - 1;
    job->args.begins = at;
    job->args.ends = at + 1;
    return ACCY_OK;
}

accy_status read_inputs(struct job *job, char **paths, uint32_t most_keys, accy_error *error) {
    uint32_t files = 0;
    while (paths[files])
        files++;
    uint32_t keys = job->problem.key_count = files > 1 || !columns.count ? files : columns.count;
    if (keys > most_keys)
        return usage_error(error, "this command takes at most %u key%s, not %u", most_keys,
                           most_keys > 1 ? "s" : "", keys);
    TRY(check_options(error));
    TRY(describe_keys(job, error));
    for (uint32_t i = 0; i < keys; i++)
        TRY(read_key(job, i, paths[files > 1 ? i : 0], error));
    if (values_path)
        TRY(read_values(job, error));
    job->args.n = ndarray_width(job->inputs);
    job->args.rows = ndarray_rows(job->inputs);
    job->problem.layout = job->args.rows == 1 ? ACCY_FLAT : ACCY_ROWS;
    return offsets_path ? read_offsets(job, error) : ACCY_OK;
}

struct stretch job_row(const struct job *job, uint64_t row) {
    const uint64_t *offsets = job->args.begins;
    return offsets ? (struct stretch){offsets[row], offsets[row + 1]}
                   : (struct stretch){row * job->args.n, (row + 1) * job->args.n};
}

struct ndarray job_rows_of(const struct job *job, accy_type type, uint64_t length) {
    struct ndarray rows = *job->inputs;
    rows.is_bool &= type == rows.type;
    rows.type = type;
    if (job->problem.layout == ACCY_SEGMENTS)
        rows.rank = 2, rows.shape[0] = job->args.rows;
    rows.shape[rows.rank - 1] = length;
    return rows;
}
