/* From a file's bytes to text. */
#include "accy/files/table.h"

#include <iconv.h>

#define BYTES(literal) \
    { literal, sizeof literal - 1 }

static bool starts_with(struct bytes text, struct bytes start) {
    return text.size >= start.size && !memcmp(text.data, start.data, start.size);
}

static const struct magic {
    struct bytes start;
    const char *what;
} binary_formats[] = {
    {BYTES("PK\3\4"), "a zip archive, as .npz and .xlsx are; save the numbers as .npy or CSV"},
    {BYTES("\xd0\xcf\x11\xe0"), "an Excel workbook; save the sheet as CSV"},
    {BYTES("\x1f\x8b"), "compressed; pipe it through zcat, and give - as the input"},
    {BYTES("PAR1\x15"), "a Parquet file; save the column as .npy or CSV"},
};

static const struct magic marks[] = {
    {BYTES("\xef\xbb\xbf"), NULL},   {BYTES("\xfe\xff"), "UTF-16BE"},     {BYTES("\0\0\xfe\xff"), "UTF-32BE"},
    {BYTES("\xff\xfe"), "UTF-16LE"}, {BYTES("\xff\xfe\0\0"), "UTF-32LE"},
};

accy_status transcode(struct bytes *text, const char *from, const char *to, struct arena *arena,
                      accy_error *error) {
    size_t left = text->size, room = 4 * text->size + 8;
    char *in = (char *)text->data, *first = arena_alloc(arena, room), *out = first;
    if (!first)
        return out_of_memory(error);
    iconv_t converter = iconv_open(to, from);
    if ((intptr_t)converter == -1)
        return usage_error(error, "there is no encoding '%s'; 'iconv -l' lists them", from);
    bool converted = iconv(converter, &in, &left, &out, &room) != (size_t)-1;
    (void)iconv_close(converter);
    if (!converted)
        return fail(error, ACCY_ERR_FILE, "at byte %zu, it is not %s; --encoding names its encoding",
                    text->size - left, from);
    *text = (struct bytes){first, (size_t)(out - first)};
    return ACCY_OK;
}

accy_status decode_text(struct bytes *text, const char **encoding, struct arena *arena, accy_error *error) {
    for (size_t i = 0; i < COUNT(binary_formats); i++)
        if (starts_with(*text, binary_formats[i].start))
            return fail(error, ACCY_ERR_FILE, "it is %s", binary_formats[i].what);
    for (size_t i = 0; i < COUNT(marks); i++)
        *encoding = starts_with(*text, marks[i].start) ? marks[i].what : *encoding;
    if (*encoding)
        TRY(transcode(text, *encoding, "UTF-8", arena, error));
    if (memchr(text->data, 0, min_u64(text->size, 16)))
        return fail(error, ACCY_ERR_FILE,
                    "it is neither text nor a .npy file; for UTF-16 with no byte-order mark, give --encoding "
                    "UTF-16LE or UTF-16BE");
    return ACCY_OK;
}
