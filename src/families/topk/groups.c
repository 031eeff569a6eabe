/* Long rows: the whole device finds the best score in each group of neighbours, and a block for each row then
 * reads only the best k groups again. Nothing is sampled and nothing can overflow, whatever the input. */
#include "families/topk/topk.h"

enum { THREADS = 256, GREATEST_GROUP = 4096, WIDEST_TEAM = 8 };

/* So large that the groups' scores take at most a sixteenth of the keys' bytes. */
static uint32_t least_group(const accy_problem *problem) {
    uint32_t bytes = 0, group = WARP_SIZE;
    for (uint32_t i = 0; i < problem->key_count; i++)
        bytes += key_bytes(&problem->keys[i]);
    while (group * bytes < 16 * score_words(problem) * sizeof(uint32_t))
        group *= 2;
    return group;
}

/* The lanes that share a group. Together they read whole sectors. */
static uint32_t team_size(const accy_problem *problem) {
    return (uint32_t)min_u64(WIDEST_TEAM, least_group(problem) / vector_length(problem));
}

struct groups groups_of(accy_builder *b, const accy_problem *problem, const struct top_row *row,
                        accy_access access) {
    struct groups groups = {accy_param(b, "group", ACCY_U32, ACCY_SCALAR)};
    accy_val length = accy_cast(b, ACCY_U32, row->length);
    groups.size_bits = accy_sub(b, 31, accy_leading_zeros(b, groups.size));
    accy_val head = elements_to_vector(b, problem, row->in), start = accy_mul(b, row->index, row->length);
    if (problem->layout == ACCY_SEGMENTS) {
        /* They share the groups of the whole array, so those that overlap write the same bests. */
        head = elements_to_vector(b, problem, accy_u64(b, 0));
        head = accy_and(b, accy_sub(b, head, accy_cast(b, ACCY_U32, row->in)), accy_sub(b, groups.size, 1));
        start = accy_add(b, row->in, accy_cast(b, ACCY_U64, head));
    }
    groups.head = accy_min(b, head, length);
    groups.count = accy_shr(b, accy_sub(b, length, groups.head), groups.size_bits);
    /* Rounded down, disjoint ranges of elements give disjoint ranges of whole groups. */
    groups.bests = accy_slice(b, accy_param(b, "bests", ACCY_U32, access),
                              accy_mul(b, accy_shr(b, start, groups.size_bits), score_words(problem)));
    return groups;
}

static struct score best_of_group(accy_builder *b, const accy_problem *problem, accy_val first,
                                  accy_val size) {
    uint32_t vector = vector_length(problem), team = team_size(problem);
    accy_val own = accy_mul(b, accy_and(b, accy_thread(b), team - 1), vector);
    first = accy_add(b, first, accy_cast(b, ACCY_U64, own));
    struct score scores[MAX_VECTOR_BYTES + 1] = {worst_score(b, score_words(problem))};
    ACCY_FOLD (b, offset, 0, size, team * vector, scores->word, scores->words) {
        load_score_vector(b, problem, first, offset, scores + 1);
        *scores = least_score(b, scores, vector + 1, 1);
    }
    return least_score(b, scores, 1, team);
}

static void group_best_body(accy_builder *b, const accy_instance *instance) {
    const accy_problem *problem = instance->problem;
    uint32_t team = team_size(problem), teams = instance->threads / team;
    EACH_TASK (b, task, task_count(b, instance)) {
        struct task own = task_at(b, instance, task);
        struct top_row row = own.row;
        struct groups groups = groups_of(b, problem, &row, ACCY_WRITE);
        accy_val step = accy_mul(b, accy_cast(b, ACCY_U32, part_count(b, instance)), teams);
        accy_val warp_first =
            accy_add(b, accy_mul(b, own.number, teams), accy_mul(b, warp_index(b), WARP_SIZE / team));
        accy_val count = accy_select(b, accy_eq(b, row.kept, 0), 0, groups.count);
        ACCY_FOLD (b, first, warp_first, count, step, NULL, 0) {
            accy_val group = accy_add(b, first, accy_div(b, accy_lane(b), team));
            accy_val start = accy_mul(b, accy_min(b, group, accy_sub(b, count, 1)), groups.size);
            start = accy_add(b, row.in, accy_cast(b, ACCY_U64, accy_add(b, start, groups.head)));
            struct score best = best_of_group(b, problem, start, groups.size);
            accy_val leads = accy_eq(b, accy_and(b, accy_thread(b), team - 1), 0);
            ACCY_GUARD_DO (b, accy_and(b, leads, accy_lt(b, group, count))) {
                accy_val words = accy_slice(b, groups.bests, accy_mul(b, group, best.words));
                for (uint32_t i = 0; i < best.words; i++)
                    accy_store_as(b, words, i, best.word[i],
                                  problem->layout == ACCY_SEGMENTS ? ACCY_RELAXED : ACCY_PLAIN);
            }
        }
    }
}

TUNED_FAMILY(topk, group_best, 0, "the best key in each group of neighbours");

void stage_groups(accy_pipeline *p, const accy_problem *problem, uint32_t variant) {
    /* The row's block reads length / group scores, and k * group elements. A power of two near the square
     * root of length / k balances them. A listed segment may be as long as the array. */
    const char *group = "", *seats = variant ? "most_listed" : "busy_rows";
    for (uint32_t size = least_group(problem); size < GREATEST_GROUP; size *= 2)
        group = pipeline_text(p, "%ssparsity < %u ? %u : ", group, 2 * size * size, size);
    accy_pipeline_define(p, "sparsity", variant ? "n / k" : "length / k");
    accy_pipeline_define(p, "group", "%s%u", group, GREATEST_GROUP);
    accy_pipeline_define(p, "group_parts", "min(ceil(n / group, %u), ceil(16 * multiprocessors, %s))",
                         THREADS / team_size(problem), variant ? "1" : "rows");
    accy_pipeline_buffer(p, ACCY_INTERMEDIATE, "bests", ACCY_U32, "%s ? total / group * %u : 0", seats,
                         score_words(problem));
    const accy_instance instance = {sizeof instance, THREADS, .variant = variant, .problem = problem};
    ACCY_WHEN (p, "%s", seats) {
        accy_pipeline_define(p, "most_tasks", "%s + 32 * multiprocessors", seats);
        accy_pipeline_stage(p, &group_best_family, &instance,
                            "bests, roster?, parts = group_parts, grid = min(%s * group_parts, %s)", seats,
                            variant ? "8 * multiprocessors" : pipeline_text(p, "%u", MAX_GRID));
        stage_blocks(p, problem, variant | BY_GROUPS);
    }
}

static void describe(accy_pipeline *p, const accy_problem *problem) {
    define_top_k_shape(p, problem);
    require_block_shape(p, problem);
    define_small(p, problem);
    stage_groups(p, problem, 0);
}

const struct structure top_k_groups = {
    "groups", "the best of each group of keys, then only the best k groups", ACCY_TOP_K, describe};
