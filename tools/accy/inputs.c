/* From the command line and its files to a problem's keys, values and layout. */
#include "accy/job.h"

#include <inttypes.h>
#include <unistd.h>

static struct read_options common;
static struct cli_list columns, by, types, bit_ranges, descending_keys;
static const char *separator, *offsets_path, *values_path, *values_column;
static uint32_t decimal, float_order, nulls = ACCY_NULLS_LAST, blank_rows, totals;
static accy_type values_type;
static bool descending;

const struct cli_option input_options[] = {
    {"--column", "NAME|N", "the column of a table or matrix, by name or by number from 1", .list = &columns},
    {"--type", "T", "convert the input to this type; by default, text is i64 if it is all integers, else f64",
     .list = &types},
    {"--rows", NULL, "take each line of text as a row", .given = &common.rows},
    {"--flat", NULL, "take all the values of a table or array as one list", .given = &common.flat},
    {"--separator", "C|comma|tab|space|none",
     "what lies between the cells of text; by default, the header shows it", .text = &separator},
    {"--decimal", "auto|point|comma", "the decimal mark of text", .choice = &decimal},
    {"--encoding", "NAME", "of text with no byte-order mark, as iconv names it", .text = &common.encoding},
    {"--header", NULL, "the first line of text names the columns", .given = &common.header},
    {"--no-header", NULL, "the first line of text is data", .given = &common.no_header},
    {"--skip", "N", "pass the first N lines of text", .number = &common.skip},
    {"--skip-last", "N", "pass the last N lines of text", .number = &common.skip_last},
    {"--ragged", NULL, "take the cells that a short row lacks as its last ones, and as empty",
     .given = &common.ragged},
    {"--blank-rows", "auto|skip|null",
     "a blank row is spacing or a null; auto refuses one where positions depend on it",
     .choice = &blank_rows},
    {"--totals", "refuse|skip|keep", "what becomes of a row with a label such as Total", .choice = &totals},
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
     "empty cells are taken as NaN, or go first or last (the default) whatever the direction",
     .choice = &nulls},
    {0},
};

const struct cli_option by_options[] = {
    {"--by", "COLUMN[:asc|:desc]",
     "order the whole rows of a table by this column; repeat it, or list several with commas, to settle ties",
     .list = &by},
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
    common.separator = same_text(separator, "tab") || same_text(separator, "\\t")            ? '\t'
                       : same_text(separator, "space")                                       ? BLANKS
                       : same_text(separator, "comma")                                       ? ','
                       : same_text(separator, "none")                                        ? WHOLE_LINES
                       : strlen(separator) == 1 && (*separator >= ' ' || *separator == '\t') ? *separator
                                                                                             : '\0';
    if (common.separator <= 0 || common.separator > '~' || common.separator == '"')
        return usage_error(error, "--separator takes one character, comma, tab, space or none, not '%s'",
                           separator);
    return ACCY_OK;
}

static bool cut_ending(char *text, const char *ending) {
    size_t length = strlen(text), size = strlen(ending);
    bool ends = length > size && same_text(text + length - size, ending);
    text[length - (ends ? size : 0)] = '\0';
    return ends;
}

