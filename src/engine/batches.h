/* Sorts host data a batch at a time. Two lanes take turns, so that one's copies overlap the other's sort. */
#ifndef ACCY_BATCHES_H
#define ACCY_BATCHES_H

#include "engine/engine.h"

/* The device sorts the keys and values. The host puts the others in the order that the device found. */
enum {
    COLUMN_KEYS,
    COLUMN_VALUES = COLUMN_KEYS + ACCY_MAX_KEYS,
    COLUMN_VALIDITY,
    COLUMN_ORIGIN = COLUMN_VALIDITY + ACCY_MAX_KEYS, /* without data, each element's own position */
    COLUMNS
};

/* Host arrays whose elements move together. */
struct table {
    struct column {
        unsigned char *data; /* NULL if the table lacks it */
        uint64_t first;
        uint32_t bits; /* of an element: 1, or whole bytes */
    } of[COLUMNS];
};

/* An element of validity, or an origin. */
uint64_t column_number(const struct column *column, uint64_t index);
/* The elements from `first` on. */
struct table table_from(const struct table *table, uint64_t first);
/* Copies the columns that `to` has. */
void table_copy(const struct table *to, uint64_t at, const struct table *from, uint64_t first,
                uint64_t count);
/* Gives the bytes of `count` elements of each column that has bits. With `memory`, it places them there. */
uint64_t table_place(struct table *table, uint64_t count, unsigned char *memory);

/* Elements that are sorted among themselves, of which `take` from `skip` on go to the destination's `at`. */
struct part {
    uint64_t at, skip, take;
};

struct lane {
    void *stream, *event;
    unsigned char *host, *device; /* laid out alike, but for the origins */
    struct table staged, destination;
    uint32_t *order, *offsets, *parameters;
    struct part *parts;
    uint32_t count, part_count;
};

struct batches {
    struct device *device;
    accy_plan *plan;
    const accy_args *args;
    uint64_t capacity, most_parts; /* of one batch */
    uint64_t workspace_bytes;
    unsigned char *pinned, *memory, *workspace;
    struct lane lanes[2], *filling;
    accy_error *error;
};

enum { LEAST_CAPACITY = 256 };

/* `plan` sorts in place, flat or in segments, with u32 indices and offsets. `shape` has the columns' bits.
 * The device must be entered. Close the batches even if this fails. */
accy_status batches_open(struct batches *b, const struct table *shape, uint64_t most_elements,
                         uint64_t limit);
void batches_close(struct batches *b);

/* Starts a part of `count` elements, in the open batch if that has room and the same destination. */
accy_status batches_start_part(struct batches *b, const struct table *destination, uint64_t count,
                               struct part part);
/* Adds some of them. */
void batches_add(struct batches *b, const struct table *from, uint64_t first, uint64_t count);
/* Waits until every part has reached its destination. */
accy_status batches_finish(struct batches *b);

#endif
