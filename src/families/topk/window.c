#include "families/topk/window.h"
#include "families/topk/topk.h"

enum { LOADS_AT_ONCE = 4 };

struct window whole_window(accy_builder *b, uint32_t words) {
    return (struct window){uniform_score(b, words, 0), worst_score(b, words)};
}

accy_val in_window(accy_builder *b, const struct window *window, const struct score *score) {
    return accy_not(
        b, accy_or(b, scores_before(b, score, &window->low), scores_before(b, &window->high, score)));
}

struct box empty_box(accy_builder *b, uint32_t words) {
    struct box box = {score_variable(b, uniform_score(b, words, 0))};
    box.complement = score_variable(b, uniform_score(b, words, 0));
    return box;
}

void widen_box(accy_builder *b, const struct box *box, struct score score) {
    for (uint32_t i = 0; i < score.words; i++) {
        accy_var greatest = box->greatest.word[i], complement = box->complement.word[i];
        accy_set(b, greatest, accy_max(b, accy_get(b, greatest), score.word[i]));
        accy_set(b, complement, accy_max(b, accy_get(b, complement), accy_not(b, score.word[i])));
    }
}

struct window block_window(accy_builder *b, const struct box *box) {
    uint32_t words = box->greatest.words, warps = accy_builder_threads(b) / WARP_SIZE;
    accy_val of_warps = accy_shared(b, numbered_name("boxes", words).text, ACCY_U32, 2 * words * warps);
    accy_val ends[MAX_SCORE_WORDS][2];
    for (uint32_t i = 0; i < words; i++) {
        ends[i][0] = accy_warp_max(b, accy_get(b, box->complement.word[i]));
        ends[i][1] = accy_warp_max(b, accy_get(b, box->greatest.word[i]));
    }
    ACCY_GUARD_DO (b, accy_eq(b, accy_lane(b), 0)) {
        for (uint32_t i = 0; i < words; i++)
            accy_store_vector(b, accy_slice(b, of_warps, accy_mul(b, warp_index(b), 2 * words)), 2 * i,
                              ends[i], 2);
    }
    accy_barrier(b);
    of_warps = accy_slice(b, of_warps, accy_mul(b, accy_and(b, accy_thread(b), warps - 1), 2 * words));
    struct window window = {{words}, {words}};
    for (uint32_t i = 0; i < words; i++) {
        accy_load_vector(b, of_warps, 2 * i, ends[i], 2, ACCY_PLAIN);
        window.low.word[i] = accy_not(b, accy_warp_max(b, ends[i][0]));
        window.high.word[i] = accy_warp_max(b, ends[i][1]);
    }
    return window;
}

struct scale scale_of(accy_builder *b, const struct window *window, uint32_t buckets) {
    uint32_t words = window->low.words, last = words > 2 ? words - 2 : 0;
    struct scale scale = {accy_u32(b, last)};
    for (uint32_t i = last; i--;)
        scale.word = accy_select(b, accy_ne(b, window->low.word[i], window->high.word[i]), i, scale.word);
    scale.base = score_pair(b, &window->low, scale.word);
    accy_val span = accy_sub(b, score_pair(b, &window->high, scale.word), scale.base);
    scale.shift = accy_sub(b, words == 1 ? 32 : 64, accy_leading_zeros(b, accy_div(b, span, buckets)));
    return scale;
}

accy_val bucket_of(accy_builder *b, const struct scale *scale, const struct score *score) {
    return accy_cast(b, ACCY_U32,
                     accy_shr(b, accy_sub(b, score_pair(b, score, scale->word), scale->base), scale->shift));
}

static struct window overlap(accy_builder *b, const struct window *x, const struct window *y) {
    return (struct window){select_score(b, scores_before(b, &x->low, &y->low), y->low, &x->low),
                           select_score(b, scores_before(b, &x->high, &y->high), x->high, &y->high)};
}

