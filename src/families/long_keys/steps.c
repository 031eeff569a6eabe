#include "families/long_keys/long_keys.h"
#include "families/merge/merge.h"

enum { THREADS = LETTERS };

static void stage_each(accy_pipeline *p, const accy_family *family, const accy_problem *problem,
                       const char *count, const char *arguments) {
    accy_pipeline_stage(p, family, ACCY_STRUCT(accy_instance, THREADS, .problem = problem),
                        "grid = min(ceil(%s, %u), 8 * multiprocessors), long_keys ?= keys_in, %s", count,
                        THREADS, arguments);
}

static void intermediate(accy_pipeline *p, const char *name, accy_type type, const char *extent) {
    accy_pipeline_buffer(p, ACCY_INTERMEDIATE, name, type, "%s", extent);
}

/* A flat problem with one key, and the same count in device memory. */
static accy_problem flat_like(const accy_problem *problem, accy_operation operation, const accy_key *key,
                              uint32_t flags, accy_type index_type) {
    return (accy_problem){sizeof *problem,
                          operation,
                          key,
                          .flags = flags,
                          .index_type = index_type,
                          .count_type = problem->count_type};
}

static accy_val member_word(accy_builder *b, const accy_val *args, void *user) {
    (void)user;
    return accy_or(b, accy_shl(b, accy_cast(b, ACCY_U64, args[1]), 32), accy_cast(b, ACCY_U64, args[0]));
}

/* The merge sort's pipeline has the long key's column beside its own ports. */
static void sort_members(accy_pipeline *p, const accy_problem *problem) {
    const accy_key member = {sizeof member, ACCY_U32, .fields = MEMBER_FIELDS, .function_type = ACCY_U64,
                             .function = {member_word}};
    const accy_problem *sort =
        ACCY_STRUCT(accy_problem, ACCY_SORT, &member, .flags = ACCY_IN_PLACE, .count_type = ACCY_U64);
    if (pipeline_failed(p) || problem_resolve(sort, &p->registry->arena, &sort, &p->error))
        return;
    accy_pipeline *merges = problem_pipeline(p->registry, sort, "long_ties");
    accy_type type = problem->keys->type;
    accy_pipeline_buffer(merges, ACCY_OPERAND, "skip", ACCY_U32, "1");
    accy_pipeline_buffer(merges, ACCY_OPERAND, "long_keys", storage_type(type),
                         type_in(type, STRINGS) ? "n + 1" : "2 * n");
    if (type_in(type, STRINGS)) {
        accy_pipeline_scalar(merges, "byte_count");
        accy_pipeline_buffer(merges, ACCY_OPERAND, "bytes", ACCY_U8, "byte_count");
    }
    if (problem->keys->nulls) {
        accy_pipeline_scalar(merges, "validity_offset");
        accy_pipeline_buffer(merges, ACCY_OPERAND, "validity", ACCY_U8, "ceil(n + validity_offset, 8)");
    }
    describe_merge_sort(merges, sort, long_key_of(problem));
    accy_pipeline_call(
        p, merges, "keys_in = members, keys_out = members, count = member_count, skip, long_keys = keys_in");
}

/* These launches are always enqueued, and find a count of 0 unless a large tie is out of order. */
static void settle_large_ties(accy_pipeline *p, const accy_problem *problem, const char *settled) {
    accy_problem select =
        flat_like(problem, ACCY_SELECT, ACCY_STRUCT(accy_key, ACCY_U8), ACCY_NO_KEYS_OUT, ACCY_U32);
    select.count_type = ACCY_U64;
    call_structure(p, &select, NULL,
                   "keys_in = in_large_tie, mask = in_large_tie, count = unsettled, indices = places, "
                   "count_out = member_count");
    stage_each(p, &long_pack_family, problem, "n", "member_count, places, words, order, members");
    sort_members(p, problem);
    stage_each(p, &long_unpack_family, problem, "n",
               pipeline_text(p, "member_count, places, members, settled = %s", settled));
}

