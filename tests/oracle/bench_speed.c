/* The CPU time that the oracle takes to sort u32 keys, beside qsort's, and to free many allocations. */
#include "check/check.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { KEYS = 1 << 20, RUNS = 3, ALLOCATIONS = 100000 };

static uint32_t keys[KEYS], sorted[KEYS];

static int compare(const void *x, const void *y) {
    uint32_t left = *(const uint32_t *)x, right = *(const uint32_t *)y;
    return (left > right) - (left < right);
}

/* The least of several runs, on the oracle or, without one, by qsort. */
static accy_status time_sort(accy_context *oracle, uint32_t *array, double *seconds, accy_error *error) {
    for (int run = 0; run < RUNS; run++) {
        generate(array, ACCY_U32, KEYS, UNIFORM, 1);
        clock_t start = clock();
        if (oracle)
            TRY(accy_sort(oracle, ACCY_U32, array, KEYS, error));
        else
            qsort(array, KEYS, sizeof *array, compare);
        double taken = (double)(clock() - start) / CLOCKS_PER_SEC;
        *seconds = run == 0 || taken < *seconds ? taken : *seconds;
    }
    return ACCY_OK;
}

static accy_status measure(bool unchecked, double baseline, accy_error *error) {
    accy_context *oracle = NULL;
    double seconds = 0;
    TRY(accy_context_create(ACCY_STRUCT(accy_context_options, .device = ACCY_DEVICE_ORACLE,
                                        .oracle_unchecked = unchecked, .oracle_seed = 1),
                            &oracle, error));
    accy_status status = time_sort(oracle, keys, &seconds, error);
    accy_context_destroy(oracle);
    TRY(status);
    if (memcmp(keys, sorted, sizeof keys) != 0)
        return mismatch(error, "the oracle's order is not qsort's");
    printf("%-17s %6.3f s  %5.1f x qsort\n", unchecked ? "oracle, unchecked" : "oracle, checked", seconds,
           seconds / baseline);
    return ACCY_OK;
}

/* Oldest first. The time for each should hardly grow with their number. */
static accy_status measure_frees(uint32_t count, accy_error *error) {
    static void *memory[ALLOCATIONS];
    accy_context *oracle = NULL;
    TRY(accy_context_create(ACCY_STRUCT(accy_context_options, .device = ACCY_DEVICE_ORACLE), &oracle, error));
    accy_status status = ACCY_OK;
    for (uint32_t i = 0; i < count && !status; i++)
        status = accy_alloc(oracle, 1, &memory[i], error);
    clock_t start = clock();
    for (uint32_t i = 0; i < count; i++) {
        accy_free(oracle, memory[i]);
        memory[i] = NULL;
    }
    printf("%6u x accy_free %6.3f s\n", count, (double)(clock() - start) / CLOCKS_PER_SEC);
    accy_context_destroy(oracle);
    return status;
}

int main(void) {
    accy_error error = {0};
    double baseline = 0;
    (void)time_sort(NULL, sorted, &baseline, &error);
    printf("%d u32 keys, CPU time, least of %d runs\n%-17s %6.3f s\n", KEYS, RUNS, "qsort", baseline);
    if (!measure(false, baseline, &error) && !measure(true, baseline, &error) &&
        !measure_frees(ALLOCATIONS / 10, &error) && !measure_frees(ALLOCATIONS, &error))
        return EXIT_SUCCESS;
    (void)fprintf(stderr, "%s\n", error.message);
    return EXIT_FAILURE;
}
