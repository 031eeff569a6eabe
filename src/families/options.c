#include "families/options.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define OPTION_INFO(constant, ...) [OPTION_##constant] = {__VA_ARGS__},
const struct option_info option_info[OPTION_COUNT] = {OPTIONS(OPTION_INFO)};

/* Visits the start of each "name=number" in a structure's text. */
#define EACH_SETTING(at, text) for (const char *at = (text); (at) && ((at) = strchr(at, ',')) && ++(at);)

static bool is_named(enum option option, const char *name, size_t length) {
    return !strncmp(option_info[option].name, name, length) && !option_info[option].name[length];
}

enum option find_option(const enum option *list, const char *name, size_t length) {
    EACH_OPTION (option, list) {
        if (is_named(*option, name, length))
            return *option;
    }
    return NO_OPTION;
}

struct range_text option_range(enum option option) {
    const struct option_info *info = &option_info[option];
    struct range_text range;
    if (info->greatest == ANY)
        (void)snprintf(range.text, sizeof range.text, "%" PRIu64 " or more", info->least);
    else
        (void)snprintf(range.text, sizeof range.text,
                       info->step > 1 ? "%" PRIu64 " to %" PRIu64 " by %" PRIu64 : "%" PRIu64 " to %" PRIu64,
                       info->least, info->greatest, info->step);
    return range;
}

accy_status check_structure_options(const enum option *list, const char *text, accy_error *error) {
    int structure = (int)strcspn(text, ",");
    bool given[OPTION_COUNT] = {0};
    EACH_SETTING (at, text) {
        size_t length = strcspn(at, "=,");
        size_t digits = at[length] == '=' ? strspn(at + length + 1, "0123456789") : 0;
        enum option option = find_option(list, at, length);
        const struct option_info *info = &option_info[option];
        if (!option)
            return fail(error, ACCY_ERR_ARGUMENT, "structure %.*s has no option \"%.*s\": see accygen --list",
                        structure, text, (int)length, at);
        if (given[option])
            return fail(error, ACCY_ERR_ARGUMENT, "option %s is given twice", info->name);
        given[option] = true;
        uint64_t value = digits ? strtoull(at + length + 1, NULL, 10) : 0;
        if (!digits || !strchr(",", at[length + 1 + digits]) || value < info->least ||
            value > info->greatest || value % info->step)
            return fail(error, ACCY_ERR_ARGUMENT, "option %s of structure %.*s needs a number, %s",
                        info->name, structure, text, option_range(option).text);
    }
    return ACCY_OK;
}

uint64_t option_or(const accy_problem *problem, enum option option, uint64_t chosen) {
    EACH_SETTING (at, problem->structure) {
        size_t length = strcspn(at, "=");
        if (is_named(option, at, length))
            return strtoull(at + length + 1, NULL, 10);
    }
    return chosen;
}

static void append_try(struct candidate *candidate, const struct option_info *info, uint32_t index) {
    size_t used = strlen(candidate->text);
    (void)snprintf(candidate->text + used, sizeof candidate->text - used, ",%s=%u", info->name,
                   info->tries[index]);
}

bool append_tries(struct candidate *candidate, const enum option *list, uint32_t index) {
    uint32_t combinations = 0;
    if (!index--)
        return true;
    EACH_OPTION (option, list) {
        const struct option_info *info = &option_info[*option];
        if (info->together) {
            combinations = (combinations ? combinations : 1) * info->try_count;
        } else if (index < info->try_count) {
            append_try(candidate, info, index);
            return true;
        } else {
            index -= info->try_count;
        }
    }
    if (index >= combinations)
        return false;
    EACH_OPTION (option, list) {
        const struct option_info *info = &option_info[*option];
        if (!info->together || !info->try_count)
            continue;
        append_try(candidate, info, index % info->try_count);
        index /= info->try_count;
    }
    return true;
}