/* Turns --by into the list of columns, and each key's direction. A comma before a space is part of a name. */
static accy_status read_by(struct job *job, accy_error *error) {
    if (columns.count || common.rows || common.flat || values_path || offsets_path)
        return usage_error(
            error, "--by moves whole rows, and takes no --column, --rows, --flat, --values or --offsets");
    for (uint32_t i = 0; i < by.count; i++) {
        char *name = arena_text(&job->arena, by.of[i]);
        if (!name)
            return out_of_memory(error);
        for (char *next = NULL; name; name = next) {
            for (next = strchr(name, ','); next && next[1] == ' ';)
                next = strchr(next + 1, ',');
            if (next)
                *next++ = '\0';
            if (columns.count == ACCY_MAX_KEYS)
                return usage_error(error, "--by takes at most %d columns", ACCY_MAX_KEYS);
            job->keys[columns.count].descending =
                cut_ending(name, ":desc") || (!cut_ending(name, ":asc") && descending);
            columns.of[columns.count++] = name;
        }
    }
    job->whole_rows = true;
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
        *key = (accy_key){sizeof *key, .descending = job->whole_rows ? key->descending : descending,
                          .float_order = float_order};
        if (types.count && !(job->whole_rows && same_text(for_key(&types, i), "text")))
            TRY(cli_type("--type", for_key(&types, i), false, &key->type, error));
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
    if (common.header && common.no_header)
        return usage_error(error, "give only one of --header and --no-header");
    common.decimal = (enum decimal_mark)decimal;
    common.totals = (enum doubtful_rows)totals;
    common.blank_rows = (enum doubtful_rows)blank_rows;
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

static struct replaced_input {
    const char *path;
    struct stat status;
} replaced[OUTPUT_KINDS];

accy_status check_replaced_inputs(accy_error *error) {
    struct stat now;
    for (const struct replaced_input *input = replaced; input < replaced + OUTPUT_KINDS; input++)
        if (input->path && !stat(input->path, &now) && has_changed(&input->status, &now))
            return fail(error, ACCY_ERR_FILE, "%s: it changed while it was in use", input->path);
    return ACCY_OK;
}

/* An output may replace only an input of which it is the heir: all its values, in another order. */
static accy_status read_input(struct job *job, const char *path, struct read_options options,
                              enum output_kind heir, struct ndarray *array, accy_error *error) {
    struct stat file;
    bool exists = !(same_text(path, "-") ? fstat(STDIN_FILENO, &file) : stat(path, &file));
    for (enum output_kind kind = 0; exists && kind < OUTPUT_KINDS; kind++) {
        enum output_effect effect = job_effect_on(kind, &file);
        if (effect == OVERWRITES)
            return fail(
                error, ACCY_ERR_FILE,
                "%s is an input, and the shell has opened it as an output too; name the output with -o",
                path);
        if (effect == REPLACES && (kind != heir || !job->command->only_reorders))
            return fail(error, ACCY_ERR_FILE,
                        "%s: an output would replace it, and lose its values; name another file", path);
        if (effect == REPLACES && !options.whole)
            options.whole = true, replaced[kind] = (struct replaced_input){output_paths[kind], file};
    }
    bool positions = job->command->gives_positions || output_paths[OUT_INDICES] || values_path ||
                     offsets_path || common.rows;
    if (!options.blank_rows && !positions && !(options.whole && !job->whole_rows))
        options.blank_rows = SKIP;
    TRY(read_file(path, job->whole_rows ? read_table_key : NULL, options, &job->arena, array, error));
    return nulls == ACCY_NO_NULLS && array->type != ACCY_LARGE_STRING
               ? nulls_to_nan(array, &job->arena, error)
               : ACCY_OK;
}

static accy_status read_key(struct job *job, uint32_t index, const char *path, accy_error *error) {
    struct ndarray *input = &job->inputs[index];
    accy_key *key = &job->keys[index];
    struct read_options options = common;
    options.type = key->type, options.type_flag = "--type";
    options.column = for_key(&columns, index), options.column_flag = "--column";
    options.may_be_text = job->whole_rows && !key->type;
    options.is_text = options.may_be_text && types.count;
    TRY(read_input(job, path, options, OUT_RESULTS, input, error));
    key->type = input->type;
    key->nulls = !input->validity ? ACCY_NO_NULLS : nulls ? nulls : ACCY_NULLS_LAST; /* Text has no NaN. */
    job->columns[index] = (accy_column){sizeof(accy_column), .in = input->data, .validity = input->validity};
    if (key->type == ACCY_LARGE_STRING)
        add_string_bytes(&job->columns[index], input->shape[0]);
    return check_shape(job->inputs, input, 0, path, error);
}

static accy_status read_values(struct job *job, accy_error *error) {
    struct ndarray *values = &job->values;
    struct read_options options = common;
    options.type = values_type, options.type_flag = "--values-type";
    options.column = values_column, options.column_flag = "--values-column";
    TRY(read_input(job, values_path, options, OUT_VALUES, values, error));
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
    struct read_options options = {
        .type = ACCY_I64, .flat = true, .encoding = common.encoding, .blank_rows = SKIP};
    if (job->inputs->rank > 1)
        return fail(error, ACCY_ERR_FILE,
                    "--offsets needs an input with one axis, not %s; --flat makes it one",
                    shape_text(job->inputs).text);
    TRY(read_input(job, offsets_path, options, OUTPUT_KINDS, &offsets, error));
    const int64_t *at = offsets.data;
    if (!offsets.shape[0])
        return fail(error, ACCY_ERR_FILE, "%s is empty, and m segments need m + 1 offsets", offsets_path);
    for (uint64_t i = 0; i < offsets.shape[0]; i++) {
        if (!ndarray_has(&offsets, i))
            return fail(error, ACCY_ERR_FILE, "%s: the offset at index %" PRIu64 " is empty", offsets_path,
                        i);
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

accy_status read_inputs(struct job *job, char **paths, accy_error *error) {
    uint32_t files = 1, most_keys = by.count || job->command->several_keys ? ACCY_MAX_KEYS : 1;
    if (by.count)
        TRY(read_by(job, error));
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
    rows.type = type, rows.validity = NULL;
    if (job->problem.layout == ACCY_SEGMENTS)
        rows.rank = 2, rows.shape[0] = job->args.rows;
    rows.shape[rows.rank - 1] = length;
    return rows;
}
