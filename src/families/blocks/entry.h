/* An entry is a key's code and its position. Their ascending order is the stable order of the keys. */
#ifndef ACCY_ENTRY_H
#define ACCY_ENTRY_H

#include "ir/ir.h"

/* A u32 code and its position make one u64. A u64 code is wide, and has its position in a second part. */
struct entry {
    accy_val parts[2];
    bool wide;
};
#define EACH_PART(of, part) for (uint32_t part = 0; (part) <= (of).wide; (part)++)
struct entry make_entry(accy_builder *b, accy_val code, accy_val position);
/* It follows every real one. */
struct entry last_entry(accy_builder *b, bool wide);
accy_val entry_code(accy_builder *b, struct entry entry);
accy_val entry_position(accy_builder *b, struct entry entry);
accy_val entry_before(accy_builder *b, struct entry x, struct entry y);

/* An array for each part, in shared or global memory. */
struct entries {
    accy_val parts[2];
    bool wide;
};
struct entries shared_entries(accy_builder *b, const char *name, bool wide, uint32_t count);
struct entries entries_from(accy_builder *b, struct entries entries, accy_val first);
struct entry load_entry(accy_builder *b, struct entries from, accy_val index);
void store_entry(accy_builder *b, struct entries to, accy_val index, struct entry entry);

struct entry_var {
    accy_var parts[2];
    bool wide;
};
struct entry_var entry_variable(accy_builder *b, struct entry first);
struct entry get_entry(accy_builder *b, struct entry_var variable);
void set_entry(accy_builder *b, struct entry_var variable, struct entry entry);

#endif
