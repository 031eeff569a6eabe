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
    struct page_table grown = {NULL, table->count, max_u64(64, 4 * table->capacity), table->pages};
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

struct page *page_at(struct page_table *table, uintptr_t address) {
    if (2 * table->count >= table->capacity && !grow(table))
        return NULL;
    struct page_entry *entry = find_entry(table, address / GLOBAL_PAGE_BYTES);
    if (!entry->page) {
        struct page empty = {.bytes = GLOBAL_PAGE_BYTES};
        *entry =
            (struct page_entry){address / GLOBAL_PAGE_BYTES, arena_copy(&table->pages, &empty, sizeof empty)};
        table->count++;
    }
    return entry->page;
}

bool page_add_releases(struct page *page, struct arena *arena) {
    page->released = arena_alloc(arena, page->bytes / RELEASE_BYTES * sizeof(struct knowledge *));
    return page->released != NULL;
}

bool page_add_plane(struct page *page, enum plane plane, struct arena *arena) {
    if (!page->storage[plane])
        page->storage[plane] = arena_alloc(arena, (page->bytes >> page->cell_shift) * sizeof **page->planes);
    page->planes[plane] = page->storage[plane];
    return page->planes[plane] != NULL;
}

bool page_refine(struct page *page, uint32_t bytes, struct arena *arena) {
    struct page coarse = *page;
    page->cell_bytes = bytes;
    page->cell_shift = (uint32_t)__builtin_ctz(bytes);
    for (enum plane plane = 0; plane < PLANES; plane++) {
        page->storage[plane] = NULL;
        if (!coarse.planes[plane])
            continue;
        if (!page_add_plane(page, plane, arena))
            return false;
        for (uint32_t cell = 0; cell < page->bytes / bytes; cell++)
            page->planes[plane][cell] = coarse.planes[plane][cell * bytes >> coarse.cell_shift];
    }
    return true;
}

void page_forget_releases(struct page *page) {
    for (uint32_t i = 0; page->released && i < page->bytes / RELEASE_BYTES; i++)
        knowledge_clear(&page->released[i]);
}

void page_table_free(struct page_table *table) {
    for (size_t i = 0; i < table->capacity; i++)
        if (table->entries[i].page)
            page_forget_releases(table->entries[i].page);
    free(table->entries);
    arena_free(&table->pages);
}
