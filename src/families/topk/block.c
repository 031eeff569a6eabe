/* A block serves each row and writes its results, all in one launch. */
#include "families/topk/shortlist.h"

enum { SMALL_THREADS = 128, SMALL_K = 256, USUAL_K = 2048, LARGE_K = 4096, NTH_THREADS = 512 };

/* ---- Shapes ---- */

static uint32_t shared_bytes(const accy_instance *block) {
    uint32_t entry = 4 * (score_words(block->problem) + 1), odds_and_ends = 1024 + 3 * block->threads;
    return shortlist_capacity(block->threads, block->k) * (entry + 2) +
           4 * block_bucket_count(block->threads) + (FINALISTS + block->threads / 16) * entry + odds_and_ends;
}

/* Wide scores, or little shared memory, leave room for fewer threads and entries. */
static accy_instance fit_block(const accy_problem *problem, uint32_t threads, uint32_t k, uint32_t bytes) {
    accy_instance block = {sizeof block, threads, .k = k, .problem = problem};
    while (shared_bytes(&block) > bytes) {
        if (block.threads > 256 || block.k < 2 * block.threads)
            block.threads /= 2;
        else
            block.k /= 2;
    }
    return block;
}

accy_instance usual_block(const struct policy *policy, const accy_problem *problem) {
    return fit_block(problem, (uint32_t)option_or(problem, OPTION_SELECT_THREADS, policy->select->threads),
                     USUAL_K, (uint32_t)min_u64(policy->shared_bytes, policy->select->shared_bytes));
}

accy_instance large_block(const struct policy *policy, const accy_problem *problem) {
    return fit_block(problem, score_words(problem) > 2 ? 512 : 1024, LARGE_K, policy->shared_bytes);
}

uint32_t block_greatest_k(const struct policy *policy, const accy_problem *problem) {
    return large_block(policy, problem).k;
}

/* ---- Top-k ---- */

struct selection {
    const struct elements *elements;
    struct source row;
    struct groups groups;
    accy_val chosen, chosen_count; /* the numbers of the best groups, in shared memory */
};

static struct score group_best(accy_builder *b, const void *context, accy_val group) {
    const struct selection *s = context;
    uint32_t words = score_words(s->elements->problem);
    accy_val best = accy_slice(b, s->groups.bests, accy_mul(b, group, words));
    return with_position(read_score(b, best, words, accy_u32(b, 1)), group);
}

/* The elements of the chosen groups, then those before and after all groups. */
static struct score chosen_element(accy_builder *b, const void *context, accy_val index) {
    const struct selection *s = context;
    const struct groups *groups = &s->groups;
    accy_val slot = accy_shr(b, index, groups->size_bits);
    accy_val group = accy_load(b, s->chosen, accy_min(b, slot, s->chosen_count));
    accy_val offset = accy_and(b, index, accy_sub(b, groups->size, 1));
    accy_val inside = accy_add(b, accy_add(b, accy_mul(b, group, groups->size), groups->head), offset);
    accy_val loose = accy_sub(b, index, accy_mul(b, s->chosen_count, groups->size));
    accy_val outside = accy_select(b, accy_lt(b, loose, groups->head), loose,
                                   accy_add(b, loose, accy_mul(b, groups->count, groups->size)));
    return s->row.score_at(b, s->row.context,
                           accy_select(b, accy_lt(b, slot, s->chosen_count), inside, outside));
}

/* Each of the k best groups has an element that beats all of any other group, so the others cannot matter. */
static void select_by_groups(accy_builder *b, const struct shortlist *list, const struct elements *elements,
                             accy_val kept) {
    struct selection s = {elements, row_source(b, elements),
                          groups_of(b, elements->problem, &elements->row, ACCY_READ)};
    struct score limit = worst_score(b, list->words);
    s.chosen = accy_view(b, list->order, ACCY_U32);
    s.chosen_count = accy_min(b, s.groups.count, kept);
    shortlist_select(b, list, &(struct source){s.groups.count, group_best, &s}, kept, &limit);
    ACCY_FOLD (b, slot, accy_thread(b), s.chosen_count, accy_builder_threads(b), NULL, 0) {
        struct score entry = shortlist_entry(b, list, slot);
        accy_store(b, s.chosen, slot, position_of(&entry));
    }
    /* Elements outside all groups read this slot, and ignore it. */
    store_once(b, accy_slice(b, s.chosen, s.chosen_count), 0, accy_u32(b, 0));
    accy_val skipped = accy_mul(b, accy_sub(b, s.groups.count, s.chosen_count), s.groups.size);
    limit.word[limit.words - 1] = accy_u32(b, UINT32_MAX);
    shortlist_select(b, list, &(struct source){accy_sub(b, s.row.count, skipped), chosen_element, &s}, kept,
                     &limit);
}

