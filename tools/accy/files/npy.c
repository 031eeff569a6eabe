/* NumPy's .npy, versions 1 to 3: a magic string, a Python dictionary, and the elements. */
#include "accy/files/number.h"

#include <inttypes.h>

#define MAGIC "\x93NUMPY"
enum { MAGIC_SIZE = sizeof MAGIC - 1, ALIGNMENT = 64 };

/* NumPy has no bf16 of its own, and saves those of ml_dtypes and JAX as two raw bytes. */
static const char codes[][3] = {[ACCY_U8] = "u1",  [ACCY_I8] = "i1",   [ACCY_U16] = "u2", [ACCY_I16] = "i2",
                                [ACCY_U32] = "u4", [ACCY_I32] = "i4",  [ACCY_U64] = "u8", [ACCY_I64] = "i8",
                                [ACCY_F16] = "f2", [ACCY_BF16] = "V2", [ACCY_F32] = "f4", [ACCY_F64] = "f8"};
static const char bool_code[] = "b1";

struct header {
    char text[4096]; /* room for the longest shape */
    char descr[32];
    bool fortran_order;
};

/* Moves `at` past a match of the format, whose one conversion fills `into`. */
#define SCAN(at, format, into) \
    (length = 0, sscanf(at, format "%n", into, &length) == 1 && length && ((at) += length))
#define QUOTE "%*1['\"]"

static const char *read_shape(const char *at, struct ndarray *array) {
    char digits[32];
    int length = 0;
    /* Python 2 wrote an L after each. */
    for (array->rank = 0; array->rank < MAX_RANK && SCAN(at, " %31[0-9]", digits); at += strspn(at, "L ,"))
        if (!cli_number(digits, &array->shape[array->rank++]) || (*digits == '0' && digits[1]))
            return "";
    if (!array->rank)
        array->shape[array->rank++] = 1;
    return *at == ')' ? at + 1 : "";
}

static accy_status parse_header(struct header *header, struct ndarray *array, accy_error *error) {
    char key[16], order[8] = "";
    const char *at = header->text + (*header->text == '{');
    int length = 0;
    for (; SCAN(at, " " QUOTE "%15[a-z_]" QUOTE " : ", key); at += strspn(at, " ,\t\r\n")) {
        if (same_text(key, "descr") && *at == '[')
            return fail(error, ACCY_ERR_FILE, "it is a structured array; save one of its fields");
        if (same_text(key, "shape") && *at == '(')
            at = read_shape(at + 1, array);
        else if (same_text(key, "descr") ? !SCAN(at, QUOTE "%31[^'\"]" QUOTE, header->descr)
                                         : !same_text(key, "fortran_order") || !SCAN(at, "%7[A-Za-z]", order))
            at = "";
    }
    header->fortran_order = same_text(order, "True");
    if (*at != '}' || !(header->fortran_order || same_text(order, "False")) || !*header->descr ||
        !array->rank)
        return fail(error, ACCY_ERR_FILE,
                    "its .npy header is not a dictionary of descr, fortran_order and shape");
    return ACCY_OK;
}

static accy_status read_type(const char *descr, struct ndarray *array, accy_error *error) {
    const char *code = descr + is_one_of(*descr, "<>|=");
    array->is_bool = same_text(code, bool_code);
    for (array->type = ACCY_U8; array->type <= ACCY_F64; array->type++)
        if (array->is_bool || same_text(code, codes[array->type]))
            return ACCY_OK;
    return fail(error, ACCY_ERR_FILE,
                "its dtype is '%s', and accy reads bool, integers and floats of up to 64 bits", descr);
}

/* Leaves `bytes` at the elements. */
static accy_status find_header(struct bytes *bytes, struct header *header, accy_error *error) {
    const unsigned char *start = (const unsigned char *)bytes->data;
    uint32_t major = bytes->size > MAGIC_SIZE ? start[MAGIC_SIZE] : 1;
    if (major < 1 || major > 3)
        return fail(error, ACCY_ERR_VERSION, "it is .npy version %u, and accy reads versions 1 to 3", major);
    size_t prefix = MAGIC_SIZE + 2 + (major == 1 ? 2 : 4), length = 0;
    for (size_t i = prefix; prefix <= bytes->size && i > MAGIC_SIZE + 2; i--)
        length = length << 8 | start[i - 1];
    if (prefix > bytes->size || length > bytes->size - prefix)
        return fail(error, ACCY_ERR_FILE, "it is truncated: it ends within its .npy header");
    memcpy(header->text, bytes->data + prefix, min_u64(length, sizeof header->text - 1));
    bytes->data += prefix + length;
    bytes->size -= prefix + length;
    return ACCY_OK;
}

