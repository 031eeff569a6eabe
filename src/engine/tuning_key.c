/* What a record is about. */
#include "engine/tuning.h"

#include <stdio.h>

/* The flags that change a problem's work enough to tell it from others. */
static const struct {
    uint32_t flag;
    const char *word;
} telling_flags[] = {
    {ACCY_NO_KEYS_OUT, "no-keys"}, {ACCY_UNSORTED, "unsorted"},       {ACCY_ROW_K, "row-k"},
    {ACCY_TOTALS, "totals"},       {ACCY_RUN_LENGTHS, "run-lengths"}, {ACCY_RUN_OFFSETS, "run-offsets"}};

static void append(char *field, const char *format, ...) PRINTF(2);
static void append(char *field, const char *format, ...) {
    size_t used = strlen(field);
    va_list args;
    va_start(args, format);
    (void)vsnprintf(field + used, MAX_FIELD + 1 - used, format, args);
    va_end(args);
}

static void name_key(char *field, const accy_key *key) {
    append(field, " %s", accy_type_name(key->type));
    if (key->function.build)
        append(field, "*%u>%s", key->fields, accy_type_name(key->function_type));
    if (key->end_bit - key->begin_bit < 8 * accy_type_size(key->function_type))
        append(field, ":%u", key->end_bit - key->begin_bit);
    if (key->nulls)
        append(field, "?");
}

static void name_problem(char *field, const accy_problem *problem) {
    static const char *const layouts[] = {"flat", "rows", "segments"};
    append(field, "%s %s", operation_name(problem->operation), layouts[problem->layout]);
    for (uint32_t i = 0; i < problem->key_count; i++)
        name_key(field, &problem->keys[i]);
    if (problem->value_bytes)
        append(field, " values=%u", problem->value_bytes);
    if (problem->index_type)
        append(field, " indices=%u", accy_type_size(problem->index_type));
    if (problem->result_type)
        append(field, " result=%s", accy_type_name(problem->result_type));
    if (has_comparator(problem))
        append(field, " comparator*%u", problem->keys->fields);
    if (problem->count_type)
        append(field, " counted");
    for (size_t i = 0; i < COUNT(telling_flags); i++)
        if (problem->flags & telling_flags[i].flag)
            append(field, " %s", telling_flags[i].word);
}

void name_subject(const accy_device_info *device, const accy_problem *problem, struct subject *subject) {
    subject->device[0] = subject->problem[0] = 0;
    append(subject->device, "sm_%u x%u ", device->arch, device->multiprocessors);
    size_t end = strlen(subject->device);
    for (size_t i = 0; i < sizeof device->name && device->name[i]; i++) {
        unsigned char c = (unsigned char)device->name[i];
        subject->device[end++] = (char)(c < ' ' || c > '~' || c == '|' ? '_' : c);
    }
    while (subject->device[end - 1] == ' ')
        end--;
    subject->device[end] = 0;
    name_problem(subject->problem, problem);
}

bool has_extent(const accy_problem *problem, int extent) {
    if (extent == EXTENT_K)
        return has_trait(problem, HAS_K);
    return extent == EXTENT_N || problem->layout != ACCY_FLAT;
}

uint64_t bucket_top(uint64_t extent) {
    return extent > 1 ? UINT64_C(2) << (63 - __builtin_clzll(extent - 1)) : extent;
}

int compare_keys(const struct record *x, const struct record *y) {
    int order = strcmp(x->device, y->device);
    order = order ? order : strcmp(x->problem, y->problem);
    for (int i = 0; !order && i < EXTENTS; i++)
        order = (x->extents[i] > y->extents[i]) - (x->extents[i] < y->extents[i]);
    return order;
}

uint32_t telling_flags_of(const accy_problem *problem) {
    uint32_t flags = 0;
    for (size_t i = 0; i < COUNT(telling_flags); i++)
        flags |= problem->flags & telling_flags[i].flag;
    return flags;
}
