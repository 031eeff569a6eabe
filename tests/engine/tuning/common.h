/* What the tests of tuning share. */
#ifndef ACCY_TEST_TUNING_H
#define ACCY_TEST_TUNING_H

#include "engine/tuning.h"
#include "support.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define SPLIT "radix_split,threads=64"
#define DIGIT "radix_digit,threads=64"

static const accy_key i32_key = {sizeof i32_key, ACCY_I32};
static const accy_problem i32_sort = {sizeof i32_sort, ACCY_SORT, &i32_key};

/* A new table, and a path in an empty folder, for each test. */
static accy_tuning *table;
static char folder[256], path[300];

static inline int start_table(void **state) {
    (void)state;
    const char *temporary = getenv("TMPDIR");
    (void)snprintf(folder, sizeof folder, "%s/accy-tuning-XXXXXX", temporary ? temporary : "/tmp");
    bool made = mkdtemp(folder);
    (void)snprintf(path, sizeof path, "%s/table", folder);
    return !made || accy_tuning_create(NULL, &table, NULL);
}

/* It fails if anything else was left in the folder. */
static inline int end_table(void **state) {
    (void)state;
    accy_tuning_destroy(table);
    (void)unlink(path);
    return rmdir(folder);
}

#define TABLE_TEST(function) cmocka_unit_test_setup_teardown(function, start_table, end_table)

/* Times two structures, and gives the number of winners. */
static inline uint32_t race(const accy_tuning_key *key, const char *first, uint64_t first_time,
                            const char *second, uint64_t second_time) {
    uint32_t winners = 0;
    assert_ok(accy_tuning_add(table, key, first, first_time, 50, &error));
    assert_ok(accy_tuning_add(table, key, second, second_time, 50, &error));
    assert_ok(accy_tuning_pick(table, 0, &winners, &error));
    return winners;
}

static inline void save_and_reload(void) {
    assert_ok(accy_tuning_save(table, path, &error));
    accy_tuning_destroy(table);
    assert_ok(accy_tuning_create(path, &table, &error));
}

/* NULL stands for no winner. */
static inline void assert_resolves(const accy_tuning_key *key, const char *want) {
    const char *structure = NULL;
    assert_status(accy_tuning_resolve(table, key, &structure, &error), want ? ACCY_OK : ACCY_ERR_NO_MATCH,
                  NULL);
    assert_string_equal(structure ? structure : "(none)", want ? want : "(none)");
}

#endif
