/* accy tune */
#include "selection.h"

#include "base/replace.h"
#include "engine/tuning.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum { FINAL_ROUNDS = 2 };

static const char *output;
static uint64_t milliseconds = 15, margin = 2;
static bool verbose;

static const struct cli_option options[] = {
    {"-o, --output", "FILE", "the table to make or update; by default, that of --tuning", .text = &output},
    {"--margin", "PERCENT", "by how much a candidate must beat the default; default 2", .number = &margin},
    {"--milliseconds", "N", "how long to repeat each run; default 15", .number = &milliseconds},
    {"-v, --verbose", NULL, "also print each candidate's time", .given = &verbose},
    {0},
};

static const char *const defaults[] = {"u32",       "i32",  "f32",       "u32-pairs",  "u32-argsort",
                                       "u64",       "i64",  "u64-pairs", "f64-normal", "short-rows",
                                       "long-rows", "topk", "topk-rows", "scan",       NULL};

static accy_device_info device;

static accy_status time_structure(struct trial *trial, const char *structure, struct timing *timing,
                                  accy_error *error) {
    cli_progress("%s, %s: %s", trial->workload.name, size_text(&trial->workload).text, structure);
    return trial_time(trial, structure, (double)milliseconds / 1e3, timing, error);
}

/* Empty if no candidate takes this size. */
static accy_status find_challenger(struct trial *trial, const accy_problem *problem,
                                   struct candidate *challenger, accy_error *error) {
    accy_args shape = workload_shape(&trial->workload);
    const uint64_t extents[] = {[EXTENT_ROWS] = bucket_top(shape.rows),
                                [EXTENT_K] = bucket_top(shape.k),
                                [EXTENT_N] = bucket_top(shape.n)};
    double fastest = 0;
    struct candidate each;
    const char *candidate = each.text;
    *challenger->text = 0;
    for (uint32_t i = 0; tuning_candidate(problem, i, &each); i++) {
        struct timing timing = {0};
        accy_error cause;
        accy_status status = check_frugal(problem, candidate, extents, &cause);
        status = status ? status : time_structure(trial, candidate, &timing, &cause);
        cli_progress_clear();
        if (status && status != ACCY_ERR_LIMIT)
            return fail(error, status, "%s: %s", candidate, cause.message);
        if (verbose && status)
            printf("%43s  %s: %s\n", "-", candidate, cause.message);
        else if (verbose)
            printf("%43.1f  %s\n", 1e6 * timing.seconds, candidate);
        if (!status && (!*challenger->text || timing.seconds < fastest)) {
            fastest = timing.seconds;
            *challenger = each;
        }
    }
    return ACCY_OK;
}

/* Only the default and the fastest candidate meet in the table, so that two candidates that tie cannot keep
 * each other from winning. They are timed afresh, because the least of many noisy times is too low. */
struct final {
    const accy_tuning_key *key;
    const char *finalists[2];
    struct timing timings[2 * FINAL_ROUNDS];
    double seconds[2];
    bool won; /* by the second */
};

static accy_status hold_final(struct trial *trial, struct final *final, accy_error *error) {
    for (size_t i = 0; i < COUNT(final->timings); i++) {
        TRY(time_structure(trial, final->finalists[i % 2], &final->timings[i], error));
        final->seconds[i % 2] += final->timings[i].seconds / FINAL_ROUNDS;
    }
    return trial_verify(trial, error);
}

static accy_status enter_final(accy_tuning *tuning, struct final *final, accy_error *error) {
    const char *winner = NULL;
    for (size_t i = 0; i < COUNT(final->timings); i++)
        TRY(accy_tuning_add(tuning, final->key, final->finalists[i % 2],
                            max_u64((uint64_t)(1e9 * final->timings[i].seconds), 1),
                            final->timings[i].samples, error));
    TRY(accy_tuning_pick(tuning, (double)margin, NULL, error));
    final->won =
        !accy_tuning_resolve(tuning, final->key, &winner, NULL) && same_text(winner, final->finalists[1]);
    return ACCY_OK;
}

/* Gives -1 on failure. Each holder removes the lock's file, so a waiter may get one that has lost its name.
 */
static int take_lock(const char *path) {
    for (;;) {
        struct stat held, named;
        int lock = open(path, O_RDWR | O_CREAT | O_NOFOLLOW, 0666);
        bool locked = lock >= 0 && !lockf(lock, F_LOCK, 0) && !fstat(lock, &held);
        if (locked && !stat(path, &named) && same_file(&held, &named))
            return lock;
        if (lock >= 0)
            (void)close(lock);
        if (!locked)
            return -1;
    }
}