void write_entry_result(accy_builder *b, const void *context, accy_val rank, const struct score *entry) {
    const struct elements *elements = context;
    write_result(b, elements->problem, &elements->row, rank, position_of(entry), entry);
}

void fill_rest(accy_builder *b, const struct elements *elements) {
    const accy_problem *problem = elements->problem;
    if (!may_flag(problem))
        return;
    accy_val first = accy_add(b, elements->row.kept, accy_cast(b, ACCY_U64, accy_thread(b)));
    ACCY_FOLD (b, slot, first, scalar(b, "k"), accy_builder_threads(b), NULL, 0) {
        write_fill(b, problem, &elements->row, slot);
    }
}

/* Gives the number of entries. */
static accy_val list_best(accy_builder *b, const accy_instance *instance, const struct shortlist *list,
                          const struct elements *elements, accy_val kept) {
    if (instance->variant & BY_GROUPS) {
        select_by_groups(b, list, elements, kept);
        return kept;
    }
    accy_val count = accy_u32(b, 0);
    if (!(instance->variant & UNSAMPLED))
        shortlist_sample(b, list, elements, accy_u32(b, 0), accy_u32(b, 1), &count);
    ACCY_GUARD_WITH (b, accy_or(b, accy_lt(b, count, kept), accy_gt(b, count, list->capacity)), &count, 1) {
        struct source row = row_source(b, elements);
        struct score limit = worst_score(b, list->words);
        shortlist_select(b, list, &row, kept, &limit);
        count = kept;
    }
    return count;
}

static void select_row(accy_builder *b, const accy_instance *instance, const struct elements *elements) {
    struct shortlist list = shortlist_create(b, instance);
    accy_val kept = accy_cast(b, ACCY_U32, elements->row.kept);
    fill_rest(b, elements);
    ACCY_GUARD_DO (b, accy_ne(b, kept, 0)) {
        accy_val count = list_best(b, instance, &list, elements, kept);
        shortlist_rank(b, &list, count, kept, write_entry_result, elements);
    }
}

static void block_select_body(accy_builder *b, const accy_instance *instance) {
    serve_rows(b, instance, select_row);
}

TUNED_FAMILY(topk, block_select, ACCY_TAKES_K | ACCY_POWER_OF_TWO,
             "a block keeps the best k of a row in shared memory");

/* ---- Order statistics ---- */

/* A rank that is among the last one's finalists, as a median's second is, costs nothing. */
static void find_ranks(accy_builder *b, const accy_instance *instance, const struct elements *elements) {
    const accy_problem *problem = instance->problem;
    const struct top_row *row = &elements->row;
    struct source source = row_source(b, elements);
    uint32_t words = score_words(problem) + 1;
    accy_var skipped = accy_variable(b, accy_u32(b, 0)), count = accy_variable(b, accy_u32(b, 0));
    ACCY_FOLD (b, slot, accy_u64(b, 0), scalar(b, "k"), 1, NULL, 0) {
        accy_val rank = accy_cast(b, ACCY_U32, accy_min(b, rank_at(b, problem, row, slot), row->length));
        accy_val exists = accy_lt(b, rank, source.count);
        ACCY_GUARD_DO (
            b, accy_and(b, exists, accy_ge(b, accy_sub(b, rank, accy_get(b, skipped)), accy_get(b, count)))) {
            struct finalists found =
                find_finalists(b, &source, whole_window(b, words), source.count, accy_add(b, rank, 1));
            accy_set(b, skipped, found.skipped);
            accy_set(b, count, found.count);
        }
        ACCY_GUARD_DO (b, accy_eq(b, accy_thread(b), 0)) {
            ACCY_GUARD_DO (b, exists) {
                struct score entry = finalist(b, words, accy_sub(b, rank, accy_get(b, skipped)));
                write_entry_result(b, elements, slot, &entry);
                accy_else(b);
                write_fill(b, problem, row, slot);
            }
        }
    }
}

