/* Measurements, winners and the file. */
#include "common.h"

#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>

static const accy_device_info gpu = {sizeof gpu, ACCY_DEVICE_CUDA, .arch = 90, .multiprocessors = 132,
                                     .name = "Test GPU"};

#define KEY(extent) ACCY_STRUCT(accy_tuning_key, .device = &gpu, .problem = &i32_sort, .n = (extent))
#define RECORD(n, rest) "sm_90 x132 Test GPU | sort flat i32 | 1 | 0 | " n " | " DIGIT " | 1 | " rest "\n"

static void write_file(const char *text, size_t length) {
    FILE *file = fopen(path, "wb");
    assert_non_null(file);
    assert_int_equal(fwrite(text, 1, length, file), length);
    assert_int_equal(fclose(file), 0);
}

static const char *read_file(const char *name) {
    static char text[4096];
    FILE *file = fopen(name, "rb");
    assert_non_null(file);
    text[fread(text, 1, sizeof text - 1, file)] = 0;
    assert_int_equal(fclose(file), 0);
    return text;
}

static void a_winner_needs_a_rival_and_the_margin(void **state) {
    (void)state;
    uint32_t winners = 9;
    assert_ok(accy_tuning_add(table, KEY(5000), DIGIT, 1000, 1, &error));
    assert_ok(accy_tuning_pick(table, 0, &winners, &error));
    assert_int_equal(winners, 0);
    assert_int_equal(race(KEY(5000), SPLIT, 1019, DIGIT, 1000), 0);
    assert_resolves(KEY(5000), NULL);
    assert_int_equal(race(KEY(5000), SPLIT, 1020, DIGIT, 1000), 1);
    assert_resolves(KEY(5000), DIGIT);

    assert_ok(accy_tuning_add(table, KEY(100), "auto", 1090, 1, &error));
    assert_ok(accy_tuning_add(table, KEY(100), DIGIT, 1000, 1, &error));
    assert_ok(accy_tuning_add(table, KEY(100), SPLIT, 5000, 1, &error));
    assert_ok(accy_tuning_pick(table, 10, &winners, &error));
    assert_int_equal(winners, 0);
}

static void measurements_are_weighted_by_their_samples(void **state) {
    (void)state;
    assert_ok(accy_tuning_add(table, KEY(5000), DIGIT, 4000, 10, &error));
    assert_int_equal(race(KEY(5000), DIGIT, 1000, SPLIT, 2000), 1);
    assert_resolves(KEY(5000), DIGIT);
    assert_ok(accy_tuning_save(table, path, &error));
    assert_non_null(strstr(read_file(path), " | 1500 | 60\n"));
}

static void a_new_race_replaces_the_winner(void **state) {
    (void)state;
    race(KEY(100), SPLIT, 2000, DIGIT, 1000);
    race(KEY(5000), SPLIT, 2000, DIGIT, 1000);
    save_and_reload();
    race(KEY(6000), SPLIT, 1000, DIGIT, 2000);
    assert_resolves(KEY(5000), SPLIT);
    race(KEY(7000), SPLIT, 1000, DIGIT, 1000);
    assert_resolves(KEY(5000), NULL);
    assert_resolves(KEY(100), DIGIT);
}

static void a_winner_serves_its_bucket_device_and_problem(void **state) {
    (void)state;
    race(KEY(5000), SPLIT, 2000, DIGIT, 1000);
    assert_resolves(KEY(4096), NULL);
    assert_resolves(KEY(4097), DIGIT);
    assert_resolves(KEY(8192), DIGIT);
    assert_resolves(KEY(8193), NULL);

    accy_device_info devices[] = {gpu, gpu, gpu};
    devices[0].arch = 89;
    devices[1].multiprocessors = 114;
    strcpy(devices[2].name, "Other | GPU\n");
    for (size_t i = 0; i < COUNT(devices); i++) {
        const accy_tuning_key key = {sizeof key, 0, &devices[i], &i32_sort, 5000};
        assert_resolves(&key, NULL);
        race(&key, SPLIT, 1000, DIGIT, 2000);
        save_and_reload();
        assert_resolves(&key, SPLIT);
    }
    assert_resolves(KEY(5000), DIGIT);

    const accy_problem others[] = {{sizeof *others, ACCY_SORT, &i32_key, .value_bytes = 4},
                                   {sizeof *others, ACCY_SORT, ACCY_STRUCT(accy_key, .type = ACCY_U32)},
                                   {sizeof *others, ACCY_SORT, &i32_key, .layout = ACCY_ROWS},
                                   {sizeof *others, ACCY_TOP_K, &i32_key}};
    for (size_t i = 0; i < COUNT(others); i++)
        assert_resolves(ACCY_STRUCT(accy_tuning_key, 0, &gpu, &others[i], 5000, 1), NULL);
}

