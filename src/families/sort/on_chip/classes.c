#include "families/sort/on_chip/classes.h"
#include "families/blocks/collective.h"
#include "families/sort/on_chip/on_chip.h"

accy_val class_of(accy_builder *b, const struct classes *classes, accy_val length) {
    accy_val class = accy_sub(b, run_bits(b, length, LEAST_CLASS_BITS), LEAST_CLASS_BITS);
    for (uint32_t i = 0; i <= LONG_CLASSES; i++)
        class = accy_select(b, accy_gt(b, length, classes->longest[i]), NETWORK_CLASSES + i, class);
    return accy_select(b, accy_gt(b, length, LONGEST_TINY), class, CLASSES);
}

accy_val class_size(accy_builder *b, uint32_t class, accy_val *first) {
    accy_val sizes = accy_param(b, "class_sizes", ACCY_U64, ACCY_READ);
    *first = accy_u64(b, 0);
    for (uint32_t lower = 0; lower < class; lower++)
        *first = accy_add(b, *first, accy_load_as(b, sizes, lower, ACCY_READ_ONLY));
    return accy_load_as(b, sizes, class, ACCY_READ_ONLY);
}

static void list_batch(accy_builder *b, const accy_instance *instance, accy_val segment,
                       accy_val class_first) {
    accy_val cursors = accy_slice(b, accy_param(b, "class_sizes", ACCY_U64, ACCY_UPDATE), CLASSES);
    accy_val counts = accy_shared(b, "counts", ACCY_U32, CLASSES);
    accy_val firsts = accy_shared(b, "firsts", ACCY_U64, CLASSES);
    accy_val thread = accy_thread(b), rank = accy_u32(b, 0), class = accy_u32(b, CLASSES);
    ACCY_GUARD_WITH (b, accy_lt(b, segment, scalar(b, "rows")), &class, 1) {
        class = class_of(b, instance->settings, row_at(b, instance->problem, segment).length);
    }
    accy_val keeps_count = accy_lt(b, thread, CLASSES), has_class = accy_lt(b, class, CLASSES);
    ACCY_GUARD_DO (b, keeps_count) {
        accy_store(b, counts, thread, 0);
    }
    accy_barrier(b);
    ACCY_GUARD_WITH (b, has_class, &rank, 1) {
        rank = accy_atomic(b, ACCY_ATOMIC_ADD, counts, class, 1);
    }
    accy_barrier(b);
    ACCY_GUARD_DO (b, keeps_count) {
        accy_val count = accy_cast(b, ACCY_U64, accy_load(b, counts, thread));
        ACCY_GUARD_DO (b, accy_ne(b, count, 0)) {
            accy_val earlier = accy_atomic(b, ACCY_ATOMIC_ADD, cursors, thread, count);
            accy_store(b, firsts, thread, accy_add(b, class_first, earlier));
        }
    }
    accy_barrier(b);
    ACCY_GUARD_DO (b, has_class) {
        accy_val place = accy_add(b, accy_load(b, firsts, class), accy_cast(b, ACCY_U64, rank));
        accy_store(b, accy_param(b, "members", ACCY_U64, ACCY_WRITE), place, segment);
    }
}

static void list_segments_body(accy_builder *b, const accy_instance *instance) {
    accy_val size = accy_u64(b, 0);
    ACCY_GUARD_WITH (b, accy_lt(b, accy_lane(b), CLASSES), &size, 1) {
        size = accy_load(b, accy_param(b, "class_sizes", ACCY_U64, ACCY_UPDATE), accy_lane(b));
    }
    accy_val class_first = accy_sub(b, warp_inclusive_sum(b, size), size);
    accy_val has_any = accy_any(b, accy_ne(b, size, 0)), rows = accy_select(b, has_any, scalar(b, "rows"), 0);
    accy_val thread = accy_cast(b, ACCY_U64, accy_thread(b));
    ACCY_FOLD (b, batch, accy_sub(b, grid_thread(b), thread), rows, grid_threads(b), NULL, 0) {
        list_batch(b, instance, accy_add(b, batch, thread), class_first);
    }
}

TUNED_FAMILY(sort, list_segments, ACCY_ANY_GRID, "lists the segments of each class of length",
             .extent = "rows");