static void block_nth_body(accy_builder *b, const accy_instance *instance) {
    serve_rows(b, instance, find_ranks);
}

TUNED_FAMILY(topk, block_nth, ACCY_POWER_OF_TWO, "a block closes in on each rank of a row");

/* ---- Pipelines ---- */

static accy_instance small_block(const accy_pipeline *p, const accy_problem *problem) {
    return fit_block(problem, SMALL_THREADS, SMALL_K, policy_of(p)->shared_bytes);
}

/* Small blocks waste less on each row, but it takes many of them to fill the device. */
void define_small(accy_pipeline *p, const accy_problem *problem) {
    accy_pipeline_define(p, "small", "%s <= %u && length <= (rows < 8 * multiprocessors ? %u : %u)",
                         problem->operation == ACCY_NTH ? "0" : "width", small_block(p, problem).k,
                         policy_of(p)->select->small_up_to / 8, policy_of(p)->select->small_up_to);
}

void require_block_shape(accy_pipeline *p, const accy_problem *problem) {
    if (problem->operation == ACCY_TOP_K)
        accy_pipeline_require(p, "k is too large for this structure: radix takes any", "width <= %u",
                              block_greatest_k(policy_of(p), problem));
    accy_pipeline_require(p, "the rows are too long for this structure: radix takes any", "n <= %u",
                          LONGEST_BLOCK_ROW);
}

static void stage_block(accy_pipeline *p, accy_instance block, uint32_t variant, const char *condition) {
    block.variant = variant;
    ACCY_WHEN (p, "%s", condition) {
        accy_pipeline_stage(p,
                            block.problem->operation == ACCY_NTH ? &block_nth_family : &block_select_family,
                            &block, "bests?, roster?, grid = min(busy_rows, %s)",
                            variant & LISTED  ? "min(most_listed, 2 * multiprocessors)"
                            : variant & SIFTS ? pipeline_text(p, "%u * multiprocessors", 4096 / block.threads)
                                              : pipeline_text(p, "%u", MAX_GRID));
    }
}

void stage_blocks(accy_pipeline *p, const accy_problem *problem, uint32_t variant) {
    accy_instance usual = usual_block(policy_of(p), problem), large = large_block(policy_of(p), problem);
    /* Only long rows are listed. */
    const char *not_small = variant & LISTED ? "1" : "!small";
    if (!(variant & LISTED))
        stage_block(p, small_block(p, problem), variant, "small");
    if (problem->operation == ACCY_NTH)
        usual = (accy_instance){sizeof usual, NTH_THREADS, .problem = problem};
    if (problem->operation == ACCY_NTH || usual.k >= large.k) {
        stage_block(p, usual, variant, not_small);
        return;
    }
    stage_block(p, usual, variant, pipeline_text(p, "%s && width <= %u", not_small, usual.k));
    stage_block(p, large, variant, pipeline_text(p, "width > %u", usual.k));
}

static void describe(accy_pipeline *p, const accy_problem *problem) {
    define_top_k_shape(p, problem);
    require_block_shape(p, problem);
    define_small(p, problem);
    stage_blocks(p, problem, option_value(problem, OPTION_SELECT_SAMPLES) ? 0 : UNSAMPLED);
}

const struct structure top_k_block = {"block", "a block reads each row once, against a sampled threshold",
                                      ACCY_TOP_K, describe,
                                      TAKES(OPTION_SELECT_THREADS, OPTION_SELECT_SAMPLES)};
const struct structure nth_block = {"block", "a block narrows a window of keys around each rank", ACCY_NTH,
                                    describe};