static void stale_records_are_ignored_and_kept(void **state) {
    (void)state;
    race(KEY(5000), SPLIT, 2000, DIGIT, 1000);
    race(KEY(50), SPLIT, 2000, DIGIT, 1000);
    race(KEY(500), SPLIT, 2000, DIGIT, 1000);
    table->winners->version++;
    table->winners->next->fingerprint++;
    table->winners->next->next->structure = "of_a_later_release";
    save_and_reload();
    for (uint64_t n = 50; n <= 5000; n *= 10)
        assert_resolves(KEY(n), NULL);
    race(KEY(5000), SPLIT, 1000, DIGIT, 2000);
    save_and_reload();
    assert_resolves(KEY(5000), SPLIT);
    assert_non_null(strstr(read_file(path), "of_a_later_release"));
}

static uint64_t fingerprint_of(const accy_problem *problem, const char *device, const char *structure) {
    struct arena arena = {0};
    struct record record = {.device = device, .problem = "", .structure = structure};
    assert_ok(problem_resolve(problem, &arena, &problem, &error));
    assert_ok(stamp_record(&(struct stamps){0}, problem, &record, &error));
    arena_free(&arena);
    return record.fingerprint;
}

static void a_fingerprint_follows_the_kernels_text(void **state) {
    (void)state;
    const accy_problem alike = {sizeof alike, ACCY_SORT, ACCY_STRUCT(accy_key, ACCY_I32, .descending = 1),
                                .flags = ACCY_IN_PLACE};
    uint64_t plain = fingerprint_of(&i32_sort, "sm_90", "onesweep,look_back=2");
    assert_int_equal(fingerprint_of(&alike, "sm_90", "onesweep,look_back=2"), plain);
    assert_int_not_equal(fingerprint_of(&i32_sort, "sm_90", "onesweep,look_back=3"), plain);
    assert_int_not_equal(fingerprint_of(&i32_sort, "sm_75", "onesweep,look_back=2"), plain);
}

/* Never regenerate this file: users keep theirs. */
static void a_file_of_version_1_opens_whole(void **state) {
    (void)state;
    char original[4096];
    const char *name = getenv("ACCY_TUNING_V1");
    assert_non_null(name);
    (void)snprintf(original, sizeof original, "%s", read_file(name));
    accy_tuning_destroy(table);
    assert_ok(accy_tuning_create(name, &table, &error));
    const accy_problem pairs = {sizeof pairs, ACCY_SORT, &i32_key, .value_bytes = 4};
    const accy_tuning_key *stale[] = {KEY(5000), KEY(64),
                                      ACCY_STRUCT(accy_tuning_key, 0, &gpu, &pairs, 1000)};
    const char *winner = NULL;
    for (size_t i = 0; i < COUNT(stale); i++)
        assert_status(accy_tuning_resolve(table, stale[i], &winner, &error), ACCY_ERR_NO_MATCH,
                      "a stale winner");
    assert_status(accy_tuning_resolve(table, KEY(9000), &winner, &error), ACCY_ERR_NO_MATCH, "no winner");
    assert_ok(accy_tuning_save(table, path, &error));
    assert_string_equal(read_file(path), original);
}

