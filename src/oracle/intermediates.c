#include "oracle/intermediates.h"

#include <pthread.h>
#include <stdlib.h>

struct intermediate {
    struct intermediate *next;
    pthread_t thread;
    struct written written;
    uint16_t lines[];
};

static bool is_ours(const struct intermediate *intermediate) {
    return pthread_equal(intermediate->thread, pthread_self()) != 0;
}

bool intermediates_begin(struct intermediate **list, struct written written) {
    intermediates_end(list, written.start, written.end);
    struct intermediate *made = calloc(1, sizeof *made + written_size(&written));
    if (!made)
        return false;
    written.lines = made->lines;
    *made = (struct intermediate){*list, pthread_self(), written};
    *list = made;
    return true;
}

void intermediates_end(struct intermediate **list, uintptr_t start, uintptr_t end) {
    while (*list) {
        struct intermediate *each = *list;
        if (is_ours(each) && each->written.start < end && start < each->written.end) {
            *list = each->next;
            free(each);
        } else {
            list = &each->next;
        }
    }
}

struct written *intermediates_find(struct intermediate *list, uintptr_t start, size_t bytes) {
    for (; list; list = list->next)
        if (is_ours(list) && list->written.start <= start && start + bytes <= list->written.end)
            return &list->written;
    return NULL;
}

size_t written_mark(struct written *written, uintptr_t start, size_t bytes) {
    size_t first = bytes;
    for (uintptr_t at = start, end = start + bytes; at < end;) {
        uint32_t in_line = (uint32_t)min_u64(end - at, MAX_VECTOR_BYTES - at % MAX_VECTOR_BYTES);
        uint32_t fresh = written_bits(at, in_line) & ~*written_line(written, at);
        if (fresh)
            first = min_u64(first, at - at % MAX_VECTOR_BYTES + (uint32_t)__builtin_ctz(fresh) - start);
        *written_line(written, at) |= fresh;
        at += in_line;
    }
    return first;
}