/* Reads, changes and saves the table under a lock, since other runs may share it. `final` may be NULL. */
static accy_status update_table(struct final *final, accy_error *error) {
    char path[PATH_MAX], lock_path[PATH_MAX + sizeof ".lock"];
    bool resolved = resolve_path(output, path);
    (void)snprintf(lock_path, sizeof lock_path, "%s.lock", resolved ? path : "");
    int lock = resolved ? take_lock(lock_path) : -1;
    if (lock < 0)
        return fail(error, ACCY_ERR_FILE, "cannot write the tuning table %s: %s", output, strerror(errno));
    accy_tuning *tuning = NULL;
    accy_status status = accy_tuning_create(access(output, F_OK) ? NULL : output, &tuning, error);
    status = status || !final ? status : enter_final(tuning, final, error);
    status = status ? status : accy_tuning_save(tuning, output, error);
    accy_tuning_destroy(tuning);
    (void)unlink(lock_path);
    (void)close(lock);
    return status;
}

static accy_status tune_trial(struct trial *trial, accy_error *error) {
    const struct workload *w = &trial->workload;
    accy_key key;
    accy_problem problem = workload_problem(w, &key);
    accy_args shape = workload_shape(w);
    accy_tuning_key where = {sizeof where, 0, &device, &problem, shape.n, shape.rows, shape.k};
    struct candidate fastest;
    const char *challenger = fastest.text;
    struct arena arena = {0};
    const accy_problem *resolved = NULL;
    accy_status status = problem_resolve(&problem, &arena, &resolved, error);
    status = status ? status : find_challenger(trial, resolved, &fastest, error);
    arena_free(&arena);
    TRY(status);
    if (!*challenger) {
        printf("%-14s %16s %11s  no other candidate\n", w->name, size_text(w).text, "-");
        return ACCY_OK;
    }
    struct final final = {&where, {"auto", challenger}};
    TRY(hold_final(trial, &final, error));
    TRY(update_table(&final, error));
    cli_progress_clear();
    printf("%-14s %16s %11.1f  ", w->name, size_text(w).text, 1e6 * final.seconds[0]);
    if (final.won)
        printf("%s, %.2f times as fast\n", challenger, final.seconds[0] / final.seconds[1]);
    else
        puts("the default");
    return ACCY_OK;
}

/* A failure shows when the table is saved. */
static void make_folders_of(const char *path) {
    char folder[PATH_MAX];
    for (const char *slash = path; *slash && (slash = strchr(slash + 1, '/'));) {
        (void)snprintf(folder, sizeof folder, "%.*s", (int)(slash - path), path);
        (void)mkdir(folder, 0777);
    }
}

/* Saving at once shows a table that cannot be written before the minutes of timing, not after. */
static accy_status begin(const accy_device_info *opened, accy_error *error) {
    device = *opened;
    make_folders_of(output);
    TRY(update_table(NULL, error));
    char shown[PATH_MAX];
    printf("%s, into %s\n%-14s %16s %11s  %s\n", device.name,
           cli_escape(output, strlen(output), shown, sizeof shown), "workload", "size", "default, us",
           "choice");
    return ACCY_OK;
}

static accy_status run(char **names, accy_error *error) {
    output = output ? output : cli_tuning_path();
    if (!output || same_text(output, "-"))
        return usage_error(error, "the table needs a file: give -o FILE");
    if (!margin)
        return usage_error(error, "--margin is at least 1");
    return visit_selection(
        &(struct selection){names, defaults, .sweeps = true, .untuned = true, begin, tune_trial}, error);
}

const struct cli_command tune_command = {
    .name = "tune",
    .operands = "[WORKLOAD ...]",
    .most_operands = UINT32_MAX,
    .summary = "Find the fastest structures on this GPU, for the other commands to use",
    .details =
        "Times each candidate for the named workloads, or for the common sorts, top-k and scan, at each "
        "power of "
        "two from 2^12 elements, or at the one size that --n, --rows or --times gives. It checks the "
        "fastest one's results, and records it where it beats the default. The table is saved after each "
        "size, and keeps what it holds for other devices, problems and sizes, those of another run at the "
        "same time included. `accy bench` shows every "
        "workload. It needs a GPU, or --device oracle.",
    .options = {options, workload_options, device_options},
    .examples = "accy tune\n"
                "accy tune u32-argsort --type f32 --wide --most 2^24\n"
                "accy tune topk-rows --n 50000 --rows 256 -k 20 -o model.tuning",
    .run = run,
};