/* Writes the positions of the problem's one flat key, in order, to the buffer with this name. */
static void sort_column(accy_pipeline *p, const accy_problem *problem, const char *settled) {
    const accy_problem by_words = flat_like(problem, ACCY_SORT, ACCY_STRUCT(accy_key, ACCY_U64), 0, ACCY_U32);
    pipeline_optional_name(p, "long_keys");
    intermediate(p, "skip", ACCY_U32, "1");
    intermediate(p, "alphabet", ACCY_U32, pipeline_text(p, "%u", LETTERS));
    intermediate(p, "unsorted_words", ACCY_U64, "n");
    intermediate(p, "words", ACCY_U64, "n");
    intermediate(p, "order", ACCY_U32, "n");
    intermediate(p, "unsettled", ACCY_U64, "1");
    intermediate(p, "in_large_tie", ACCY_U8, "n");
    intermediate(p, "places", ACCY_U32, "n");
    intermediate(p, "member_count", ACCY_U64, "1");
    intermediate(p, "members", ACCY_U32, pipeline_text(p, "n * %u", MEMBER_FIELDS));
    accy_pipeline_fill(p, 0xff, "skip");
    accy_pipeline_fill(p, 0, "unsettled");
    stage_each(p, &long_skip_family, problem, "n", "skip");
    if (type_in(problem->keys->type, STRINGS))
        stage_each(p, &long_alphabet_family, problem, "min(n, 1)", "skip, alphabet");
    stage_each(p, &long_words_family, problem, "n", "skip, alphabet?, words = unsorted_words");
    call_structure(p, &by_words, NULL, "keys_in = unsorted_words, keys_out = words, indices = order");
    stage_each(p, &long_settle_family, problem, "n",
               pipeline_text(p, "skip, words, order, unsettled, in_large_tie, settled = %s", settled));
    ACCY_WHEN (p, "n > %u", SMALL_TIE) {
        settle_large_ties(p, problem, settled);
    }
}

/* A pipeline whose `indices` get the ranks. A number under a null is ranked too, so that it can be restored.
 */
static accy_pipeline *ranking(accy_pipeline *p, const accy_problem *problem, accy_key key) {
    key.descending = 0;
    key.nulls = key.nulls && type_in(key.type, STRINGS) ? ACCY_NULLS_LAST : ACCY_NO_NULLS;
    const accy_problem flat = flat_like(problem, ACCY_SORT, &key, writes_keys(problem) ? 0 : ACCY_NO_KEYS_OUT,
                                        ACCY_U32),
                       *column = NULL;
    const accy_problem sum =
        flat_like(problem, ACCY_SCAN, ACCY_STRUCT(accy_key, ACCY_U32), ACCY_IN_PLACE, ACCY_NONE);
    if (pipeline_failed(p) || problem_resolve(&flat, &p->registry->arena, &column, &p->error))
        return NULL;
    accy_pipeline *ranks = problem_pipeline(p->registry, column, "long_ranks");
    intermediate(ranks, "settled", ACCY_U32, "n");
    intermediate(ranks, "heads", ACCY_U32, "n");
    sort_column(ranks, column, "settled");
    stage_each(ranks, &long_heads_family, column, "n", "skip, words, settled, heads");
    call_structure(ranks, &sum, NULL, "keys_in = heads, keys_out = heads");
    stage_each(ranks, &long_ranks_family, column, "n", "settled, heads");
    return ranks;
}

