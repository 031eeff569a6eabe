#include "base/base.h"

#include <accy/ir.h>
#include <stdio.h>
#include <stdlib.h>

static bool reserve(struct text *text, size_t extra) {
    size_t needed = text->length + extra + 1;
    if (text->failed || needed <= text->capacity)
        return !text->failed;
    char *data = realloc(text->data, 2 * needed + 256);
    text->failed = !data;
    if (data) {
        text->data = data;
        text->capacity = 2 * needed + 256;
    }
    return data;
}

void text_append(struct text *text, const char *data, size_t length) {
    if (!reserve(text, length))
        return;
    memcpy(text->data + text->length, data, length);
    text->length += length;
    text->data[text->length] = '\0';
}

void text_put(struct text *text, const char *string) {
    text_append(text, string, strlen(string));
}

void text_number(struct text *text, uint64_t number) {
    char digits[20];
    size_t first = sizeof digits;
    do
        digits[--first] = (char)('0' + number % 10);
    while (number /= 10);
    text_append(text, digits + first, sizeof digits - first);
}

void text_printf(struct text *text, const char *format, ...) {
    va_list args;
    va_start(args, format);
    int length = vsnprintf(NULL, 0, format, args);
    va_end(args);
    if (length < 0 || !reserve(text, (size_t)length))
        return;
    va_start(args, format);
    text->length += (size_t)vsnprintf(text->data + text->length, (size_t)length + 1, format, args);
    va_end(args);
}

accy_status text_finish(struct text *text, char **string, accy_error *error) {
    text_put(text, "");
    struct text done = *text;
    *text = (struct text){0};
    if (done.failed) {
        free(done.data);
        return out_of_memory(error);
    }
    *string = done.data;
    return ACCY_OK;
}

void accy_text_free(char *text) {
    free(text);
}

bool is_safe_name(const char *name, const char *separators) {
    if (!name || !*name || strlen(name) > ACCY_MAX_NAME)
        return false;
    for (const char *c = name; *c; c++) {
        bool letter = (*c >= 'a' && *c <= 'z') || (*c >= 'A' && *c <= 'Z') || *c == '_';
        bool follower = (*c >= '0' && *c <= '9') || strchr(separators, *c);
        if (!letter && !(follower && c > name))
            return false;
    }
    return true;
}
