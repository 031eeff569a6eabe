/* Accumulates measurements, picks the winners and looks them up. */
#include "engine/tuning.h"

#include <inttypes.h>
#include <stdlib.h>

#define DEFAULT_MARGIN_PERCENT 2.0

accy_status accy_tuning_create(const char *path, accy_tuning **tuning, accy_error *error) {
    if (!tuning)
        return fail(error, ACCY_ERR_ARGUMENT, "the place for the tuning table is NULL");
    if (!(*tuning = calloc(1, sizeof **tuning)))
        return out_of_memory(error);
    accy_status status = path ? tuning_read(*tuning, path, error) : ACCY_OK;
    if (status) {
        accy_tuning_destroy(*tuning);
        *tuning = NULL;
    }
    return status;
}

void accy_tuning_destroy(accy_tuning *tuning) {
    if (!tuning)
        return;
    arena_free(&tuning->arena);
    free(tuning->slots);
    free(tuning);
}

/* Starts a record with the key, in the arena. */
static accy_status read_key(const accy_tuning_key *theirs, struct arena *arena, struct record *record,
                            accy_error *error) {
    accy_tuning_key key;
    accy_device_info device;
    struct subject subject;
    *record = (struct record){0};
    TRY(read_sized(&key, sizeof key, theirs, "accy_tuning_key", error));
    if (key.reserved)
        return fail(error, ACCY_ERR_ARGUMENT, "accy_tuning_key.reserved must be 0");
    if (max_u64(key.n, max_u64(key.rows, key.k)) > MAX_ELEMENTS)
        return fail(error, ACCY_ERR_LIMIT, "a tuning key's extents are at most 2^40");
    TRY(read_sized(&device, sizeof device, key.device, "accy_device_info", error));
    TRY(problem_resolve(key.problem, arena, &record->resolved, error));
    record->extents[EXTENT_N] = key.n;
    record->extents[EXTENT_ROWS] = has_extent(record->resolved, EXTENT_ROWS) ? key.rows : 1;
    record->extents[EXTENT_K] = has_extent(record->resolved, EXTENT_K) ? key.k : 0;
    name_subject(&device, record->resolved, &subject);
    record->device = arena_text(arena, subject.device);
    record->problem = arena_text(arena, subject.problem);
    return record->device && record->problem ? ACCY_OK : out_of_memory(error);
}

static accy_status no_table(accy_error *error) {
    return fail(error, ACCY_ERR_ARGUMENT, "the tuning table is NULL");
}

static void accumulate(struct record *sum, uint64_t nanoseconds, uint32_t samples) {
    sum->samples += samples;
    double step = ((double)nanoseconds - (double)sum->nanoseconds) * samples / (double)sum->samples;
    sum->nanoseconds = (uint64_t)((double)sum->nanoseconds + step + 0.5);
}

/* The slot that holds this key's measurement of the structure, or else is free for it. */
static struct record **slot_of(const accy_tuning *tuning, const struct record *key, const char *structure) {
    uint64_t hash = hash_text(hash_text(hash_text(HASH_START, key->device), key->problem), structure);
    for (int i = 0; i < EXTENTS; i++)
        hash = hash_number(hash, key->extents[i]);
    for (uint64_t at = random_next(&hash);; at++) {
        struct record **slot = &tuning->slots[at % tuning->slot_count];
        if (!*slot || (!compare_keys(*slot, key) && same_text((*slot)->structure, structure)))
            return slot;
    }
}

static accy_status make_room(accy_tuning *tuning, accy_error *error) {
    if (2 * tuning->measurement_count < tuning->slot_count)
        return ACCY_OK;
    size_t count = 4 * (tuning->measurement_count + 1);
    struct record **slots = calloc(count, sizeof *slots);
    if (!slots)
        return out_of_memory(error);
    free(tuning->slots);
    tuning->slots = slots, tuning->slot_count = count;
    for (struct record *record = tuning->measurements; record; record = record->next)
        *slot_of(tuning, record, record->structure) = record;
    return ACCY_OK;
}

