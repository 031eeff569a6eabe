/* A block selects from each row with a shortlist, sorts it and writes the results, all in one launch. */
#include "families/topk/shortlist.h"

enum { SHARED_WORDS = 15 << 10, BY_GROUPS = 1 };

struct block_shape {
    uint32_t threads, greatest_k;
};
static const struct block_shape small_block = {128, 256}, large_block = {512, 2048};

/* Wide scores leave room for fewer entries. */
static struct block_shape fit_shape(const accy_problem *problem, struct block_shape shape) {
    uint32_t words = score_words(problem) + 1;
    while (shortlist_capacity(shape.threads, shape.greatest_k) * words + shape.greatest_k > SHARED_WORDS) {
        if (shape.greatest_k >= 2 * shape.threads)
            shape.greatest_k /= 2;
        else
            shape.threads /= 2;
    }
    return shape;
}

uint32_t block_greatest_k(const accy_problem *problem) {
    return fit_shape(problem, large_block).greatest_k;
}

struct selection {
    const accy_problem *problem;
    struct top_row row;
    struct groups groups;
    accy_val chosen, chosen_count; /* the numbers of the best groups, in shared memory */
};

static struct score row_element(accy_builder *b, const void *context, accy_val position) {
    const struct selection *s = context;
    return with_position(load_score(b, s->problem, s->row.in, position), position);
}

static struct score group_best(accy_builder *b, const void *context, accy_val group) {
    const struct selection *s = context;
    uint32_t words = score_words(s->problem);
    return with_position(read_score(b, accy_slice(b, s->groups.bests, accy_mul(b, group, words)), words, 1),
                         group);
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
    return row_element(b, context, accy_select(b, accy_lt(b, slot, s->chosen_count), inside, outside));
}

/* Each of the k best groups has an element that beats all of any other group, so the others cannot matter. */
static struct source choose_groups(accy_builder *b, struct selection *s, const struct shortlist *list,
                                   uint32_t greatest_k) {
    s->groups = groups_of(b, s->problem, &s->row, ACCY_READ);
    s->chosen = accy_shared(b, "chosen", ACCY_U32, greatest_k + 1);
    s->chosen_count = accy_min(b, s->groups.count, list->kept);
    shortlist_select(b, list, &(struct source){s->groups.count, group_best, s});
    ACCY_FOLD (b, slot, accy_thread(b), s->chosen_count, accy_builder_threads(b), NULL, 0) {
        accy_store(b, s->chosen, slot, shortlist_position(b, list, slot));
    }
    /* Elements outside all groups read this slot, and ignore it. */
    ACCY_GUARD_DO (b, accy_eq(b, accy_thread(b), 0)) {
        accy_store(b, s->chosen, s->chosen_count, 0);
    }
    accy_val skipped = accy_mul(b, accy_sub(b, s->groups.count, s->chosen_count), s->groups.size);
    return (struct source){accy_sub(b, accy_cast(b, ACCY_U32, s->row.length), skipped), chosen_element, s};
}

static void select_row(accy_builder *b, const accy_instance *instance, struct selection *s) {
    const accy_problem *problem = s->problem;
    struct shortlist list =
        shortlist_create(b, score_words(problem) + 1, instance->k, accy_cast(b, ACCY_U32, s->row.kept));
    struct source elements = instance->variant == BY_GROUPS
                                 ? choose_groups(b, s, &list, instance->k)
                                 : (struct source){accy_cast(b, ACCY_U32, s->row.length), row_element, s};
    shortlist_select(b, &list, &elements);
    if (!(problem->flags & ACCY_UNSORTED))
        shortlist_sort(b, &list);
    ACCY_FOLD (b, slot, accy_thread(b), list.kept, instance->threads, NULL, 0) {
        write_result(b, problem, &s->row, slot, shortlist_position(b, &list, slot));
    }
}

static void block_select_body(accy_builder *b, const accy_instance *instance) {
    const accy_problem *problem = instance->problem;
    EACH_TASK (b, index, scalar(b, "rows")) {
        struct selection s = {problem, top_row_at(b, problem, index)};
        ACCY_GUARD_DO (b, accy_ne(b, s.row.kept, 0)) {
            select_row(b, instance, &s);
        }
        accy_val first = accy_add(b, s.row.kept, accy_cast(b, ACCY_U64, accy_thread(b)));
        ACCY_FOLD (b, slot, first, scalar(b, "k"), instance->threads, NULL, 0) {
            write_fill(b, problem, &s.row, slot);
        }
    }
}

TUNED_FAMILY(topk, block_select, ACCY_TAKES_K | ACCY_POWER_OF_TWO,
             "a block keeps the best k of a row in shared memory");

static void stage_shape(accy_pipeline *p, const accy_problem *problem, struct block_shape shape,
                        bool by_groups) {
    accy_pipeline_stage(p, &block_select_family,
                        ACCY_STRUCT(accy_instance, .threads = shape.threads, .k = shape.greatest_k,
                                    .variant = by_groups ? BY_GROUPS : 0, .problem = problem),
                        "bests?, grid = min(busy_rows, %u)", MAX_GRID);
}

void stage_block_select(accy_pipeline *p, const accy_problem *problem, bool by_groups) {
    struct block_shape small = fit_shape(problem, small_block), large = fit_shape(problem, large_block);
    accy_pipeline_require(p, "k is too large for this structure: radix takes any", "width <= %u",
                          large.greatest_k);
    accy_pipeline_require(p, "the rows are too long for this structure: radix takes any", "n <= %u",
                          LONGEST_BLOCK_ROW);
    /* Small blocks waste less on each cut, but it takes many of them to fill the device. */
    accy_pipeline_define(p, "small", "width <= %u && (length <= 2048 || rows >= 8 * multiprocessors)",
                         small.greatest_k);
    ACCY_WHEN (p, "small") {
        stage_shape(p, problem, small, by_groups);
    }
    ACCY_WHEN (p, "!small") {
        stage_shape(p, problem, large, by_groups);
    }
}

static void describe(accy_pipeline *p, const accy_problem *problem) {
    define_top_k_shape(p, problem);
    stage_block_select(p, problem, false);
}

const struct structure top_k_block = {"block", "a block reads each row once, against a rising threshold",
                                      ACCY_TOP_K, describe};
