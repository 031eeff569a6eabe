#include "base/base.h"

enum { LARGEST_STRUCT = 4096 };

static accy_status stated_size(const void *theirs, const char *what, uint32_t *size, accy_error *error) {
    if (!theirs)
        return fail(error, ACCY_ERR_ARGUMENT, "the %s is NULL", what);
    memcpy(size, theirs, sizeof *size);
    if (*size < 8 || *size % 4 || *size > LARGEST_STRUCT)
        return fail(error, ACCY_ERR_ARGUMENT, "%s.size is %u: set it to sizeof(%s)", what, *size, what);
    return ACCY_OK;
}

accy_status read_sized(void *ours, size_t size, const void *theirs, const char *what, accy_error *error) {
    uint32_t stated = 0, own = (uint32_t)size;
    TRY(stated_size(theirs, what, &stated, error));
    for (size_t i = size; i < stated; i++)
        if (((const unsigned char *)theirs)[i])
            return fail(error, ACCY_ERR_VERSION, "the %s sets a field that this accy does not know", what);
    memset(ours, 0, size);
    memcpy(ours, theirs, min_u64(size, stated));
    memcpy(ours, &own, sizeof own);
    return ACCY_OK;
}

accy_status write_sized(void *theirs, const void *ours, size_t size, const char *what, accy_error *error) {
    uint32_t stated = 0;
    TRY(stated_size(theirs, what, &stated, error));
    memset(theirs, 0, stated);
    memcpy(theirs, ours, min_u64(size, stated));
    memcpy(theirs, &stated, sizeof stated);
    return ACCY_OK;
}

const void *sized_element(const void *array, uint32_t index) {
    uint32_t stride = 0;
    if (!array)
        return NULL;
    memcpy(&stride, array, sizeof stride);
    return (const char *)array + (size_t)stride * index;
}
