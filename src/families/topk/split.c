/* Long rows, in one read by the whole device. Each part of a row hands on a list of its best, and a bound
 * within which it has left out nothing. If k entries are within all the bounds, they hold the answer. The
 * rows for which they are not go on the roster, for the groups; those kernels leave at once if it is empty.
 */
#include "families/topk/shortlist.h"

enum { SPARE_QUOTA = 24, LEAST_PART = 8192 };

/* For each word of a row's entries: `quota` slots for each part, and then the parts' bounds. Lists are padded
 * with the worst score, which is within no bound, since reserving room would cost a round trip. */
struct lists {
    uint32_t words;
    accy_val cells, parts, quota, slots, stride;
};

static struct lists lists_of(accy_builder *b, const struct elements *elements, accy_access access) {
    struct lists lists = {score_words(elements->problem) + 1, accy_param(b, "lists", ACCY_U32, access)};
    lists.parts = accy_cast(b, ACCY_U32, scalar(b, "parts"));
    lists.quota = accy_param(b, "quota", ACCY_U32, ACCY_SCALAR);
    lists.slots = accy_mul(b, lists.parts, lists.quota);
    lists.stride = accy_add(b, lists.slots, lists.parts);
    accy_val row_cells = accy_cast(b, ACCY_U64, accy_mul(b, lists.stride, lists.words));
    lists.cells = accy_slice(b, lists.cells, accy_mul(b, elements->row.index, row_cells));
    return lists;
}

static struct score listed_entry(accy_builder *b, const void *context, accy_val slot) {
    const struct lists *lists = context;
    return read_score(b, accy_slice(b, lists->cells, slot), lists->words, lists->stride);
}

/* ---- The parts ---- */

struct handover {
    struct lists lists;
    accy_val first, bound, handed; /* two slots, and a count */
};

static void hand_on(accy_builder *b, const struct handover *h, accy_val slot, const struct score *entry) {
    write_score(b, accy_slice(b, h->lists.cells, slot), entry, h->lists.stride);
}

static void hand_on_ranked(accy_builder *b, const void *context, accy_val rank, const struct score *entry) {
    const struct handover *h = context;
    hand_on(b, h, accy_add(b, h->first, rank), entry);
    ACCY_GUARD_DO (b, accy_eq(b, accy_add(b, rank, 1), h->handed)) {
        hand_on(b, h, h->bound, entry);
    }
}

static void select_part(accy_builder *b, const accy_instance *instance, const struct elements *elements,
                        accy_val part) {
    struct shortlist list = shortlist_create(b, instance);
    struct handover h = {lists_of(b, elements, ACCY_WRITE)};
    accy_val count, quota = h.lists.quota;
    struct score limit = shortlist_sample(b, &list, elements, part, h.lists.parts, &count);
    accy_val lost = accy_gt(b, count, list.capacity),
             trims = accy_and(b, accy_gt(b, count, quota), accy_not(b, lost));
    h.first = accy_mul(b, part, quota);
    h.bound = accy_add(b, h.lists.slots, part);
    h.handed = accy_select(b, trims, accy_min(b, quota, accy_cast(b, ACCY_U32, elements->row.kept)),
                           accy_select(b, lost, 0, count));
    ACCY_FOLD (b, slot, accy_add(b, h.handed, accy_thread(b)), quota, instance->threads, NULL, 0) {
        struct score padding = worst_score(b, list.words);
        hand_on(b, &h, accy_add(b, h.first, slot), &padding);
    }
    ACCY_GUARD_DO (b, trims) {
        shortlist_rank(b, &list, count, h.handed, hand_on_ranked, &h);
        accy_else(b);
        ACCY_FOLD (b, slot, accy_thread(b), h.handed, instance->threads, NULL, 0) {
            struct score entry = shortlist_entry(b, &list, slot);
            hand_on(b, &h, accy_add(b, h.first, slot), &entry);
        }
        ACCY_GUARD_DO (b, accy_eq(b, accy_thread(b), 0)) {
            limit = select_score(b, lost, uniform_score(b, list.words, 0), &limit);
            hand_on(b, &h, h.bound, &limit);
        }
    }
}

static void part_select_body(accy_builder *b, const accy_instance *instance) {
    struct task task = task_at(b, instance, accy_cast(b, ACCY_U64, accy_block(b)));
    ACCY_GUARD_DO (b, accy_eq(b, accy_block(b), 0)) {
        store_once(b, accy_param(b, "roster", ACCY_U64, ACCY_WRITE), 0, accy_u64(b, 0));
    }
    ACCY_GUARD_DO (b, accy_ne(b, task.row.kept, 0)) {
        select_part(b, instance, &(struct elements){instance->problem, task.row}, task.number);
    }
}

