/* Works out what separates a text's cells. */
#include "accy/files/table.h"

#include <ctype.h>
#include <strings.h>

/* The greater of two that tie. */
static uint64_t commonest(const uint64_t *values, uint32_t count, uint32_t *most) {
    uint64_t result = 0;
    *most = 0;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t times = 0;
        for (uint32_t j = i; j < count && values[i] != result; j++)
            times += values[j] == values[i];
        if (times > *most || (times == *most && values[i] > result))
            result = values[i], *most = times;
    }
    return result;
}

static uint64_t count_numbers(const struct record *record) {
    struct cursor cursor = record->start;
    uint64_t numbers = 0;
    for (struct cell cell; next_cell(&cursor, &cell);)
        numbers += is_number(cell);
    return numbers;
}

struct sample take_sample(struct cursor cursor, char separator) {
    uint64_t cells[SAMPLE_RECORDS], reaches[SAMPLE_RECORDS];
    uint32_t count = 0;
    struct sample sample = {separator, .least_lead = UINT64_MAX};
    struct record record;
    cursor.separator = separator;
    for (uint32_t seen = 0; seen < SAMPLE_RECORDS && next_record(&cursor, 0, &record); seen++) {
        uint64_t numbers = count_numbers(&record);
        if (has_comment_mark(&record) || (sample.has_numbers && !numbers))
            continue;
        if (numbers && !sample.has_numbers)
            count = 0, sample = (struct sample){separator, true, .least_lead = UINT64_MAX};
        cells[count] = record.cells;
        reaches[count++] = record.reach;
        sample.numeric += numbers == record.cells;
        sample.least_lead = min_u64(sample.least_lead, record.lead);
        sample.longest_reach = max_u64(sample.longest_reach, record.reach);
    }
    sample.reach = commonest(reaches, count, &sample.agreeing);
    sample.cells = commonest(cells, count, &sample.agreeing);
    return sample;
}

static uint32_t merit(const struct sample *sample) {
    return sample->cells < 2 ? 0 : sample->agreeing + (sample->has_numbers ? SAMPLE_RECORDS : 0);
}

static bool contains(struct cursor cursor, char c) {
    return memchr(cursor.at, c, (size_t)(cursor.end - cursor.at));
}

/* Commas come last, since they may be decimal marks between other separators. They can be both only where
 * cells are quoted. */
static struct sample guess_separator(struct cursor cursor, enum decimal_mark decimal) {
    struct sample best = {0}, blanks = take_sample(cursor, BLANKS);
    bool commas_separate = decimal != DECIMAL_COMMA || (!blanks.numeric && contains(cursor, '"'));
    for (const char *each = commas_separate ? "\t;|," : "\t;|"; *each; each++) {
        if (!contains(cursor, *each))
            continue;
        struct sample sample = take_sample(cursor, *each);
        if (merit(&sample) > merit(&best))
            best = sample;
    }
    return best.separator && blanks.numeric <= (best.has_numbers ? best.agreeing : 0) ? best : blanks;
}

/* Excel takes the separator from a first line such as "sep=;". */
static char take_separator_line(struct cursor *cursor) {
    const char *line = cursor->at;
    if (cursor->end - line < 6 || strncasecmp(line, "sep=", 4) || (line[5] != '\n' && line[5] != '\r') ||
        !(line[4] == '\t' || (ispunct((unsigned char)line[4]) && line[4] != '"')))
        return 0;
    skip_line(cursor);
    return line[4];
}

struct sample find_separator(struct cursor *cursor, const struct read_options *options) {
    char named = take_separator_line(cursor), separator = options->separator ? options->separator : named;
    struct sample sample =
        separator ? take_sample(*cursor, separator) : guess_separator(*cursor, options->decimal);
    cursor->separator = sample.separator;
    return sample;
}
