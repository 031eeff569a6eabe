/* The options that describe a problem. */
#include "accygen.h"

static struct draft given;
static struct cli_list later_keys;
static const char *bits, *operation_word;
static uint64_t value_bytes;
static bool descending, indices;
static bool flags[12]; /* in the order of their bits */

const struct cli_option problem_options[] = {
    {"--type", "T", "of the keys or numbers; default i32, and f32 for the plain scan kernels",
     .type = &given.keys[0].type, .any_type = true},
    {"--operation", "NAME", "picks among structures of one name: sort, topk and so on",
     .text = &operation_word},
    {"--descending", NULL, "largest first", .given = &descending},
    {"--float-order", "greatest|last|by-sign|total", "where NaNs go; default greatest",
     .choice = &given.keys[0].float_order},
    {"--nulls", "none|first|last", "the first key has a validity bitmap", .choice = &given.keys[0].nulls},
    {"--bits", "LO:HI", "order by these bits of the first key only", .text = &bits},
    {"--then", "T", "one more key, which breaks ties; may be repeated", .list = &later_keys},
    {"--values", "BYTES", "a payload of this size moves with each key", .number = &value_bytes},
    {"--indices", NULL, "write each result's position, as i64", .given = &indices},
    {"--index-type", "T", "write positions of this type", .type = &given.problem.index_type},
    {"--layout", "flat|rows|segments", "default flat", .choice = &given.problem.layout},
    {"--offset-type", "T", "of the segments' begins and ends; default i64",
     .type = &given.problem.offset_type},
    {"--count-type", "T", "read the count, of this type, from device memory",
     .type = &given.problem.count_type},
    {"--result-type", "T", "scan, reduce: the type to accumulate", .type = &given.problem.result_type},
    {"--op", "sum|min|max", "scan, reduce: default sum", .choice = &given.problem.combine},
    {"--in-place", NULL, "sort, scan: each output is its input", .given = &flags[0]},
    {"--no-keys-out", NULL, "write only values and indices", .given = &flags[1]},
    {"--unsorted", NULL, "topk: in any order", .given = &flags[2]},
    {"--row-k", NULL, "topk: each row has its own k", .given = &flags[3]},
    {"--clamp-k", NULL, "topk: a k above n means n", .given = &flags[4]},
    {"--exclusive", NULL, "scan: leave each element out of its own total", .given = &flags[5]},
    {"--totals", NULL, "scan: also write each row's total", .given = &flags[6]},
    {"--run-lengths", NULL, "unique: also write the length of each run", .given = &flags[7]},
    {"--right", NULL, "search: go after the keys that tie", .given = &flags[8]},
    {"--keep-status", NULL, "runs add to the status word, and never clear it", .given = &flags[9]},
    {"--row-ranks", NULL, "nth: each row has its own ranks", .given = &flags[10]},
    {"--run-offsets", NULL, "unique: end the indices with the number of keys", .given = &flags[11]},
    {0},
};
_Static_assert(ACCY_RUN_OFFSETS == 1 << (COUNT(flags) - 1), "each flag has an option");

bool find_operation(const char *word, accy_operation *operation) {
    for (uint32_t i = 0; operation_at(i); i++) {
        if (same_text(word, operation_at(i)->word)) {
            *operation = i;
            return true;
        }
    }
    return false;
}

const accy_problem *problem_of(struct draft *draft) {
    draft->problem.size = sizeof draft->problem;
    draft->problem.keys = draft->keys;
    for (uint32_t i = 0; i < ACCY_MAX_KEYS; i++)
        draft->keys[i].size = sizeof *draft->keys;
    return &draft->problem;
}

static accy_status read_bits(accy_key *key, accy_error *error) {
    char low[8] = "";
    size_t length = strcspn(bits, ":");
    uint64_t begin = 0, end = 0;
    memcpy(low, bits, length < sizeof low ? length : 0);
    if (!bits[length] || !cli_number(low, &begin) || !cli_number(bits + length + 1, &end) ||
        max_u64(begin, end) > 64)
        return usage_error(error, "--bits takes LO:HI, two numbers up to 64, not '%s'", bits);
    key->has_bits = 1;
    key->begin_bit = (uint32_t)begin;
    key->end_bit = (uint32_t)end;
    return ACCY_OK;
}