TUNED_FAMILY(topk, part_select, ACCY_TAKES_K | ACCY_POWER_OF_TWO,
             "lists the keys of a part that pass a sampled threshold");

/* ---- Joining them ---- */

/* Each warp works it out for itself. */
static struct score tightest_bound(accy_builder *b, const struct lists *lists) {
    struct score bound = worst_score(b, lists->words);
    ACCY_FOLD (b, slot, accy_add(b, lists->slots, accy_lane(b)), lists->stride, WARP_SIZE, bound.word,
               bound.words) {
        struct score other = listed_entry(b, lists, slot);
        bound = select_score(b, scores_before(b, &other, &bound), other, &bound);
    }
    return least_score(b, &bound, 1, WARP_SIZE);
}

static void join_parts_body(accy_builder *b, const accy_instance *instance) {
    const accy_problem *problem = instance->problem;
    struct elements elements = {problem, top_row_at(b, problem, accy_cast(b, ACCY_U64, accy_block(b)))};
    struct shortlist list = shortlist_create(b, instance);
    struct lists lists = lists_of(b, &elements, ACCY_READ);
    accy_val kept = accy_cast(b, ACCY_U32, elements.row.kept);
    fill_rest(b, &elements);
    ACCY_GUARD_DO (b, accy_ne(b, kept, 0)) {
        store_once(b, list.count, 0, accy_u32(b, 0));
        struct window proven = {uniform_score(b, list.words, 0), tightest_bound(b, &lists)};
        accy_barrier(b);
        visit_window(b, &(struct source){lists.slots, listed_entry, &lists}, &proven, shortlist_add, &list);
        accy_barrier(b);
        accy_val count = accy_load(b, list.count, 0);
        ACCY_GUARD_DO (b, accy_and(b, accy_le(b, kept, count), accy_le(b, count, list.capacity))) {
            shortlist_rank(b, &list, count, kept, write_entry_result, &elements);
            accy_else(b);
            ACCY_GUARD_DO (b, accy_eq(b, accy_thread(b), 0)) {
                enlist(b, elements.row.index);
            }
        }
    }
}

TUNED_FAMILY(topk, join_parts, ACCY_TAKES_K | ACCY_POWER_OF_TWO,
             "the best k of the parts' lists, if they are sure to hold them");

static void describe(accy_pipeline *p, const accy_problem *problem) {
    const struct policy *policy = policy_of(p);
    const accy_instance usual = usual_block(policy, problem), large = large_block(policy, problem);
    uint32_t blocks = (uint32_t)option_value(problem, OPTION_SPLIT_BLOCKS);
    define_top_k_shape(p, problem);
    require_block_shape(p, problem);
    /* A sample says too little about a part of millions. */
    accy_pipeline_define(p, "least_parts", "max(max(min(ceil(length, %u), 16), ceil(length, %u)), 2)",
                         policy->select->block_up_to, 8 * policy->select->block_up_to);
    accy_pipeline_define(p, "parts", "max(least_parts, min(%u * multiprocessors / rows, ceil(length, %u)))",
                         blocks, LEAST_PART);
    accy_pipeline_define(p, "tasks", "min(rows * parts, rows * least_parts + %u * multiprocessors)", blocks);
    accy_pipeline_require(p, "there are too many rows for structure split", "tasks <= %u", MAX_GRID);
    /* A part's share of the winners passes this less than once in a million runs. */
    accy_pipeline_define(p, "quota", "(width + width / 2) / parts + %u", SPARE_QUOTA);
    accy_pipeline_define(p, "most_listed", "busy_rows");
    accy_pipeline_buffer(p, ACCY_INTERMEDIATE, "lists", ACCY_U32,
                         "(rows * (width + width / 2) + tasks * %u) * %u", SPARE_QUOTA + 1,
                         score_words(problem) + 1);
    accy_pipeline_buffer(p, ACCY_INTERMEDIATE, "roster", ACCY_U64, "rows + 1");
    ACCY_WHEN (p, "busy_rows") {
        accy_pipeline_stage(p, &part_select_family, &usual, "lists, roster, grid = tasks");
        accy_pipeline_define(p, "many", "width > %u || parts * quota > %u", usual.k / 4, 2 * usual.k);
        ACCY_WHEN (p, "many") {
            accy_pipeline_stage(p, &join_parts_family, &large, "lists, roster, grid = rows");
        }
        ACCY_WHEN (p, "!many") {
            accy_pipeline_stage(p, &join_parts_family, &usual, "lists, roster, grid = rows");
        }
    }
    stage_groups(p, problem, LISTED);
}

const struct structure top_k_split = {
    "split", "several blocks read each row once, against sampled thresholds", ACCY_TOP_K, describe,
    TAKES(OPTION_SELECT_THREADS, OPTION_SPLIT_BLOCKS)};
