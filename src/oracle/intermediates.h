/* The intermediates and watched results of the runs in progress, and what has been written of each.
 *
 * A run on the oracle stays on one thread, and each function sees only the calling thread's intermediates.
 * So a lock is needed around the list, but not around the use of what it gives. */
#ifndef ACCY_ORACLE_INTERMEDIATES_H
#define ACCY_ORACLE_INTERMEDIATES_H

#include "oracle/written.h"

struct intermediate;

/* Ends the lives of those that had the memory before. False means out of memory. */
bool intermediates_begin(struct intermediate **list, struct written written);
/* Ends the lives of all that overlap these addresses. */
void intermediates_end(struct intermediate **list, uintptr_t start, uintptr_t end);
/* NULL unless one intermediate holds all of these bytes. */
struct written *intermediates_find(struct intermediate *list, uintptr_t start, size_t bytes);

/* Gives the offset of the first byte that was unwritten, or else `bytes`. */
size_t written_mark(struct written *written, uintptr_t start, size_t bytes);

#endif