static accy_status check_size(const struct ndarray *array, size_t size, accy_error *error) {
    uint64_t needed = saturating_mul(ndarray_count(array), accy_type_size(array->type)), span = 1;
    for (uint32_t axis = 0; axis < array->rank; axis++)
        span = saturating_mul(span, max_u64(array->shape[axis], 1));
    if (needed != size)
        return fail(error, ACCY_ERR_FILE,
                    "%s: its header claims %s%" PRIu64 " bytes of data, and it holds %zu",
                    needed > size ? "it is truncated" : "it holds more than one array",
                    needed == UINT64_MAX ? "over " : "", needed, size);
    if (span > MAX_ELEMENTS)
        return fail(error, ACCY_ERR_LIMIT, "its shape spans more than 2^40 values");
    return ACCY_OK;
}

/* Walks the array in C order, through a source that has these strides, in elements. */
static void gather(const struct ndarray *array, const char *source, const uint64_t *strides, bool swap) {
    uint64_t count = ndarray_count(array), position[MAX_RANK] = {0}, at = 0;
    uint32_t unused_bits = 64 - 8 * accy_type_size(array->type);
    for (uint64_t i = 0; i < count; i++) {
        uint64_t bits = element_bits(source, array->type, at);
        bits = swap ? __builtin_bswap64(bits) >> unused_bits : bits;
        set_element_bits(array->data, array->type, i, array->is_bool ? bits != 0 : bits);
        for (uint32_t axis = array->rank; axis--; position[axis] = 0) {
            at += strides[axis];
            if (++position[axis] < array->shape[axis])
                break;
            at -= strides[axis] * array->shape[axis];
        }
    }
}

/* Narrows a matrix to one column, and gives where that starts. */
static accy_status pick_column(const struct read_options *options, struct ndarray *array,
                               const uint64_t *strides, uint64_t *first, accy_error *error) {
    uint64_t columns = array->rank == 2 ? array->shape[1] : 1, column = 0;
    if (array->rank > 2)
        return fail(error, ACCY_ERR_FILE, "it has %u axes, and %s needs two", array->rank,
                    options->column_flag);
    if (!cli_number(options->column, &column) || !column || column > columns)
        return fail(error, ACCY_ERR_FILE,
                    "it is an array, so %s takes a number from 1 to %" PRIu64 ", not '%s'",
                    options->column_flag, columns, options->column);
    *first = array->shape[0] ? (column - 1) * strides[1] : 0;
    array->rank = 1;
    return ACCY_OK;
}

bool is_npy(struct bytes bytes) {
    return bytes.size && !memcmp(bytes.data, MAGIC, min_u64(bytes.size, MAGIC_SIZE));
}

accy_status read_npy(struct bytes bytes, const struct read_options *options, struct arena *arena,
                     struct ndarray *array, accy_error *error) {
    struct header header = {0};
    uint64_t strides[MAX_RANK] = {0}, stride = 1, first = 0;
    *array = (struct ndarray){0};
    if (!is_npy(bytes))
        return fail(error, ACCY_ERR_FILE, "%s",
                    bytes.size ? "it does not start as a .npy file does" : "it is empty");
    TRY(find_header(&bytes, &header, error));
    TRY(parse_header(&header, array, error));
    TRY(read_type(header.descr, array, error));
    TRY(check_size(array, bytes.size, error));
    if (options->whole && array->rank > 1 && (options->column || options->flat))
        return would_lose(error, "its other columns or its shape");
    for (uint32_t i = 0; i < array->rank; i++) {
        uint32_t axis = header.fortran_order ? i : array->rank - 1 - i;
        strides[axis] = stride;
        stride *= array->shape[axis];
    }
    if (options->column)
        TRY(pick_column(options, array, strides, &first, error));
    TRY(ndarray_allocate(array, arena, error));
    uint32_t size = accy_type_size(array->type);
    if (header.fortran_order || options->column || array->is_bool || *header.descr == '>')
        gather(array, bytes.data + first * size, strides, *header.descr == '>');
    else
        memcpy(array->data, bytes.data, ndarray_count(array) * size);
    if (options->flat)
        ndarray_flatten(array);
    return options->type ? ndarray_convert(array, options->type, options->whole, arena, error) : ACCY_OK;
}

void write_npy(FILE *stream, const struct ndarray *array) {
    char text[MAX_RANK * sizeof "18446744073709551615, " + ALIGNMENT];
    uint32_t size = accy_type_size(array->type);
    int length = snprintf(text, sizeof text, "{'descr': '%c%s', 'fortran_order': False, 'shape': (",
                          size == 1 ? '|' : '<', array->is_bool ? bool_code : codes[array->type]);
    for (uint32_t axis = 0; axis < array->rank; axis++)
        length += snprintf(text + length, sizeof text - (size_t)length, "%s%" PRIu64, axis ? ", " : "",
                           array->shape[axis]);
    const char *ending = array->rank == 1 ? ",), }" : "), }";
    int prefix = MAGIC_SIZE + 4;
    int padded = (int)round_up((uint64_t)(prefix + length) + strlen(ending) + 1, ALIGNMENT) - prefix;
    (void)fprintf(stream, MAGIC "\1%c%c%c%s%-*s\n", 0, padded % 256, padded / 256, text, padded - length - 1,
                  ending);
    (void)fwrite(array->data, size, ndarray_count(array), stream);
}
