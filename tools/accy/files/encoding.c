#include "accy/files/table.h"

#define BYTES(literal) \
    { literal, sizeof literal - 1 }

static bool starts_with(struct bytes text, struct bytes start) {
    return text.size >= start.size && !memcmp(text.data, start.data, start.size);
}

static const struct {
    struct bytes start;
    const char *what;
} binary_formats[] = {
    {BYTES("PK\3\4"), "a zip archive, as .npz and .xlsx are; save the numbers as .npy or CSV"},
    {BYTES("\xd0\xcf\x11\xe0"), "an Excel workbook; save the sheet as CSV"},
    {BYTES("\x1f\x8b"), "compressed; pipe it through zcat, and give - as the input"},
    {BYTES("PAR1\x15"), "a Parquet file; save the column as .npy or CSV"},
};

struct encoding {
    struct bytes mark;
    uint32_t unit; /* bytes */
    bool big_endian;
};

static struct encoding find_encoding(struct bytes text) {
    static const struct encoding marked[] = {
        {BYTES("\xef\xbb\xbf"), 1}, {BYTES("\xff\xfe\0\0"), 4},   {BYTES("\0\0\xfe\xff"), 4, true},
        {BYTES("\xff\xfe"), 2},     {BYTES("\xfe\xff"), 2, true},
    };
    for (size_t i = 0; i < COUNT(marked); i++)
        if (starts_with(text, marked[i].mark))
            return marked[i];
    /* Without a mark, UTF-16 shows as every other byte being zero. */
    const char *c = text.data;
    if (text.size >= 4 && !c[0] == !c[2] && !c[1] == !c[3] && !c[0] != !c[1])
        return (struct encoding){.unit = 2, .big_endian = !c[0]};
    return (struct encoding){.unit = 1};
}

static uint32_t unit_at(const char *at, struct encoding encoding) {
    uint32_t unit = 0;
    for (uint32_t i = 0; i < encoding.unit; i++)
        unit = unit << 8 | (unsigned char)at[encoding.big_endian ? i : encoding.unit - 1 - i];
    return unit;
}

static char *put_utf8(char *out, uint32_t code) {
    static const unsigned char leaders[] = {0, 0xc0, 0xe0, 0xf0};
    int followers = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    *out++ = (char)(leaders[followers] | code >> 6 * followers);
    while (followers--)
        *out++ = (char)(0x80 | (code >> 6 * followers & 0x3f));
    return out;
}

static accy_status transcode(struct bytes *text, struct encoding encoding, struct arena *arena,
                             accy_error *error) {
    if (text->size % encoding.unit)
        return fail(error, ACCY_ERR_FILE, "it is truncated: it ends within a UTF-%u character",
                    8 * encoding.unit);
    char *first = arena_alloc(arena, text->size / 2 * 3 + 1), *out = first;
    if (!first)
        return out_of_memory(error);
    for (const char *at = text->data, *end = at + text->size; at < end; at += encoding.unit) {
        uint32_t code = unit_at(at, encoding);
        uint32_t next = at + encoding.unit < end ? unit_at(at + encoding.unit, encoding) : 0;
        if (code >> 10 == 0xd800 >> 10 && next >> 10 == 0xdc00 >> 10) {
            code = 0x10000 + ((code & 0x3ff) << 10 | (next & 0x3ff));
            at += encoding.unit;
        }
        out = put_utf8(out, code <= 0x10ffff ? code : 0xfffd);
    }
    *text = (struct bytes){first, (size_t)(out - first)};
    return ACCY_OK;
}

/* A stray control character may sit in a cell of text, but not many. */
static bool is_binary(struct bytes text) {
    size_t sample = min_u64(text.size, 1024), controls = 0;
    for (size_t i = 0; i < sample; i++)
        controls += (unsigned char)text.data[i] < ' ' && !is_one_of(text.data[i], "\t\n\r\f\033");
    return controls > 2 + sample / 16;
}

accy_status decode_text(struct bytes *text, struct arena *arena, accy_error *error) {
    for (size_t i = 0; i < COUNT(binary_formats); i++)
        if (starts_with(*text, binary_formats[i].start))
            return fail(error, ACCY_ERR_FILE, "it is %s", binary_formats[i].what);
    struct encoding encoding = find_encoding(*text);
    text->data += encoding.mark.size;
    text->size -= encoding.mark.size;
    if (encoding.unit > 1)
        TRY(transcode(text, encoding, arena, error));
    return is_binary(*text) ? fail(error, ACCY_ERR_FILE, "it is neither text nor a .npy file") : ACCY_OK;
}

struct excerpt excerpt_of(struct bytes text) {
    struct excerpt excerpt = {""};
    size_t length = min_u64(text.size, sizeof excerpt.text - sizeof "...");
    while (length && length < text.size && (text.data[length] & 0xc0) == 0x80)
        length--;
    for (size_t i = 0; i < length; i++)
        excerpt.text[i] = (unsigned char)text.data[i] < ' ' || text.data[i] == 0x7f ? '?' : text.data[i];
    if (length < text.size)
        memcpy(excerpt.text + length, "...", sizeof "...");
    return excerpt;
}
