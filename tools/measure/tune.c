/* accy tune */
#include "selection.h"

#include "engine/tuning.h"

#include <limits.h>
#include <sys/stat.h>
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

static const char *const defaults[] = {"u32", "i32",       "f32",        "u32-pairs", "u32-argsort", "u64",
                                       "i64", "u64-pairs", "f64-normal", "long-rows", "topk",        NULL};

static accy_tuning *tuning;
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
static accy_status hold_final(struct trial *trial, const accy_tuning_key *key, const char *challenger,
                              double *seconds, accy_error *error) {
    const char *finalists[] = {"auto", challenger};
    struct timing timings[FINAL_ROUNDS * COUNT(finalists)];
    for (size_t i = 0; i < COUNT(timings); i++)
        TRY(time_structure(trial, finalists[i % 2], &timings[i], error));
    TRY(trial_verify(trial, false, error));
    for (size_t i = 0; i < COUNT(timings); i++) {
        seconds[i % 2] += timings[i].seconds / FINAL_ROUNDS;
        TRY(accy_tuning_add(tuning, key, finalists[i % 2], max_u64((uint64_t)(1e9 * timings[i].seconds), 1),
                            timings[i].samples, error));
    }
    return accy_tuning_pick(tuning, (double)margin, NULL, error);
}

static accy_status tune_trial(struct trial *trial, accy_error *error) {
    const struct workload *w = &trial->workload;
    accy_key key;
    accy_problem problem = workload_problem(w, &key);
    accy_args shape = workload_shape(w);
    accy_tuning_key where = {sizeof where, 0, &device, &problem, shape.n, shape.rows, shape.k};
    struct candidate fastest;
    const char *challenger = fastest.text, *winner = NULL;
    double seconds[2] = {0};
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
    TRY(hold_final(trial, &where, challenger, seconds, error));
    bool won = !accy_tuning_resolve(tuning, &where, &winner, NULL) && same_text(winner, challenger);
    cli_progress_clear();
    printf("%-14s %16s %11.1f  ", w->name, size_text(w).text, 1e6 * seconds[0]);
    if (won)
        printf("%s, %.2f times as fast\n", challenger, seconds[0] / seconds[1]);
    else
        puts("the default");
    return accy_tuning_save(tuning, output, error);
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
    TRY(accy_tuning_save(tuning, output, error));
    printf("%s, into %s\n%-14s %16s %11s  %s\n", device.name, output, "workload", "size", "default, us",
           "choice");
    return ACCY_OK;
}

static accy_status run(char **names, accy_error *error) {
    output = output ? output : cli_tuning_path();
    if (!output || same_text(output, "-"))
        return usage_error(error, "the table needs a file: give -o FILE");
    if (!margin)
        return usage_error(error, "--margin is at least 1");
    TRY(accy_tuning_create(access(output, F_OK) ? NULL : output, &tuning, error));
    accy_status status = visit_selection(
        &(struct selection){names, defaults, .sweeps = true, .untuned = true, begin, tune_trial}, error);
    accy_tuning_destroy(tuning);
    return status;
}

const struct cli_command tune_command = {
    .name = "tune",
    .operands = "[WORKLOAD ...]",
    .most_operands = UINT32_MAX,
    .summary = "Find the fastest structures on this GPU, for the other commands to use",
    .details =
        "Times each candidate for the named workloads, or for the common sorts and top-k, at each power of "
        "two from 2^12 elements, or at the one size that --n, --rows or --times gives. It checks the "
        "fastest one's results, and records it where it beats the default. The table is saved after each "
        "size, and keeps what it holds for other devices, problems and sizes. `accy bench` shows every "
        "workload. It needs a GPU, or --device oracle.",
    .options = {options, workload_options, device_options},
    .examples = "accy tune\n"
                "accy tune u32-argsort --type f32 --wide --most 2^24\n"
                "accy tune topk-rows --n 50000 --rows 256 -k 20 -o model.tuning",
    .run = run,
};
