#include "pipeline/operations.h"

enum {
    SORTS = TAKES_COMPOUND | TAKES_ROWS | TAKES_VALUES | TAKES_INDICES | TAKES_ORDER,
    COMPACTS = TAKES_VALUES | TAKES_INDICES | GIVES_FEWER
};
#define KEYS_OUT PORT_BIT(PORT_KEYS_OUT)

static const struct operation_info operations[] = {
    [ACCY_SORT] = {"sort", "sort", ACCY_IN_PLACE | ACCY_NO_KEYS_OUT, SORTS | TAKES_COMPARATOR, KEYS_OUT},
    [ACCY_TOP_K] = {"top-k", "topk", ACCY_NO_KEYS_OUT | ACCY_UNSORTED | ACCY_ROW_K | ACCY_CLAMP_K,
                    SORTS | GIVES_K | PICKS_K, KEYS_OUT},
    [ACCY_SCAN] = {"scan", "scan", ACCY_IN_PLACE | ACCY_EXCLUSIVE | ACCY_TOTALS, TAKES_ROWS | TAKES_COMBINE,
                   KEYS_OUT},
    [ACCY_REDUCE] = {"reduce", "reduce", 0, TAKES_ROWS | TAKES_COMBINE, PORT_BIT(PORT_TOTALS)},
    [ACCY_SELECT] = {"select", "select", ACCY_NO_KEYS_OUT, COMPACTS | TAKES_PREDICATE,
                     KEYS_OUT | PORT_BIT(PORT_COUNT_OUT)},
    [ACCY_UNIQUE] = {"unique", "unique", ACCY_RUN_LENGTHS | ACCY_RUN_OFFSETS | ACCY_NO_KEYS_OUT,
                     COMPACTS | TAKES_ORDER, KEYS_OUT | PORT_BIT(PORT_COUNT_OUT)},
    [ACCY_SEARCH] = {"search", "search", ACCY_RIGHT, TAKES_INDICES | TAKES_ORDER | GIVES_K | GIVES_GAPS,
                     PORT_BIT(PORT_NEEDLES)},
    [ACCY_MERGE] = {"merge", "merge", ACCY_NO_KEYS_OUT,
                    TAKES_VALUES | TAKES_INDICES | TAKES_ORDER | TAKES_COMPARATOR | TAKES_SECOND,
                    KEYS_OUT | PORT_BIT(PORT_SECOND)},
    [ACCY_GATHER] = {"gather", "gather", 0, TAKES_COMPOUND | TAKES_INDICES | TAKES_POSITIONS | GIVES_K,
                     KEYS_OUT | PORT_BIT(PORT_POSITIONS)},
    [ACCY_NTH] = {"nth", "nth", ACCY_NO_KEYS_OUT | ACCY_ROW_RANKS, SORTS | GIVES_K | PICKS_K,
                  KEYS_OUT | PORT_BIT(PORT_RANKS)},
};

const struct operation_info *operation_at(accy_operation operation) {
    return operation < COUNT(operations) ? &operations[operation] : NULL;
}
