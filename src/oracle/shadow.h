/* What the race check remembers about memory, in pages that exist only once they are touched. */
#ifndef ACCY_ORACLE_SHADOW_H
#define ACCY_ORACLE_SHADOW_H

#include "oracle/knowledge.h"

enum { GLOBAL_PAGE_BYTES = 4096, RELEASE_BYTES = 4 };

/* Each cell keeps its last write and two other accesses. */
enum plane { LAST_WRITE, NEAR_ACCESS, FAR_ACCESS, PLANES };

/* A shared array, or an aligned piece of global memory. With only `bytes` set it is empty. A cell is as wide
 * as the narrowest access to the page so far. */
struct page {
    uint32_t bytes;
    uint32_t cell_bytes, cell_shift;
    uint64_t *planes[PLANES];    /* a record for each cell, or NULL for none */
    uint64_t *storage[PLANES];   /* of the planes, kept while they are NULL */
    struct knowledge **released; /* what a reader of each RELEASE_BYTES acquires, or NULL */
};

/* The pages of global memory, by address. A zeroed table is empty. */
struct page_table {
    struct page_entry *entries;
    size_t count, capacity;
    struct arena pages; /* apart from their planes, so that they stay in cache */
};

/* These four give NULL or false when out of memory. */
struct page *page_at(struct page_table *table, uintptr_t address);
/* Makes the cells no wider than `bytes`. */
bool page_refine(struct page *page, uint32_t bytes, struct arena *arena);
bool page_add_plane(struct page *page, enum plane plane, struct arena *arena);
bool page_add_releases(struct page *page, struct arena *arena);

/* For when all accesses so far are ordered before all that are to come. Their records may then reappear with
 * a plane, which does no harm. */
static inline void page_settle(struct page *page) {
    memset(page->planes, 0, sizeof page->planes);
}
void page_forget_releases(struct page *page);
void page_table_free(struct page_table *table);

#endif
