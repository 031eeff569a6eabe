#include "base/base.h"

#include <stdlib.h>

enum { CHUNK_UNITS = 256 };

struct chunk {
    struct chunk *previous;
    size_t used, capacity; /* in elements of data */
    max_align_t data[];
};

void *arena_alloc(struct arena *arena, size_t bytes) {
    if (bytes > SIZE_MAX / 4)
        return NULL;
    size_t units = ceil_div(bytes, sizeof(max_align_t));
    struct chunk *chunk = arena->last;
    if (!chunk || units > chunk->capacity - chunk->used) {
        size_t capacity = max_u64(units, CHUNK_UNITS);
        chunk = calloc(1, sizeof *chunk + capacity * sizeof(max_align_t));
        if (!chunk)
            return NULL;
        chunk->previous = arena->last;
        chunk->capacity = capacity;
        arena->last = chunk;
    }
    chunk->used += units;
    return &chunk->data[chunk->used - units];
}

void *arena_copy(struct arena *arena, const void *data, size_t bytes) {
    void *copy = arena_alloc(arena, bytes);
    return copy && bytes ? memcpy(copy, data, bytes) : copy;
}

char *arena_text(struct arena *arena, const char *text) {
    return arena_copy(arena, text, strlen(text) + 1);
}

void arena_free(struct arena *arena) {
    while (arena->last) {
        struct chunk *chunk = arena->last;
        arena->last = chunk->previous;
        free(chunk);
    }
}