static accy_status start_measurement(accy_tuning *tuning, const accy_tuning_key *key, const char *structure,
                                     struct record **slot, accy_error *error) {
    struct record *record = arena_alloc(&tuning->arena, sizeof *record);
    if (!record)
        return out_of_memory(error);
    TRY(read_key(key, &tuning->arena, record, error));
    if (!(record->structure = arena_text(&tuning->arena, structure)))
        return out_of_memory(error);
    accy_problem named = *record->resolved;
    const struct structure *found = NULL;
    named.structure = structure;
    TRY(structure_for(&named, &found, error));
    record->next = tuning->measurements;
    *slot = tuning->measurements = record;
    tuning->measurement_count++;
    return ACCY_OK;
}

accy_status accy_tuning_add(accy_tuning *tuning, const accy_tuning_key *key, const char *structure,
                            uint64_t nanoseconds, uint32_t samples, accy_error *error) {
    if (!tuning)
        return no_table(error);
    if (!structure || strlen(structure) > MAX_FIELD)
        return fail(error, ACCY_ERR_ARGUMENT, "a measurement needs a structure of at most %u bytes",
                    MAX_FIELD);
    if (!samples || !nanoseconds || nanoseconds > INT64_MAX)
        return fail(error, ACCY_ERR_ARGUMENT,
                    "a measurement needs samples, and a time from 1 to 2^63 - 1 ns");
    TRY(make_room(tuning, error));
    /* The table grows with its keys, and not with their measurements. */
    struct arena scratch = {0};
    struct record wanted;
    accy_status status = read_key(key, &scratch, &wanted, error);
    struct record **sum = status ? NULL : slot_of(tuning, &wanted, structure);
    arena_free(&scratch);
    TRY(status);
    if (!*sum)
        TRY(start_measurement(tuning, key, structure, sum, error));
    accumulate(*sum, nanoseconds, samples);
    return ACCY_OK;
}

static void round_extents(struct record *record) {
    for (int i = 0; i < EXTENTS; i++)
        record->extents[i] = bucket_top(record->extents[i]);
}

/* By bucket first, so that one walk along the winners finds every place. */
static int compare_measurements(const void *left, const void *right) {
    const struct record *x = *(struct record *const *)left, *y = *(struct record *const *)right;
    struct record x_bucket = *x, y_bucket = *y;
    round_extents(&x_bucket);
    round_extents(&y_bucket);
    int order = compare_keys(&x_bucket, &y_bucket);
    return order ? order : compare_keys(x, y);
}

/* Uses up the slots, as room to sort in. */
static void order_measurements(accy_tuning *tuning) {
    size_t count = 0;
    for (; tuning->measurements; tuning->measurements = tuning->measurements->next)
        tuning->slots[count++] = tuning->measurements;
    tuning->slot_count = 0;
    if (count)
        qsort(tuning->slots, count, sizeof *tuning->slots, compare_measurements);
    while (count--) {
        tuning->slots[count]->next = tuning->measurements;
        tuning->measurements = tuning->slots[count];
    }
}

/* Records of other builds stay: those may share the file. */
static accy_status remove_winner(struct stamps *known, struct record **at, const struct record *key,
                                 accy_error *error) {
    while (*at && !compare_keys(*at, key)) {
        accy_status status = check_current(known, key->resolved, *at, error);
        if (status == ACCY_ERR_NO_MATCH)
            at = &(*at)->next;
        else if (status)
            return status;
        else
            *at = (*at)->next;
    }
    return ACCY_OK;
}

/* Decides the first key among the measurements, and takes its own off them. *place moves along the winners.
 */
