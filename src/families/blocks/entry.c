#include "families/blocks/entry.h"

#include <stdio.h>

struct entry make_entry(accy_builder *b, accy_val code, accy_val position) {
    if (accy_type_of(b, code) == ACCY_U64)
        return (struct entry){{code, position}, true};
    accy_val high = accy_shl(b, accy_cast(b, ACCY_U64, code), 32);
    return (struct entry){{accy_or(b, high, accy_cast(b, ACCY_U64, position))}};
}

struct entry last_entry(accy_builder *b, bool wide) {
    return make_entry(b, accy_const(b, wide ? ACCY_U64 : ACCY_U32, UINT64_MAX), accy_u32(b, UINT32_MAX));
}

accy_val entry_code(accy_builder *b, struct entry entry) {
    return entry.wide ? entry.parts[0] : accy_cast(b, ACCY_U32, accy_shr(b, entry.parts[0], 32));
}

accy_val entry_position(accy_builder *b, struct entry entry) {
    return accy_cast(b, ACCY_U32, entry.parts[entry.wide]);
}

accy_val entry_before(accy_builder *b, struct entry x, struct entry y) {
    accy_val less = accy_lt(b, x.parts[0], y.parts[0]);
    if (!x.wide)
        return less;
    return accy_or(b, less,
                   accy_and(b, accy_eq(b, x.parts[0], y.parts[0]), accy_lt(b, x.parts[1], y.parts[1])));
}

struct entries shared_entries(accy_builder *b, const char *name, bool wide, uint32_t count) {
    struct entries entries = {{accy_shared(b, name, ACCY_U64, count)}, wide};
    char second[ACCY_MAX_NAME];
    (void)snprintf(second, sizeof second, "%s_positions", name);
    if (wide)
        entries.parts[1] = accy_shared(b, second, ACCY_U32, count);
    return entries;
}

struct entries entries_from(accy_builder *b, struct entries entries, accy_val first) {
    EACH_PART (entries, part)
        entries.parts[part] = accy_slice(b, entries.parts[part], first);
    return entries;
}

struct entry load_entry(accy_builder *b, struct entries from, accy_val index) {
    struct entry entry = {.wide = from.wide};
    EACH_PART (from, part)
        entry.parts[part] = accy_load(b, from.parts[part], index);
    return entry;
}

void store_entry(accy_builder *b, struct entries to, accy_val index, struct entry entry) {
    EACH_PART (to, part)
        accy_store(b, to.parts[part], index, entry.parts[part]);
}

struct entry_var entry_variable(accy_builder *b, struct entry first) {
    struct entry_var variable = {.wide = first.wide};
    EACH_PART (first, part)
        variable.parts[part] = accy_variable(b, first.parts[part]);
    return variable;
}

struct entry get_entry(accy_builder *b, struct entry_var variable) {
    struct entry entry = {.wide = variable.wide};
    EACH_PART (variable, part)
        entry.parts[part] = accy_get(b, variable.parts[part]);
    return entry;
}

void set_entry(accy_builder *b, struct entry_var variable, struct entry entry) {
    EACH_PART (variable, part)
        accy_set(b, variable.parts[part], entry.parts[part]);
}
