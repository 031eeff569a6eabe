#include "selection.h"

#include "engine/tuning.h"

#include <inttypes.h>

enum {
    LEAST_SWEPT = 1 << 12,
    MOST_SWEPT = 1 << 28,
    MOST_ON_ORACLE = 1 << 14,
    MOST_COUNTED = 1 << 20,
    BYTES_PER_ELEMENT = 64 /* of device memory, for inputs, results and workspace */
};

static accy_type type;
static uint64_t n, rows, k, times = 1, least, most;
static bool wide, n_given, rows_given, k_given;

const struct cli_option workload_options[] = {
    {"--type", "T", "another type of key", .type = &type},
    {"--wide", NULL, "indices and payloads of 64 bits, not 32", .given = &wide},
    {"--n", "N", "another length of the array, or of a row", .number = &n, .given = &n_given},
    {"--rows", "N", "another number of rows; a merge has none", .number = &rows, .given = &rows_given},
    {"-k, --k", "N", "another k, for top-k", .number = &k, .given = &k_given},
    {"--times", "N", "this many times the elements: more rows, or a longer array", .number = &times},
    {"--least", "N", "run at each power of two from N elements up to --most", .number = &least},
    {"--most", "N", "at most N elements; a range ends at 2^28 by default", .number = &most},
    {0},
};

struct size_text size_text(const struct workload *w) {
    struct size_text size;
    int used = w->rows ? snprintf(size.text, sizeof size.text, "%" PRIu64 " x ", w->rows) : 0;
    (void)snprintf(size.text + used, sizeof size.text - (size_t)used, "%" PRIu64, w->n);
    return size;
}

static const char *name_at(const struct selection *selection, uint32_t index) {
    if (*selection->names)
        return selection->names[index];
    if (selection->defaults)
        return selection->defaults[index];
    return workload_at(index) ? workload_at(index)->name : NULL;
}

static accy_status find_workload(const char *name, struct workload *w, accy_error *error) {
    if (!workload_find(name)) {
        char names[512] = "";
        for (uint32_t i = 0, used = 0; workload_at(i); i++)
            used += (uint32_t)snprintf(names + used, sizeof names - used, " %s", workload_at(i)->name);
        return usage_error(error, "there is no workload '%s'; there are:%s", name, names);
    }
    *w = *workload_find(name);
    w->type = type ? type : w->type;
    w->wide_positions = wide;
    w->n = n ? n : w->n;
    w->rows = rows && w->operation != ACCY_MERGE ? rows : w->rows;
    w->k = k && w->k ? k : w->k;
    if (k > w->n && w->k)
        return usage_error(error, "k is %" PRIu64 ", and a row of %s has %" PRIu64 " elements", k, name,
                           w->n);
    *w = workload_scaled(w, (double)times);
    return ACCY_OK;
}

static struct workload with_elements(const struct workload *workload, uint64_t elements) {
    struct workload w = *workload;
    w.n = w.rows ? min_u64(w.n, elements) : elements;
    w.rows = w.rows ? elements / w.n : 0;
    w.k = min_u64(w.k, w.n);
    return w;
}

struct visitor {
    const struct selection *selection;
    accy_context *context;
    uint64_t least, most; /* elements; a least of 0 gives each workload one size */
    bool counting;        /* it only counts the trials */
    uint64_t done, total;
};

static accy_status visit_trial(struct visitor *v, struct workload w, accy_error *error) {
    struct trial trial;
    accy_error cause;
    v->total += v->counting;
    if (v->counting)
        return ACCY_OK;
    cli_steps_done(v->done++, v->total);
    accy_status status = trial_create(v->context, &w, &trial, &cause);
    status = status ? status : v->selection->visit(&trial, &cause);
    trial_destroy(&trial);
    cli_progress_clear();
    (void)fflush(stdout);
    return status ? fail(error, status, "%s, %s: %s", w.name, size_text(&w).text, cause.message) : ACCY_OK;
}

static accy_status visit_sizes(struct visitor *v, const struct workload *w, accy_error *error) {
    if (!v->least)
        return visit_trial(v, workload_elements(w) > v->most ? with_elements(w, v->most) : *w, error);
    uint64_t first = min_u64(max_u64(v->least, w->rows ? w->n : w->k), v->most);
    for (uint64_t elements = 1; elements && elements <= v->most; elements *= 2)
        if (elements >= first || elements > v->most / 2)
            TRY(visit_trial(v, with_elements(w, elements), error));
    return ACCY_OK;
}

static accy_status visit_workloads(const struct selection *selection, accy_context *context,
                                   accy_error *error) {
    accy_device_info device = {sizeof device};
    TRY(accy_context_info(context, &device, error));
    struct visitor v = {selection, context, least, most};
    bool sized = n || rows || times != 1;
    if (!least && selection->sweeps && !sized)
        v.least = LEAST_SWEPT;
    if (!most && device.device == ACCY_DEVICE_ORACLE)
        v.most = selection->counts ? MOST_COUNTED : MOST_ON_ORACLE;
    else if (!most)
        v.most = v.least ? min_u64(MOST_SWEPT, device.memory_bytes / BYTES_PER_ELEMENT) : UINT64_MAX;
    /* A default limit gives way to any size that was asked for. */
    if (!most)
        v.most = sized && !least ? UINT64_MAX : max_u64(v.most, bucket_top(max_u64(least, k)));
    TRY(selection->begin ? selection->begin(&device, error) : ACCY_OK);

    uint32_t failures = 0, count = 0;
    accy_status status = ACCY_OK;
    struct workload w;
    v.counting = true;
    for (uint32_t i = 0; name_at(selection, i); i++) {
        TRY(find_workload(name_at(selection, i), &w, error));
        TRY(visit_sizes(&v, &w, error));
    }
    for (v.counting = false; name_at(selection, count); count++) {
        TRY(find_workload(name_at(selection, count), &w, error));
        if (visit_sizes(&v, &w, error)) {
            status = error->status;
            failures++;
            if (name_at(selection, 1))
                cli_note("%s", error->message);
        }
    }
    return status && count > 1 ? fail(error, status, "%u of %u workloads failed", failures, count) : status;
}

accy_status visit_selection(const struct selection *selection, accy_error *error) {
    struct workload w;
    if ((n_given && !n) || (rows_given && !rows) || (k_given && !k) || !times)
        return usage_error(error, "--n, --rows, -k and --times are at least 1");
    if (most && least > most)
        return usage_error(error, "--least is above --most");
    for (uint32_t i = 0; name_at(selection, i); i++)
        TRY(find_workload(name_at(selection, i), &w, error));
    accy_context *context = NULL;
    TRY(cli_open_context(
        ACCY_STRUCT(accy_context_options, .device = selection->counts ? ACCY_DEVICE_AUTO : ACCY_DEVICE_CUDA,
                    .oracle_unchecked = 1, .tuning_path = selection->untuned ? cli_no_tuning : NULL),
        &context, error));
    accy_status status = visit_workloads(selection, context, error);
    accy_context_destroy(context);
    return status;
}
