/* What every layer uses: errors, sized structs, arenas, text and hashing. */
#ifndef ACCY_BASE_H
#define ACCY_BASE_H

#include <accy/accy.h>
#include <stdarg.h>
#include <stdbool.h>
#include <string.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define PRINTF(position) __attribute__((format(printf, position, (position) + 1)))

/* Returns from the caller unless the call succeeds. */
#define TRY(call) \
    do { \
        accy_status tried = (call); \
        if (tried) \
            return tried; \
    } while (0)

static inline uint64_t min_u64(uint64_t x, uint64_t y) {
    return x < y ? x : y;
}
static inline uint64_t max_u64(uint64_t x, uint64_t y) {
    return x > y ? x : y;
}
static inline uint64_t ceil_div(uint64_t x, uint64_t divisor) {
    return x / divisor + (x % divisor != 0);
}
static inline uint64_t saturating_add(uint64_t x, uint64_t y) {
    return x + y < x ? UINT64_MAX : x + y;
}
static inline uint64_t saturating_mul(uint64_t x, uint64_t y) {
    return __builtin_mul_overflow(x, y, &x) ? UINT64_MAX : x;
}
static inline uint64_t round_up(uint64_t x, uint64_t multiple) {
    return saturating_mul(ceil_div(x, multiple), multiple);
}
static inline uint64_t low_bits(uint32_t count) {
    return count < 64 ? (UINT64_C(1) << count) - 1 : UINT64_MAX;
}
static inline bool is_power_of_two(uint64_t x) {
    return x && !(x & (x - 1));
}
static inline bool same_text(const char *x, const char *y) {
    return strcmp(x, y) == 0;
}

void set_error(accy_error *error, accy_status status, const char *format, ...) PRINTF(3);
/* Fills `error`, which may be NULL, and gives the status. A macro, so that analysers see the result. */
#define fail(error, status, ...) (set_error(error, status, __VA_ARGS__), (accy_status)(status))
#define out_of_memory(error) fail(error, ACCY_ERR_MEMORY, "out of host memory")
/* Hands on an error that was kept; ACCY_OK if it holds none. */
accy_status pass_error(accy_error *error, const accy_error *kept);

/* Copy a caller's struct that starts with its size, whichever release it was compiled against. */
accy_status read_sized(void *ours, size_t size, const void *theirs, const char *what, accy_error *error);
accy_status write_sized(void *theirs, const void *ours, size_t size, const char *what, accy_error *error);
/* Element `index` of a caller's array of such structs. */
const void *sized_element(const void *array, uint32_t index);

/* Memory that is freed all at once. A zeroed arena is empty. */
struct arena {
    struct chunk *last;
};
void *arena_alloc(struct arena *arena, size_t bytes); /* zeroed, or NULL */
void *arena_copy(struct arena *arena, const void *data, size_t bytes);
char *arena_text(struct arena *arena, const char *text);
void arena_free(struct arena *arena);

/* A growing string. A zeroed one is empty. Running out of memory sticks until text_finish. */
struct text {
    char *data;
    size_t length, capacity;
    bool failed;
};
void text_append(struct text *text, const char *data, size_t length);
void text_put(struct text *text, const char *string);
void text_number(struct text *text, uint64_t number);
void text_printf(struct text *text, const char *format, ...) PRINTF(2);
/* Gives the string to the caller to free, or frees it and fails. */
accy_status text_finish(struct text *text, char **string, accy_error *error);

/* Whether a name can be written into PTX, JSON, C or dot as it is: a C identifier, or several joined by any
 * of `separators`. */
bool is_safe_name(const char *name, const char *separators);

/* FNV-1a. Fingerprints are stored in files, so these never change. */
#define HASH_START UINT64_C(0xcbf29ce484222325)
uint64_t hash_text(uint64_t hash, const char *text);
uint64_t hash_number(uint64_t hash, uint64_t number);

/* Since some fixed time. It never falls. */
double wall_seconds(void);

/* SplitMix64: advances the state and gives the next number. */
uint64_t random_next(uint64_t *state);

#endif