struct window narrow_window(accy_builder *b, const struct window *window, const struct scale *scale,
                            accy_val bucket, const struct window *other) {
    accy_type type = accy_type_of(b, scale->base);
    accy_val first = accy_add(b, scale->base, accy_shl(b, accy_cast(b, type, bucket), scale->shift));
    accy_val span = accy_sub(b, accy_shl(b, accy_const(b, type, 1), scale->shift), 1);
    accy_val last = accy_add(b, first, accy_min(b, span, accy_not(b, first)));
    struct window own = {with_pair(b, window->low, scale->word, first, 0),
                         with_pair(b, window->low, scale->word, last, UINT32_MAX)};
    own = overlap(b, &own, window);
    return overlap(b, &own, other);
}

struct bucket find_bucket(accy_builder *b, const accy_val *sizes, uint32_t count, accy_val wanted) {
    accy_type type = accy_type_of(b, wanted);
    accy_val scratch = accy_shared(b, "bucket_sums", type, WARP_SIZE);
    accy_val found = accy_shared(b, "bucket", type, 3), sum = sizes[0];
    for (uint32_t i = 1; i < count; i++)
        sum = accy_add(b, sum, sizes[i]);
    accy_val before = block_exclusive_sum(b, sum, scratch, NULL);
    ACCY_GUARD_DO (b, accy_and(b, accy_lt(b, before, wanted), accy_le(b, wanted, accy_add(b, before, sum)))) {
        for (uint32_t i = 0; i < count; before = accy_add(b, before, sizes[i++])) {
            ACCY_GUARD_DO (b, accy_lt(b, before, wanted)) {
                accy_store(b, found, 0, accy_cast(b, type, accy_fma(b, accy_thread(b), count, i)));
                accy_store(b, found, 1, before);
                accy_store(b, found, 2, sizes[i]);
            }
        }
    }
    accy_barrier(b);
    struct bucket bucket;
    bucket.index = accy_load(b, found, 0);
    bucket.before = accy_load(b, found, 1);
    bucket.size = accy_load(b, found, 2);
    return bucket;
}

/* ---- In one block ---- */

accy_val block_buckets(accy_builder *b) {
    return accy_shared(b, "buckets", ACCY_U32, block_bucket_count(accy_builder_threads(b)));
}

void clear_buckets(accy_builder *b) {
    uint32_t threads = accy_builder_threads(b);
    accy_val own = accy_slice(b, block_buckets(b), accy_mul(b, accy_thread(b), 4));
    for (uint32_t i = 0; i < block_bucket_count(threads); i += 4 * threads)
        store_zeros(b, own, accy_u32(b, i));
}

uint32_t load_own_buckets(accy_builder *b, accy_val *sizes) {
    uint32_t count = block_bucket_count(accy_builder_threads(b)) / accy_builder_threads(b);
    accy_val own = accy_slice(b, block_buckets(b), accy_mul(b, accy_thread(b), count));
    for (uint32_t i = 0; i < count; i += 4)
        accy_load_vector(b, own, i, sizes + i, 4, ACCY_PLAIN);
    return count;
}

void visit_window(accy_builder *b, const struct source *source, const struct window *window, visitor visit,
                  const void *context) {
    uint32_t threads = accy_builder_threads(b), loads = window->low.words > 4 ? 1 : LOADS_AT_ONCE;
    ACCY_FOLD (b, first, accy_thread(b), source->count, loads * threads, NULL, 0) {
        struct score scores[LOADS_AT_ONCE];
        for (uint32_t i = 0; i < loads; i++) {
            accy_val index = accy_add(b, first, i * threads);
            scores[i] = source->score_at(b, source->context,
                                         i ? accy_min(b, index, accy_sub(b, source->count, 1)) : index);
        }
        for (uint32_t i = 0; i < loads; i++) {
            accy_val present = accy_lt(b, accy_add(b, first, i * threads), source->count);
            ACCY_GUARD_DO (b, accy_and(b, present, in_window(b, window, &scores[i]))) {
                visit(b, context, &scores[i]);
            }
        }
    }
}

struct census {
    struct scale scale;
    struct box box;
};

static void count_score(accy_builder *b, const void *context, const struct score *score) {
    const struct census *census = context;
    accy_atomic(b, ACCY_ATOMIC_ADD, block_buckets(b), bucket_of(b, &census->scale, score), 1);
    widen_box(b, &census->box, *score);
}

