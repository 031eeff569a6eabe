/* The valid name nearest to a mistyped one. */
#include "cli/cli.h"

#include <ctype.h>

enum { LONGEST = sizeof((struct suggestion){0}.nearest) - 1 };

/* Insertions, deletions, replacements and swaps of neighbours, whatever the letter case. */
static size_t edit_distance(const char *x, size_t x_length, const char *y, size_t y_length) {
    uint8_t edits[LONGEST + 1][LONGEST + 1];
    for (size_t i = 0; i <= x_length; i++)
        for (size_t j = 0; j <= y_length; j++) {
            uint64_t least = i + j;
            if (i && j) {
                bool differ = tolower((unsigned char)x[i - 1]) != tolower((unsigned char)y[j - 1]);
                least = min_u64(edits[i - 1][j - 1] + differ, min_u64(edits[i - 1][j], edits[i][j - 1]) + 1);
            }
            if (i > 1 && j > 1 && x[i - 1] == y[j - 2] && x[i - 2] == y[j - 1])
                least = min_u64(least, edits[i - 2][j - 2] + 1);
            edits[i][j] = (uint8_t)least;
        }
    return edits[x_length][y_length];
}

void suggestion_offer(struct suggestion *suggestion, const char *name, size_t length) {
    const char *typed = suggestion->typed + strspn(suggestion->typed, "-");
    size_t dashes = min_u64(strspn(name, "-"), length), typed_length = strlen(typed);
    if (length > LONGEST || typed_length > LONGEST)
        return;
    size_t letters = length - dashes, distance = edit_distance(typed, typed_length, name + dashes, letters);
    bool abbreviates =
        typed_length >= 3 && typed_length < letters && !strncmp(typed, name + dashes, typed_length);
    bool near = abbreviates || distance <= (max_u64(typed_length, letters) + 1) / 3;
    if (near && (!*suggestion->nearest || distance < suggestion->distance)) {
        memcpy(suggestion->nearest, name, length);
        suggestion->nearest[length] = '\0';
        suggestion->distance = distance;
    }
}

accy_status unknown_name(const struct suggestion *suggestion, const char *what, accy_error *error) {
    if (*suggestion->nearest)
        return usage_error(error, "there is no %s '%s'; did you mean '%s'?", what, suggestion->typed,
                           suggestion->nearest);
    return usage_error(error, "there is no %s '%s'", what, suggestion->typed);
}
