/* The options that bound a pipeline's scalars, or fix them. */
#include "accygen.h"

static uint64_t n, rows, k, multiprocessors = DEFAULT_EXPORT_MULTIPROCESSORS;
static bool exact, bounded, has_rows, has_k, has_multiprocessors;
static struct cli_list others;

const struct cli_option shape_options[] = {
    {"--max-n", "N", "serve n up to N only: fewer kernels, and one size of workspace", .number = &n,
     .given = &bounded},
    {"--n", "N", "serve one run, which --emit json gives as a flat list of launches", .number = &n,
     .given = &exact},
    {"--rows", "N", "with those two, the rows or segments of the shape", .number = &rows, .given = &has_rows},
    {"--scalar", "NAME=N", "with those two, another scalar, such as stride or has_status; may be repeated",
     .list = &others},
    {"--multiprocessors", "N",
     "with --n, size the grids for this many; default 128. The list runs on any GPU",
     .number = &multiprocessors, .given = &has_multiprocessors},
    {0},
};

bool has_shape(void) {
    return exact || bounded;
}

bool is_one_run(void) {
    return exact;
}

void set_shape_k(uint64_t value) {
    k = value;
    has_k = true;
}

struct shape {
    const accy_pipeline *pipeline;
    uint64_t scalars[MAX_SCALARS];
};

static uint64_t *scalar_named(struct shape *shape, const char *name, size_t length) {
    for (uint32_t i = 0; i < shape->pipeline->scalar_count; i++)
        if (!strncmp(shape->pipeline->scalars[i], name, length) && !shape->pipeline->scalars[i][length])
            return &shape->scalars[i];
    return NULL;
}

/* Gives whether the pipeline has it. */
static bool set_scalar(struct shape *shape, const char *name, uint64_t value) {
    uint64_t *scalar = scalar_named(shape, name, strlen(name));
    if (scalar)
        *scalar = value;
    return scalar != NULL;
}

static accy_status set_extent(struct shape *shape, const char *name, uint64_t value, bool given,
                              accy_error *error) {
    if (set_scalar(shape, name, value) == given)
        return ACCY_OK;
    return usage_error(error, given ? "this problem takes no --%s" : "this problem's shape needs --%s too",
                       name);
}

static accy_status set_other(struct shape *shape, const char *text, accy_error *error) {
    size_t length = strcspn(text, "=");
    uint64_t *scalar = scalar_named(shape, text, length);
    if (!scalar)
        return usage_error(error, "this pipeline has no scalar '%.*s'", (int)length, text);
    bool negative = text[length] && text[length + 1] == '-';
    if (!text[length] || !cli_number(text + length + 1 + negative, scalar))
        return usage_error(error, "--scalar takes NAME=N, not '%s'", text);
    *scalar = negative ? 0 - *scalar : *scalar;
    return ACCY_OK;
}

/* One run's scalars default as a plan's do. A bound leaves the rest free. */
static accy_status read_shape(struct shape *shape, accy_error *error) {
    memset(shape->scalars, exact ? 0 : UINT8_MAX, sizeof shape->scalars);
    if (!set_scalar(shape, "n", n))
        set_scalar(shape, "extent", n);
    TRY(set_extent(shape, "rows", rows, has_rows, error));
    TRY(set_extent(shape, "k", k, has_k, error));
    if (exact) {
        set_scalar(shape, "stride", n);
        set_scalar(shape, "out_stride", has_k ? k : n);
    }
    for (uint32_t i = 0; i < others.count; i++)
        TRY(set_other(shape, others.of[i], error));
    return ACCY_OK;
}

accy_status add_selection(struct bundle *bundle, const struct selection *selection, accy_error *error) {
    accy_pipeline *p = selection->pipeline;
    if (exact && bounded)
        return usage_error(error, "give either --n or --max-n");
    if (!has_shape() && (has_rows || others.count))
        return usage_error(error, "--%s needs --n or --max-n", has_rows ? "rows" : "scalar");
    if (has_multiprocessors && (!exact || !multiprocessors || multiprocessors > UINT32_MAX))
        return usage_error(error, "--multiprocessors needs --n, and a count of at least 1");
    if (!has_shape())
        return p ? bundle_add_pipeline(bundle, p, NULL, error)
                 : bundle_add_artifact(bundle, selection->kernel, error);
    struct shape shape = {p};
    accy_pipeline_args args = {sizeof args, (uint16_t)p->scalar_count, .scalars = shape.scalars};
    TRY(read_shape(&shape, error));
    if (exact)
        return bundle_add_run(bundle, p, &args, (uint32_t)multiprocessors, error);
    accy_status status = bundle_add_pipeline(bundle, p, &args, error);
    for (uint32_t i = 0; status == ACCY_ERR_LIMIT && i < p->scalar_count; i++)
        if (strstr(p->scalars[i], "stride") && shape.scalars[i] == UINT64_MAX)
            return usage_error(error, "%s; bound it with --scalar %s=N", error->message, p->scalars[i]);
    return status;
}