/* Ranks the key with this number, and gives the arguments that put the ranks in its place. */
static const char *rank_key(accy_pipeline *p, const accy_problem *problem, uint32_t i) {
    const accy_key *key = &problem->keys[i];
    const char *ranks = pipeline_text(p, "ranks%u", i), *results = pipeline_text(p, "result_ranks%u", i);
    const char *arguments =
        pipeline_text(p, "n = in_extent, keys_in = %s, indices = %s", port_name(PORT_KEYS_IN, i).text, ranks);
    intermediate(p, ranks, ACCY_U32, "in_extent");
    if (type_in(key->type, STRINGS))
        arguments = pipeline_text(p, "%s, bytes = %s, byte_count = %s", arguments,
                                  port_name(PORT_BYTES, i).text, numbered_name("byte_count", i).text);
    if (type_in(key->type, STRINGS) && key->nulls)
        arguments = pipeline_text(p, "%s, validity = %s, validity_offset = %s", arguments,
                                  port_name(PORT_VALIDITY, i).text, numbered_name("validity_offset", i).text);
    if (!writes_keys(problem)) {
        accy_pipeline_call(p, ranking(p, problem, *key), "%s", arguments);
        return pipeline_text(p, ", %s = %s", port_name(PORT_KEYS_IN, i).text, ranks);
    }
    bool in_place = problem->flags & ACCY_IN_PLACE;
    intermediate(p, pipeline_text(p, "numbers%u", i), ACCY_U64, "2 * in_extent");
    if (!in_place)
        intermediate(p, results, ACCY_U32, "out_extent");
    accy_pipeline_fill(p, 0xff, "%s", in_place ? ranks : results);
    accy_pipeline_call(p, ranking(p, problem, *key), "%s, keys_out = numbers%u", arguments, i);
    return pipeline_text(p, ", %s = %s, %s = %s", port_name(PORT_KEYS_IN, i).text, ranks,
                         port_name(PORT_KEYS_OUT, i).text, in_place ? ranks : results);
}

static void solve_by_ranks(accy_pipeline *p, const accy_problem *problem) {
    accy_key keys[ACCY_MAX_KEYS];
    accy_problem ranked = *problem;
    const char *arguments = "n";
    ranked.keys = memcpy(keys, problem->keys, problem->key_count * sizeof *keys);
    for (uint32_t i = 0; i < problem->key_count; i++) {
        if (!type_in(keys[i].type, LONG_KEYS))
            continue;
        arguments = pipeline_text(p, "%s%s", arguments, rank_key(p, problem, i));
        keys[i] = (accy_key){sizeof *keys, ACCY_U32, keys[i].descending, .nulls = keys[i].nulls};
    }
    call_structure(p, &ranked, problem->structure, "%s", arguments);
    pipeline_optional_name(p, "long_keys");
    for (uint32_t i = 0; writes_keys(problem) && i < problem->key_count; i++)
        if (type_in(problem->keys[i].type, LONG_KEYS))
            stage_each(p, &long_restore_family, problem, "out_extent",
                       pipeline_text(p, "ranks = %sranks%u, numbers = numbers%u, to = %s",
                                     problem->flags & ACCY_IN_PLACE ? "" : "result_", i, i,
                                     port_name(PORT_KEYS_OUT, i).text));
}

static void gather_by(accy_pipeline *p, const accy_problem *sort, accy_type unit, uint32_t width,
                      const char *arguments) {
    const accy_problem gather =
        flat_like(sort, ACCY_GATHER, ACCY_STRUCT(accy_key, unit, .fields = width), 0, sort->index_type);
    call_structure(p, &gather, NULL, "k = n, %s", arguments);
}

static void sort_alone(accy_pipeline *p, const accy_problem *problem) {
    accy_problem sort = *problem;
    const char *settled = problem->index_type ? "indices" : "settled";
    if (!problem->index_type)
        intermediate(p, settled, sort.index_type = ACCY_U32, "n");
    sort_column(p, &sort, settled);
    if (writes_keys(problem))
        gather_by(p, &sort, ACCY_U64, 2, pipeline_text(p, "positions = %s", settled));
    if (problem->value_bytes)
        gather_by(p, &sort, value_unit(problem), value_units(problem),
                  pipeline_text(p, "positions = %s, keys_in = values_in, keys_out = values_out", settled));
}

void describe_long_keys(accy_pipeline *p, const accy_problem *problem) {
    accy_pipeline_require(p, "strings and 128-bit keys span fewer than 2^32 elements", "in_extent < %u",
                          UINT32_MAX);
    if (problem->operation == ACCY_SORT && problem->key_count == 1 && problem->layout == ACCY_FLAT &&
        !(problem->flags & ACCY_IN_PLACE) && !problem->structure)
        sort_alone(p, problem);
    else
        solve_by_ranks(p, problem);
}

static const accy_family *const families[] = {
    &long_skip_family,   &long_alphabet_family, &long_words_family, &long_settle_family,  &long_pack_family,
    &long_unpack_family, &long_heads_family,    &long_ranks_family, &long_restore_family, NULL};
static const struct structure *const structures[] = {NULL};
const struct catalogue long_keys_catalogue = {families, structures};
