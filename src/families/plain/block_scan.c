/* A sum in three launches: scan each tile, scan the tiles' totals, and add those to the tiles. */
#include "families/blocks/collective.h"
#include "families/plain/plain.h"

static accy_val declare_numbers(accy_builder *b, const accy_instance *instance, const char *name,
                                accy_access access) {
    if (!type_in(instance->type, NUMBERS))
        accy_builder_refuse(b, "it sums only u32, i32, u64, i64, f32 and f64");
    return accy_param(b, name, instance->type, access);
}

static void scan_tile(accy_builder *b, const accy_instance *instance, bool writes_total) {
    accy_val dst = declare_numbers(b, instance, "dst", ACCY_WRITE);
    accy_val src = declare_numbers(b, instance, "src", ACCY_READ);
    accy_val sums = writes_total ? declare_numbers(b, instance, "sums", ACCY_WRITE) : dst;
    struct element element = own_element(b);
    accy_val scratch = accy_shared(b, "warp_totals", instance->type, instance->threads / WARP_SIZE);
    accy_val value = load_element(b, src, element, 0), total = value;
    accy_val before = block_exclusive_sum(b, value, scratch, writes_total ? &total : NULL);
    ACCY_GUARD_DO (b, element.inside) {
        accy_store(b, dst, element.index, instance->inclusive ? accy_add(b, before, value) : before);
    }
    if (!writes_total)
        return;
    ACCY_GUARD_DO (b, accy_eq(b, accy_thread(b), 0)) {
        accy_store(b, sums, accy_block(b), total);
    }
}

static void block_scan_body(accy_builder *b, const accy_instance *instance) {
    scan_tile(b, instance, true);
}

static void prefix_sum_body(accy_builder *b, const accy_instance *instance) {
    scan_tile(b, instance, false);
}

static void add_base_body(accy_builder *b, const accy_instance *instance) {
    accy_val dst = declare_numbers(b, instance, "dst", ACCY_UPDATE);
    accy_val bases = declare_numbers(b, instance, "bases", ACCY_READ);
    struct element element = own_element(b);
    ACCY_GUARD_DO (b, element.inside) {
        accy_val base = accy_load(b, bases, accy_block(b));
        accy_store(b, dst, element.index, accy_add(b, base, accy_load(b, dst, element.index)));
    }
}

#define SCAN_FAMILY(name, summary, body, blocks) \
    { \
        sizeof(accy_family), 1, "scan", name, summary, body, "extent", \
            .max_blocks = (blocks), .flags = ACCY_TAKES_TYPE | ACCY_TAKES_INCLUSIVE, .type = ACCY_F32 \
    }

const accy_family device_scan_block_scan_family =
    SCAN_FAMILY("device_scan_block_scan", "sums each block's tile, and writes its total", block_scan_body,
                PLAIN_MAX_BLOCKS);
const accy_family prefix_sum_family =
    SCAN_FAMILY("prefix_sum", "one block sums a short array", prefix_sum_body, 1);
const accy_family device_scan_add_base_family = SCAN_FAMILY(
    "device_scan_add_base", "adds each block's base to its tile, in place", add_base_body, PLAIN_MAX_BLOCKS);
