/* Checks a trial's results without sorting, so that the largest sizes can be checked too. */
#include "workload.h"

#include "check/check.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

struct results {
    const struct workload *workload;
    const accy_key *key;
    uint64_t length; /* of a row of results */
    const void *input;
    void *keys;      /* NULL if only positions were written */
    void *positions; /* NULL if only keys were */
};

static uint64_t input_at(const struct results *r, uint64_t row, uint64_t position) {
    return element_bits(r->input, r->workload->type, row * r->workload->n + position);
}

static uint64_t position_at(const struct results *r, uint64_t i) {
    return element_bits(r->positions, workload_position_type(r->workload), i);
}

static uint64_t result_at(const struct results *r, uint64_t i) {
    return r->keys ? element_bits(r->keys, r->workload->type, i)
                   : input_at(r, i / r->length, position_at(r, i));
}

static uint64_t count_strays(const void *user, uint64_t first, uint64_t end) {
    const struct results *r = user;
    uint64_t strays = 0;
    for (uint64_t i = first; i < end; i++)
        strays += position_at(r, i) >= r->workload->n ||
                  result_at(r, i) != input_at(r, i / r->length, position_at(r, i));
    return strays;
}

/* Ties must rise in position, which also shows that no position comes twice. */
static uint64_t count_inversions(const void *user, uint64_t first, uint64_t end) {
    const struct results *r = user;
    uint64_t inversions = 0;
    for (uint64_t i = first; i < end; i++) {
        if (i % r->length == 0)
            continue;
        int order = reference_compare(r->key, result_at(r, i - 1), result_at(r, i));
        inversions += order > 0 || (order == 0 && r->positions && position_at(r, i - 1) >= position_at(r, i));
    }
    return inversions;
}

static uint64_t scramble(uint64_t bits) {
    return random_next(&bits);
}

/* The parts add up to 0 if each row's results are its inputs in some order. */
static uint64_t checksum_difference(const void *user, uint64_t first, uint64_t end) {
    const struct results *r = user;
    uint64_t difference = 0;
    for (uint64_t i = first; i < end; i++)
        difference += (scramble(input_at(r, 0, i)) - scramble(result_at(r, i))) * (2 * (i / r->length) + 1);
    return difference;
}

/* A float sum is rounded as part of totals about as large as itself, or as a walk of steps up to 1000. */
static bool sum_follows(const struct results *r, uint64_t i) {
    accy_type type = r->workload->type;
    uint64_t before = result_at(r, i - 1), added = input_at(r, 0, i - 1);
    if (!type_in(type, FLOATS | NARROW_FLOATS))
        return result_at(r, i) == ((before + added) & value_mask(type));
    double sum = bits_to_double(type, before) + bits_to_double(type, added);
    double slack = ldexp(fabs(sum) + 1000 * sqrt((double)(i % r->length)), 4 - (int)fraction_bits(type));
    return fabs(bits_to_double(type, result_at(r, i)) - sum) <= slack;
}

static uint64_t count_wrong_sums(const void *user, uint64_t first, uint64_t end) {
    const struct results *r = user;
    uint64_t wrong = 0;
    for (uint64_t i = first; i < end; i++)
        wrong += i % r->length ? !sum_follows(r, i) : result_at(r, i) != 0;
    return wrong;
}

struct cut {
    const struct results *results;
    uint64_t row, last; /* the row's last result in order */
};

/* The checksum of the elements up to the last result, in their stable order. */
static uint64_t checksum_to_cut(const void *user, uint64_t first, uint64_t end) {
    const struct cut *cut = user;
    const struct results *r = cut->results;
    uint64_t sum = 0, last = result_at(r, cut->last);
    for (uint64_t i = first; i < end; i++) {
        uint64_t bits = input_at(r, cut->row, i);
        int order = reference_compare(r->key, bits, last);
        if (order < 0 || (order == 0 && i <= position_at(r, cut->last)))
            sum += scramble(bits);
    }
    return sum;
}

static bool is_top_k(const struct results *r, uint64_t row) {
    struct cut cut = {r, row, (row + 1) * r->length - 1};
    uint64_t sum = 0;
    for (uint64_t i = row * r->length; i <= cut.last; i++)
        sum += scramble(result_at(r, i));
    return sum == sum_in_parallel(r->workload->n, checksum_to_cut, &cut);
}

static bool is_median(const struct results *r, uint64_t row) {
    uint64_t n = r->workload->n, below = 0, ties = 0;
    for (uint64_t i = 0; i < n; i++) {
        int order = reference_compare(r->key, input_at(r, row, i), result_at(r, row));
        below += order < 0;
        ties += order == 0;
    }
    return below <= n / 2 && n / 2 < below + ties;
}

/* Each part of the input takes the rows that start in it. */
static uint64_t count_wrong_rows(const void *user, uint64_t first, uint64_t end) {
    const struct results *r = user;
    uint64_t wrong = 0;
    for (uint64_t row = ceil_div(first, r->workload->n); row * r->workload->n < end; row++)
        wrong += !(r->workload->k ? is_top_k : is_median)(r, row);
    return wrong;
}

static accy_status check_results(const struct results *r, accy_error *error) {
    const struct workload *w = r->workload;
    uint64_t count = r->length * workload_rows(w), wrong = 0;
    bool selects = w->operation == ACCY_TOP_K || w->operation == ACCY_NTH;
    if (w->operation == ACCY_SCAN)
        return (wrong = sum_in_parallel(count, count_wrong_sums, r))
                   ? mismatch(error, "%s: %" PRIu64 " sums do not follow from the one before", w->name, wrong)
                   : ACCY_OK;
    if (r->positions && (wrong = sum_in_parallel(count, count_strays, r)))
        return mismatch(error, "%s: %" PRIu64 " results are not the key at their position", w->name, wrong);
    if ((wrong = sum_in_parallel(count, count_inversions, r)))
        return mismatch(error, "%s: %" PRIu64 " results are out of order", w->name, wrong);
    if (!selects && !r->positions && sum_in_parallel(count, checksum_difference, r))
        return mismatch(error, "%s: the results are not the keys that went in", w->name);
    if (selects && (wrong = sum_in_parallel(workload_elements(w), count_wrong_rows, r)))
        return mismatch(error, "%s: the results of %" PRIu64 " rows are not the ones asked for", w->name,
                        wrong);
    return ACCY_OK;
}

static accy_status fetch(const struct trial *trial, const void *device, uint64_t bytes, void **host,
                         accy_error *error) {
    *host = malloc(bytes);
    return *host ? accy_download(trial->context, *host, device, bytes, NULL, error) : out_of_memory(error);
}

accy_status trial_verify(const struct trial *trial, accy_error *error) {
    const struct workload *w = &trial->workload;
    bool top_k = w->operation == ACCY_TOP_K;
    accy_key key = {sizeof key, w->type, top_k, .end_bit = 8 * accy_type_size(w->type),
                    .function_type = w->type};
    struct results r = {w, &key, workload_results(w), trial->host_keys};
    uint64_t count = r.length * workload_rows(w);
    accy_status status = ACCY_OK;
    if (w->positions != ONLY_INDICES)
        status = fetch(trial, trial->keys_out, count * accy_type_size(w->type), &r.keys, error);
    if (!status && w->positions)
        status = fetch(trial, trial->positions_out, count * accy_type_size(workload_position_type(w)),
                       &r.positions, error);
    status = status ? status : check_results(&r, error);
    free(r.keys);
    free(r.positions);
    return status;
}