static void bad_files_are_refused_and_left_alone(void **state) {
    (void)state;
    static const struct {
        const char *text;
        accy_status status;
        const char *message;
    } cases[] = {
        {"", ACCY_ERR_FILE, "is not a tuning table"},
        {"1,2,3\n", ACCY_ERR_FILE, "is not a tuning table"},
        {"accy tuning 0\nend\n", ACCY_ERR_FILE, "is not a tuning table"},
        {"accy tuning 2\nanything\n", ACCY_ERR_VERSION, "of version 2, and this accy reads up to version 1"},
        {"accy tuning 1\n" RECORD("64", "ab | 1 | 1"), ACCY_ERR_FILE, "is truncated"},
        {"accy tuning 1\nend\nend\n", ACCY_ERR_FILE, "line 3: there is more"},
        {"accy tuning 1\n" RECORD("65", "ab | 1 | 1") "end\n", ACCY_ERR_FILE, "line 2: the field \"n\""},
        {"accy tuning 1\n" RECORD("64", "xy | 1 | 1") "end\n", ACCY_ERR_FILE, "\"fingerprint\""},
        {"accy tuning 1\n" RECORD("64", "ab | -1 | 1") "end\n", ACCY_ERR_FILE, "\"nanoseconds\""},
        {"accy tuning 1\n" RECORD("64", "ab | 1") "end\n", ACCY_ERR_FILE, "\"samples\""},
        {"accy tuning 1\n" RECORD("64", "ab | 1 | 1 | 1") "end\n", ACCY_ERR_FILE, "only 10 fields"},
    };
    accy_tuning *read = NULL;
    accy_context *opened = NULL;
    assert_status(accy_tuning_create(path, &read, &error), ACCY_ERR_FILE, "No such file");
    assert_status(accy_tuning_create(folder, &read, &error), ACCY_ERR_FILE, "directory");
    assert_status(accy_tuning_create("/dev/zero", &read, &error), ACCY_ERR_FILE, "larger than 16 MiB");
    for (size_t i = 0; i < COUNT(cases); i++) {
        write_file(cases[i].text, strlen(cases[i].text));
        assert_status(accy_tuning_create(path, &read, &error), cases[i].status, cases[i].message);
        assert_status(
            accy_context_create(ACCY_STRUCT(accy_context_options, .tuning_path = path), &opened, &error),
            cases[i].status, path);
        assert_true(!read && !opened);
        assert_string_equal(read_file(path), cases[i].text);
    }
    write_file("accy tuning 1\nend\n\0x", 20);
    assert_status(accy_tuning_create(path, &read, &error), ACCY_ERR_FILE, "zero byte");
}

static void every_truncation_is_found(void **state) {
    (void)state;
    const char text[] = "accy tuning 1\r\n\r\n# edited\r\n" RECORD("64", "ab | 1 | 1") "end";
    for (size_t length = 0; length < sizeof text; length++) {
        accy_tuning *read = NULL;
        write_file(text, length);
        assert_status(accy_tuning_create(path, &read, &error),
                      length < strlen(text) ? ACCY_ERR_FILE : ACCY_OK, NULL);
        accy_tuning_destroy(read);
    }
}

static void a_failed_save_leaves_the_file_whole(void **state) {
    (void)state;
    struct rlimit usual;
    write_file("accy tuning 1\nend\n", 18);
    race(KEY(5000), SPLIT, 2000, DIGIT, 1000);
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &usual), 0);
    (void)signal(SIGXFSZ, SIG_IGN);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &(struct rlimit){50, usual.rlim_max}), 0);
    accy_status status = accy_tuning_save(table, path, &error);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &usual), 0);
    assert_status(status, ACCY_ERR_FILE, "cannot write");
    assert_string_equal(read_file(path), "accy tuning 1\nend\n");
    assert_status(accy_tuning_save(table, folder, &error), ACCY_ERR_FILE, "not a regular file");
}

static void a_save_keeps_links_and_permissions(void **state) {
    (void)state;
    char link[320];
    struct stat saved = {0};
    (void)snprintf(link, sizeof link, "%s/link", folder);
    write_file("", 0);
    assert_true(!chmod(path, 0640) && !symlink("table", link));
    assert_ok(accy_tuning_save(table, link, &error));
    assert_true(!unlink(link) && !stat(path, &saved));
    assert_int_equal(saved.st_mode & 0777, 0640);
    assert_non_null(strstr(read_file(path), "accy tuning 1\n"));
}

