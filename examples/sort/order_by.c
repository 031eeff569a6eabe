/* SELECT row FROM table ORDER BY a DESC, b ASC NULLS LAST, over columns in Arrow's layout. */
#include <accy/accy.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { ROWS = 5 };

static const int64_t a[ROWS] = {5, 7, 5, 7, 7};
/* b is null, 2, 1, null, -1. What lies under a null is ignored, and its bits start at bit 3 of the bitmap. */
static const double b[ROWS] = {-99, 2, 1, -99, -1};
static const uint8_t b_validity[] = {0xb0};

static accy_status order_rows(accy_context *context, int64_t *rows, accy_error *error) {
    const accy_key keys[] = {{sizeof *keys, ACCY_I64, .descending = 1},
                             {sizeof *keys, ACCY_F64, .nulls = ACCY_NULLS_LAST}};
    const accy_problem problem = {
        sizeof problem, ACCY_SORT, keys, .key_count = 2, .flags = ACCY_NO_KEYS_OUT, .index_type = ACCY_I64};
    const accy_column columns[] = {{sizeof *columns, .in = a},
                                   {sizeof *columns, .validity_offset = 3, .in = b, .validity = b_validity}};
    accy_plan *plan = NULL;
    accy_status status = accy_plan_create(context, &problem, &plan, error);

    /* A query planner can ask what a table would need before it commits any memory. */
    uint64_t bytes = 0;
    if (!status)
        status = accy_plan_workspace(plan, ACCY_STRUCT(accy_args, .n = 200000000), &bytes, error);
    if (!status) {
        printf("200 million rows would need a workspace of %" PRIu64 " MiB\n", bytes >> 20);
        status = accy_plan_run_host(plan, ACCY_STRUCT(accy_args, .n = ROWS, .keys = columns, .indices = rows),
                                    error);
    }
    accy_plan_destroy(plan);
    return status;
}

int main(void) {
    accy_context *context = NULL;
    accy_error error;
    int64_t rows[ROWS];
    int failed = accy_context_create(NULL, &context, &error) || order_rows(context, rows, &error);
    accy_context_destroy(context);
    if (failed) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    for (int i = 0; i < ROWS; i++)
        printf("%" PRId64 "%c", rows[i], i + 1 < ROWS ? ' ' : '\n');
    return memcmp(rows, (const int64_t[ROWS]){4, 1, 3, 2, 0}, sizeof rows) != 0;
}