static bool is_set(const struct cli_option *option) {
    return (option->given && *option->given) || (option->text && *option->text) ||
           (option->number && *option->number) || (option->type && *option->type) ||
           (option->choice && *option->choice) || (option->list && option->list->count);
}

accy_status read_wishes(struct wishes *wishes, accy_error *error) {
    *wishes = (struct wishes){given, operation_word != NULL};
    accy_problem *problem = &wishes->draft.problem;
    accy_key *keys = wishes->draft.keys;
    if (operation_word && !find_operation(operation_word, &problem->operation))
        return usage_error(error, "there is no operation '%s': see accygen --list", operation_word);
    if (later_keys.count >= ACCY_MAX_KEYS)
        return usage_error(error, "a problem has at most %u keys", ACCY_MAX_KEYS);
    if (value_bytes > ACCY_MAX_VALUE_BYTES)
        return usage_error(error, "--values takes at most %u bytes", ACCY_MAX_VALUE_BYTES);
    problem->key_count = 1 + later_keys.count;
    for (uint32_t i = 0; i < problem->key_count; i++) {
        keys[i].descending = descending;
        keys[i].float_order = keys->float_order;
        if (i && !(keys[i].type = type_named(later_keys.of[i - 1])))
            return usage_error(error, "--then takes a type such as u32, not '%s'", later_keys.of[i - 1]);
    }
    problem->value_bytes = (uint32_t)value_bytes;
    if (indices && !problem->index_type)
        problem->index_type = ACCY_I64;
    for (uint32_t i = 0; i < COUNT(flags); i++)
        problem->flags |= (uint32_t)flags[i] << i;
    /* --exclusive is also the plain scan kernels' mode. */
    for (const struct cli_option *option = problem_options + 1; option->names && !wishes->first_option;
         option++)
        if (is_set(option) && !same_text(option->names, "--exclusive"))
            wishes->first_option = option->names;
    return bits ? read_bits(keys, error) : ACCY_OK;
}

void complete_draft(struct draft *draft, accy_operation operation) {
    draft->problem.operation = operation;
    if (!draft->keys->type)
        draft->keys->type = ACCY_I32;
    if (has_trait(&draft->problem, GIVES_GAPS | TAKES_POSITIONS) && !draft->problem.index_type)
        draft->problem.index_type = ACCY_I64;
}

bool vary_draft(struct draft *draft, uint32_t index) {
    accy_problem *problem = &draft->problem;
    switch (index) {
    case 0: break;
    case 1: problem->value_bytes = 4; break;
    case 2: problem->index_type = ACCY_I64; break;
    case 3: problem->layout = ACCY_ROWS; break;
    case 4: problem->layout = ACCY_SEGMENTS; break;
    case 5: problem->count_type = ACCY_U64; break;
    case 6: draft->keys->descending = 1; break;
    case 7: draft->keys->nulls = ACCY_NULLS_LAST; break;
    case 8: draft->keys->type = ACCY_F32; break;
    case 9: draft->keys->type = ACCY_U64; break;
    case 10: draft->keys->type = ACCY_U8; break;
    case 11: problem->value_bytes = ACCY_MAX_VALUE_BYTES; break;
    case 12:
        problem->key_count = 2;
        draft->keys[1].type = draft->keys->type;
        break;
    case 13:
        draft->keys->type = ACCY_I128;
        problem->layout = ACCY_ROWS;
        break;
    case 14:
        problem->layout = ACCY_SEGMENTS;
        problem->count_type = ACCY_U64;
        break;
    case 15:
        draft->keys->type = ACCY_STRING;
        problem->flags |= ACCY_NO_KEYS_OUT;
        problem->index_type = ACCY_I64;
        break;
    default: return index - 16 < COUNT(flags) && (problem->flags |= 1u << (index - 16));
    }
    return true;
}
