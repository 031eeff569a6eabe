#include "check/check.h"

#include <inttypes.h>
#include <stdlib.h>

enum { MARGIN = 256, UNWRITTEN = 0xc3 };

static uint64_t lead_of(const struct array *array) {
    return (uint64_t)((char *)array->device - (char *)array->allocation);
}

static uint64_t whole_bytes(const struct array *array) {
    return lead_of(array) + array->bytes + MARGIN;
}

void *arrays_scratch(struct arrays *arrays, uint64_t bytes) {
    void *memory = arena_alloc(&arrays->arena, bytes);
    if (!memory)
        (void)out_of_memory(&arrays->error);
    return memory;
}

struct array *array_create(struct arrays *arrays, accy_type type, uint64_t count) {
    static struct array absent;
    if (!type)
        return &absent;
    if (arrays->count + 1 == COUNT(arrays->of))
        set_error(&arrays->error, ACCY_ERR_LIMIT, "a case has too many arrays");
    struct array *array = &arrays->of[arrays->count];
    uint64_t lead = MARGIN + (arrays->aligned ? 0 : accy_type_size(type)),
             bytes = count * accy_type_size(type);
    if (arrays->error.status ||
        accy_alloc(arrays->context, lead + bytes + MARGIN, &array->allocation, &arrays->error))
        return array;
    arrays->count++;
    array->device = (char *)array->allocation + lead;
    array->bytes = bytes;
    unsigned char *host = arrays_scratch(arrays, whole_bytes(array));
    if (host)
        array->host = (unsigned char *)memset(host, UNWRITTEN, whole_bytes(array)) + lead;
    return array;
}

struct array *lay_out_segments(struct arrays *arrays, accy_type type, const uint64_t *lengths, uint64_t gap,
                               accy_args *args) {
    struct array *begins = array_create(arrays, type, args->rows);
    struct array *ends = array_create(arrays, type, args->rows);
    args->begins = begins->device;
    args->ends = ends->device;
    args->n = 0;
    for (uint64_t i = args->rows; ends->host && i--;) {
        args->n += i % 3 == 1 ? gap : 0;
        set_element_bits(begins->host, type, i, args->n);
        set_element_bits(ends->host, type, i, args->n += lengths[i]);
    }
    return begins;
}

accy_status arrays_upload(struct arrays *arrays) {
    TRY(arrays->error.status);
    for (const struct array *array = arrays->of; array < arrays->of + arrays->count; array++)
        TRY(accy_upload(arrays->context, array->allocation, array->host - lead_of(array), whole_bytes(array),
                        NULL, &arrays->error));
    return ACCY_OK;
}

accy_status arrays_run(struct arrays *arrays, accy_plan *plan, accy_args *args) {
    TRY(arrays_upload(arrays));
    TRY(accy_plan_workspace(plan, args, &args->workspace_bytes, &arrays->error));
    TRY(accy_alloc(arrays->context, args->workspace_bytes, &args->workspace, &arrays->error));
    if (!accy_plan_run(plan, args, &arrays->error))
        (void)accy_synchronize(arrays->context, NULL, &arrays->error);
    accy_free(arrays->context, args->workspace);
    args->workspace = NULL;
    args->workspace_bytes = 0;
    return arrays->error.status;
}

static accy_status compare(struct arrays *arrays, const struct array *array, unsigned char *got) {
    const unsigned char *want = array->host - lead_of(array);
    uint64_t at = 0;
    TRY(accy_download(arrays->context, got, array->allocation, whole_bytes(array), NULL, &arrays->error));
    if (!memcmp(got, want, whole_bytes(array)))
        return ACCY_OK;
    while (got[at] == want[at])
        at++;
    return mismatch(&arrays->error, "byte %" PRId64 " of array %u (%" PRIu64 " bytes) is %#x, not %#x",
                    (int64_t)(at - lead_of(array)), (unsigned)(array - arrays->of), array->bytes, got[at],
                    want[at]);
}

accy_status arrays_compare(struct arrays *arrays) {
    for (const struct array *array = arrays->of; !arrays->error.status && array < arrays->of + arrays->count;
         array++) {
        unsigned char *got = malloc(whole_bytes(array));
        (void)(got ? compare(arrays, array, got) : out_of_memory(&arrays->error));
        free(got);
    }
    return arrays->error.status;
}

accy_status arrays_finish(struct arrays *arrays, accy_error *error) {
    for (uint32_t i = 0; i < arrays->count; i++)
        accy_free(arrays->context, arrays->of[i].allocation);
    arena_free(&arrays->arena);
    return pass_error(error, &arrays->error);
}

void drop_undeclared(const accy_plan *plan, accy_args *args) {
    for (enum port port = 0; port < PORT_KINDS; port++)
        for (uint32_t key = 0; key < port_copies(plan->problem, port); key++)
            if (!port_type(plan->problem, port, key))
                memset(port_field(args, args->keys, port, key), 0, sizeof(void *));
}