/* Added out of order and in two rounds, with several keys to a bucket: the greatest of those decides. */
static void many_keys_get_their_own_winners(void **state) {
    (void)state;
    enum { KEYS = 256 };
    uint32_t winners = 0;
    for (uint64_t i = 0; i < 2 * KEYS; i++) {
        uint64_t n = 1 + i * 77 % KEYS, digit_time = is_power_of_two(n) ? 1000 : 3000;
        assert_ok(accy_tuning_add(table, KEY(n), i < KEYS ? SPLIT : DIGIT, i < KEYS ? 2000 : digit_time, 1,
                                  &error));
    }
    assert_ok(accy_tuning_pick(table, 0, &winners, &error));
    assert_int_equal(winners, KEYS);
    uint64_t top = 1;
    for (const struct record *winner = table->winners; winner; winner = winner->next, top *= 2) {
        assert_int_equal(winner->extents[EXTENT_N], top);
        assert_string_equal(winner->structure, DIGIT);
    }
    assert_int_equal(top, 2 * KEYS);
}

static void misuse_is_refused(void **state) {
    (void)state;
    const char *structure = NULL;
    assert_status(accy_tuning_create(NULL, NULL, &error), ACCY_ERR_ARGUMENT, "NULL");
    assert_status(accy_tuning_add(NULL, KEY(1), DIGIT, 1, 1, &error), ACCY_ERR_ARGUMENT, "NULL");
    assert_status(accy_tuning_add(table, NULL, DIGIT, 1, 1, &error), ACCY_ERR_ARGUMENT, "accy_tuning_key");
    assert_status(
        accy_tuning_add(table, ACCY_STRUCT(accy_tuning_key, .problem = &i32_sort), DIGIT, 1, 1, &error),
        ACCY_ERR_ARGUMENT, "accy_device_info");
    assert_status(accy_tuning_add(table, KEY(1), NULL, 1, 1, &error), ACCY_ERR_ARGUMENT, "needs a structure");
    assert_status(accy_tuning_add(table, KEY(1), "bogo", 1, 1, &error), ACCY_ERR_ARGUMENT, "bogo");
    assert_status(accy_tuning_add(table, KEY(1), DIGIT, 1, 0, &error), ACCY_ERR_ARGUMENT, "needs samples");
    assert_status(accy_tuning_add(table, KEY(UINT64_MAX), DIGIT, 1, 1, &error), ACCY_ERR_LIMIT, "2^40");
    assert_status(accy_tuning_pick(table, -1, NULL, &error), ACCY_ERR_ARGUMENT, "margin");
    assert_status(accy_tuning_pick(NULL, 0, NULL, &error), ACCY_ERR_ARGUMENT, "NULL");
    assert_status(accy_tuning_resolve(NULL, KEY(1), &structure, &error), ACCY_ERR_ARGUMENT, "NULL");
    assert_status(accy_tuning_resolve(table, KEY(1), NULL, &error), ACCY_ERR_ARGUMENT, "NULL");
    assert_status(accy_tuning_save(table, NULL, &error), ACCY_ERR_ARGUMENT, "path");
    assert_null(table->measurements);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TABLE_TEST(a_winner_needs_a_rival_and_the_margin),
        TABLE_TEST(measurements_are_weighted_by_their_samples),
        TABLE_TEST(a_new_race_replaces_the_winner),
        TABLE_TEST(a_winner_serves_its_bucket_device_and_problem),
        TABLE_TEST(stale_records_are_ignored_and_kept),
        TABLE_TEST(a_fingerprint_follows_the_kernels_text),
        TABLE_TEST(a_file_of_version_1_opens_whole),
        TABLE_TEST(bad_files_are_refused_and_left_alone),
        TABLE_TEST(every_truncation_is_found),
        TABLE_TEST(a_failed_save_leaves_the_file_whole),
        TABLE_TEST(a_save_keeps_links_and_permissions),
        TABLE_TEST(many_keys_get_their_own_winners),
        TABLE_TEST(misuse_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL) != 0;
}
