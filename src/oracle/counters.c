/* What a warp's access would cost a GPU. */
#include "oracle/machine.h"

enum { SECTOR_BYTES = 32, BANKS = 32, BANK_BYTES = 4 };

/* The different units of this size that some of the access's lanes begin in. */
static uint32_t distinct_units(const struct access *access, uint32_t lane_mask, uintptr_t unit_bytes,
                               uintptr_t *units) {
    uint32_t count = 0;
    EACH_TURN (turn, access) {
        uintptr_t unit = turn->address / unit_bytes;
        uint32_t i = count;
        while (i && units[i - 1] != unit)
            i--;
        if (!i && (lane_mask >> turn->lane & 1))
            units[count++] = unit;
    }
    return count;
}

/* The banks serve 128 bytes at once, so wide accesses go by halves or quarters of the warp. Lanes conflict
 * when they want different words of one bank. */
static uint64_t bank_conflicts(const struct access *access) {
    uint32_t unit_bytes = (uint32_t)max_u64(access->bytes, BANK_BYTES),
             group = BANKS * BANK_BYTES / unit_bytes;
    uint64_t conflicts = 0;
    for (uint32_t first = 0; first < WARP_SIZE; first += group) {
        uintptr_t units[WARP_SIZE];
        uint32_t count = distinct_units(access, (uint32_t)low_bits(group) << first, unit_bytes, units);
        uint64_t wanted[BANKS] = {0}, passes = 1;
        for (uint32_t i = 0; i < count; i++)
            passes = max_u64(passes, ++wanted[units[i] % group]);
        conflicts += passes - 1;
    }
    return conflicts;
}

void count_access(struct oracle_counters *counters, const struct access *access) {
    uint64_t atomics = access->inst->op == OP_ATOMIC ? access->count : 0;
    if (access->buffer->space == SPACE_SHARED) {
        counters->bank_conflicts += bank_conflicts(access);
        counters->shared_atomics += atomics;
        return;
    }
    uintptr_t sectors[WARP_SIZE];
    counters->sectors += distinct_units(access, ALL_LANES, SECTOR_BYTES, sectors);
    counters->global_atomics += atomics;
    bool left_out = access->inst->op == OP_LOAD && counters->only_from &&
                    !same_text(counters->only_from, access->region->name);
    if (!atomics && !left_out)
        *(access->inst->op == OP_LOAD ? &counters->loaded_bytes : &counters->stored_bytes) +=
            (uint64_t)access->count * access->bytes;
}