/* Narrows the window to the wanted score's bucket. */
static struct bucket narrow_once(accy_builder *b, const struct source *source, struct window *window,
                                 accy_val wanted) {
    struct census census = {scale_of(b, window, block_bucket_count(accy_builder_threads(b))),
                            empty_box(b, window->low.words)};
    clear_buckets(b);
    accy_barrier(b);
    visit_window(b, source, window, count_score, &census);
    struct window box = block_window(b, &census.box);
    accy_val sizes[MOST_OWN_BUCKETS] = {{0}};
    uint32_t count = load_own_buckets(b, sizes);
    struct bucket bucket = find_bucket(b, sizes, count, wanted);
    *window = narrow_window(b, window, &census.scale, bucket.index, &box);
    return bucket;
}

static accy_val finalist_count(accy_builder *b) {
    return accy_shared(b, "finalist_count", ACCY_U32, 1);
}

static accy_val finalist_place(accy_builder *b, uint32_t words, accy_val index) {
    return accy_slice(b, accy_shared(b, "finalists", ACCY_U32, words * FINALISTS), index);
}

struct score finalist(accy_builder *b, uint32_t words, accy_val index) {
    return read_score(b, finalist_place(b, words, index), words, accy_u32(b, FINALISTS));
}

static void add_finalist(accy_builder *b, const void *context, const struct score *score) {
    (void)context;
    accy_val index = accy_atomic(b, ACCY_ATOMIC_ADD, finalist_count(b), 0, 1);
    write_score(b, finalist_place(b, score->words, index), score, accy_u32(b, FINALISTS));
}

static void sort_finalists(accy_builder *b, uint32_t words, accy_val count) {
    accy_val present = accy_lt(b, accy_thread(b), count), rank = accy_u32(b, 0);
    struct score own = finalist(b, words, accy_select(b, present, accy_thread(b), 0));
    ACCY_FOLD (b, index, 0, accy_select(b, present, count, 0), 1, &rank, 1) {
        struct score other = finalist(b, words, index);
        rank = accy_add(b, rank, accy_cast(b, ACCY_U32, scores_before(b, &other, &own)));
    }
    accy_barrier(b);
    ACCY_GUARD_DO (b, present) {
        write_score(b, finalist_place(b, words, rank), &own, accy_u32(b, FINALISTS));
    }
    accy_barrier(b);
}

struct finalists find_finalists(accy_builder *b, const struct source *source, struct window window,
                                accy_val size, accy_val wanted) {
    struct score_variable low = score_variable(b, window.low), high = score_variable(b, window.high);
    accy_var skipped = accy_variable(b, accy_u32(b, 0)), left = accy_variable(b, size);
    ACCY_LOOP (b, NULL, 0) {
        accy_while(b, accy_gt(b, accy_get(b, left), FINALISTS));
        window = (struct window){get_score(b, &low), get_score(b, &high)};
        struct bucket bucket = narrow_once(b, source, &window, accy_sub(b, wanted, accy_get(b, skipped)));
        set_score(b, &low, window.low);
        set_score(b, &high, window.high);
        accy_set(b, skipped, accy_add(b, accy_get(b, skipped), bucket.before));
        accy_set(b, left, bucket.size);
    }
    store_once(b, finalist_count(b), 0, accy_u32(b, 0));
    accy_barrier(b);
    window = (struct window){get_score(b, &low), get_score(b, &high)};
    visit_window(b, source, &window, add_finalist, NULL);
    accy_barrier(b);
    struct finalists found = {accy_get(b, skipped), accy_load(b, finalist_count(b), 0)};
    sort_finalists(b, low.words, found.count);
    return found;
}

struct score nth_score(accy_builder *b, const struct source *source, struct window window, accy_val size,
                       accy_val wanted) {
    struct finalists found = find_finalists(b, source, window, size, wanted);
    return finalist(b, window.low.words, accy_sub(b, accy_sub(b, wanted, found.skipped), 1));
}
