#include "families/sort/on_chip/classes.h"
#include "families/blocks/ports.h"
#include "families/sort/on_chip/on_chip.h"

/* CLASSES for a segment that is not sorted here: an empty, bad or long one. */
static accy_val class_of(accy_builder *b, const accy_instance *instance, accy_val segment) {
    const struct classifying *settings = instance->settings;
    accy_val class = accy_u32(b, CLASSES);
    ACCY_GUARD_WITH (b, accy_lt(b, segment, scalar(b, "rows")), &class, 1) {
        accy_val length = row_at(b, instance->problem, segment).length;
        if (settings->longer_is_error)
            flag_status(b, accy_gt(b, length, ON_CHIP_LIMIT), ACCY_TOO_LONG);
        class = accy_select(b, accy_lt(b, accy_sub(b, length, 1), ON_CHIP_LIMIT),
                            accy_sub(b, run_bits(b, length, LEAST_CLASS_BITS), LEAST_CLASS_BITS), class);
    }
    return class;
}

/* Where the block's `count` members of the class go in the list. */
static accy_val reserve(accy_builder *b, accy_val sizes, accy_val class, accy_val count) {
    accy_val first = accy_atomic(b, ACCY_ATOMIC_ADD, sizes, accy_add(b, class, CLASSES), count);
    for (uint32_t lower = 0; lower + 1 < CLASSES; lower++)
        first = accy_add(b, first, accy_select(b, accy_lt(b, lower, class), accy_load(b, sizes, lower), 0));
    return first;
}

static void classify(accy_builder *b, const accy_instance *instance, accy_val segment) {
    accy_val sizes = accy_param(b, "class_sizes", ACCY_U64, ACCY_UPDATE);
    accy_val counts = accy_shared(b, "counts", ACCY_U32, CLASSES);
    accy_val firsts = accy_shared(b, "firsts", ACCY_U64, CLASSES);
    accy_val thread = accy_thread(b), rank = accy_u32(b, 0), class = class_of(b, instance, segment);
    accy_val keeps_count = accy_lt(b, thread, CLASSES), sorted_here = accy_lt(b, class, CLASSES);
    bool lists = ((const struct classifying *)instance->settings)->lists;
    ACCY_GUARD_DO (b, keeps_count) {
        accy_store(b, counts, thread, 0);
    }
    accy_barrier(b);
    ACCY_GUARD_WITH (b, sorted_here, &rank, 1) {
        rank = accy_atomic(b, ACCY_ATOMIC_ADD, counts, class, 1);
    }
    accy_barrier(b);
    ACCY_GUARD_DO (b, keeps_count) {
        accy_val count = accy_cast(b, ACCY_U64, accy_load(b, counts, thread));
        ACCY_GUARD_DO (b, accy_ne(b, count, 0)) {
            if (lists)
                accy_store(b, firsts, thread, reserve(b, sizes, thread, count));
            else
                accy_atomic(b, ACCY_ATOMIC_ADD, sizes, thread, count);
        }
    }
    if (!lists)
        return;
    accy_barrier(b);
    ACCY_GUARD_DO (b, sorted_here) {
        accy_val place = accy_add(b, accy_load(b, firsts, class), accy_cast(b, ACCY_U64, rank));
        accy_store(b, accy_param(b, "members", ACCY_U64, ACCY_WRITE), place, segment);
    }
}

static void classify_segments_body(accy_builder *b, const accy_instance *instance) {
    accy_val first = accy_mul(b, accy_cast(b, ACCY_U64, accy_block(b)), instance->threads);
    accy_val step = accy_mul(b, accy_cast(b, ACCY_U64, accy_blocks(b)), instance->threads);
    ACCY_FOLD (b, batch, first, scalar(b, "rows"), step, NULL, 0) {
        classify(b, instance, accy_add(b, batch, accy_cast(b, ACCY_U64, accy_thread(b))));
    }
}

TUNED_FAMILY(sort, classify_segments, ACCY_ANY_GRID,
             "counts, or lists, the segments of each power-of-two length", .extent = "rows");
