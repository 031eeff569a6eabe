#include "oracle/shadow.h"

#include <stdlib.h>

struct page_entry {
    uintptr_t number;
    struct page *page;
};

/* The page's entry, or the empty one where it belongs. */
static struct page_entry *find_entry(const struct page_table *table, uintptr_t number) {
    size_t at = (size_t)(number * UINT64_C(0x9e3779b97f4a7c15) >> 32);
    for (;; at++) {
        struct page_entry *entry = &table->entries[at & (table->capacity - 1)];
        if (!entry->page || entry->number == number)
            return entry;
    }
}

static bool grow(struct page_table *table) {
    struct page_table grown = {NULL, table->count, max_u64(64, 4 * table->capacity)};
    grown.entries = calloc(grown.capacity, sizeof *grown.entries);
    if (!grown.entries)
        return false;
    for (size_t i = 0; i < table->capacity; i++)
        if (table->entries[i].page)
            *find_entry(&grown, table->entries[i].number) = table->entries[i];
    free(table->entries);
    *table = grown;
    return true;
}

struct page *page_at(struct page_table *table, uintptr_t address, struct arena *arena) {
    if (2 * table->count >= table->capacity && !grow(table))
        return NULL;
    struct page_entry *entry = find_entry(table, address / PAGE_BYTES);
    if (!entry->page) {
        *entry = (struct page_entry){address / PAGE_BYTES, arena_alloc(arena, sizeof *entry->page)};
        table->count++;
    }
    return entry->page;
}

bool page_add_plane(struct page *page, enum plane plane, struct arena *arena) {
    page->planes[plane] = arena_alloc(arena, (PAGE_BYTES >> page->cell_shift) * sizeof **page->planes);
    return page->planes[plane] != NULL;
}

bool page_refine(struct page *page, uint32_t bytes, struct arena *arena) {
    struct page coarse = *page;
    page->cell_bytes = bytes;
    page->cell_shift = (uint32_t)__builtin_ctz(bytes);
    for (enum plane plane = 0; plane < PLANES; plane++) {
        if (!coarse.planes[plane])
            continue;
        if (!page_add_plane(page, plane, arena))
            return false;
        for (uint32_t cell = 0; cell < PAGE_BYTES / bytes; cell++)
            page->planes[plane][cell] = coarse.planes[plane][cell * bytes >> coarse.cell_shift];
    }
    return true;
}

void page_forget_releases(struct page *page) {
    for (uint32_t i = 0; page->released && i < PAGE_BYTES / RELEASE_BYTES; i++)
        knowledge_clear(&page->released[i]);
}

void page_table_free(struct page_table *table) {
    for (size_t i = 0; i < table->capacity; i++)
        if (table->entries[i].page)
            page_forget_releases(table->entries[i].page);
    free(table->entries);
}