static accy_status decide_first(accy_tuning *tuning, struct stamps *known, struct record ***place,
                                double margin, uint32_t *winners, accy_error *error) {
    struct record *fastest = tuning->measurements, *second = NULL, *rest = fastest->next;
    size_t taken = 1;
    for (; rest && !compare_keys(rest, fastest); rest = rest->next, taken++) {
        if (rest->nanoseconds < fastest->nanoseconds) {
            second = fastest;
            fastest = rest;
        } else if (!second || rest->nanoseconds < second->nanoseconds) {
            second = rest;
        }
    }
    struct record winner = *fastest;
    round_extents(&winner);
    while (**place && compare_keys(**place, &winner) < 0)
        *place = &(**place)->next;
    bool leads = second && (double)(second->nanoseconds - winner.nanoseconds) * 100 >=
                               margin * (double)winner.nanoseconds;
    if (leads)
        TRY(stamp_record(known, winner.resolved, &winner, error));
    if (second)
        TRY(remove_winner(known, *place, &winner, error));
    tuning->measurements = rest, tuning->measurement_count -= taken;
    if (!leads)
        return ACCY_OK;
    winner.next = **place;
    *fastest = winner;
    **place = fastest;
    ++*winners;
    return ACCY_OK;
}

accy_status accy_tuning_pick(accy_tuning *tuning, double margin_percent, uint32_t *winners,
                             accy_error *error) {
    uint32_t count = 0;
    struct stamps known = {0};
    if (!tuning)
        return no_table(error);
    if (!(margin_percent >= 0))
        return fail(error, ACCY_ERR_ARGUMENT, "the margin must be 0 percent or more");
    order_measurements(tuning);
    for (struct record **place = &tuning->winners; tuning->measurements;)
        TRY(decide_first(tuning, &known, &place, margin_percent > 0 ? margin_percent : DEFAULT_MARGIN_PERCENT,
                         &count, error));
    if (winners)
        *winners = count;
    return ACCY_OK;
}

static accy_status find_winner(const accy_tuning *tuning, struct record *key, const char **structure,
                               const char **stale, accy_error *error) {
    struct stamps known = {0};
    round_extents(key);
    for (const struct record *winner = tuning->winners; winner; winner = winner->next) {
        if (compare_keys(winner, key))
            continue;
        accy_status status = check_current(&known, key->resolved, winner, error);
        *(status ? stale : structure) = winner->structure;
        if (status != ACCY_ERR_NO_MATCH)
            return status;
    }
    return fail(error, ACCY_ERR_NO_MATCH, "the tuning table has %s for %s with n up to %" PRIu64 " on %s%s",
                *stale ? "a stale winner" : "no winner", key->problem, key->extents[EXTENT_N], key->device,
                *stale ? ": it was timed with other kernels, so tune again" : "");
}

static accy_status resolve(const accy_tuning *tuning, const accy_tuning_key *key, const char **structure,
                           const char **stale, accy_error *error) {
    struct arena arena = {0};
    struct record record;
    *structure = *stale = NULL;
    accy_status status = read_key(key, &arena, &record, error);
    status = status ? status : find_winner(tuning, &record, structure, stale, error);
    arena_free(&arena);
    return status;
}

accy_status accy_tuning_resolve(const accy_tuning *tuning, const accy_tuning_key *key, const char **structure,
                                accy_error *error) {
    const char *stale = NULL;
    if (!tuning)
        return no_table(error);
    if (!structure)
        return fail(error, ACCY_ERR_ARGUMENT, "the place for the structure is NULL");
    return resolve(tuning, key, structure, &stale, error);
}

bool has_stale_winner(const accy_plan *plan, const accy_tuning *tuning, const accy_args *args,
                      accy_error *why) {
    accy_device_info device = plan->registry->device->info;
    device.size = sizeof device;
    const accy_tuning_key key = {sizeof key,   .device = &device,  .problem = plan->problem,
                                 .n = args->n, .rows = args->rows, .k = args->k};
    const char *structure = NULL, *stale = NULL;
    return tuning && !plan->problem->structure &&
           resolve(tuning, &key, &structure, &stale, why) == ACCY_ERR_NO_MATCH && stale;
}
