/* accy check */
#include "check/check.h"
#include "cli/cli.h"

#include <inttypes.h>

static uint32_t effort = EFFORT_QUICK;
static uint64_t seed = 1;
static bool list, verbose;

static const struct cli_option options[] = {
    {"--effort", "quick|thorough|huge",
     "quick, the default, takes seconds a suite; thorough has millions of elements; huge has more than 2^32",
     .choice = &effort},
    {"--seed", "N", "decides the inputs, and the oracle's order of blocks and warps; default 1",
     .number = &seed},
    {"--list", NULL, "only name the suites", .given = &list},
    {"-v, --verbose", NULL, "also name each case that passes", .given = &verbose},
    {0},
};

struct run {
    struct checker checker;
    const char *suite;
};

static void report(void *user, const char *name, const char *failure) {
    const struct run *run = user;
    if (failure || verbose) {
        cli_progress_clear();
        printf("%s %s: %s%s%s\n", failure ? "FAILED" : "ok", run->suite, name, failure ? ": " : "",
               failure ? failure : "");
        (void)fflush(stdout);
    }
    cli_progress("%s %u: %s", run->suite, run->checker.passed + run->checker.failed, name);
}

static accy_status check_name(const char *name, accy_error *error) {
    struct suggestion suggestion = {name};
    for (uint32_t i = 0; suite_at(i); i++) {
        if (same_text(suite_at(i)->name, name))
            return ACCY_OK;
        suggestion_offer(&suggestion, suite_at(i)->name, strlen(suite_at(i)->name));
    }
    return unknown_name(&suggestion, "suite", error);
}

static bool is_wanted(const struct suite *suite, char **names) {
    for (char **name = names; *name; name++)
        if (same_text(*name, suite->name))
            return true;
    return !*names;
}

static accy_status run_suites(accy_context *context, char **names, accy_error *error) {
    accy_device_info info = {sizeof info};
    uint32_t passed = 0, failed = 0, wanted = 0, done = 0;
    for (uint32_t i = 0; suite_at(i); i++)
        wanted += is_wanted(suite_at(i), names);
    TRY(accy_context_info(context, &info, error));
    for (uint32_t i = 0; suite_at(i); i++) {
        if (!is_wanted(suite_at(i), names))
            continue;
        struct run run = {{context, (enum effort)effort, seed, report, &run}, suite_at(i)->name};
        cli_steps_done(done++, wanted);
        cli_progress("%s", run.suite);
        suite_at(i)->run(&run.checker);
        cli_progress_clear();
        printf("%-20s %5u passed, %u failed\n", run.suite, run.checker.passed, run.checker.failed);
        (void)fflush(stdout);
        passed += run.checker.passed;
        failed += run.checker.failed;
    }
    if (failed)
        return mismatch(error, "%u of %u cases failed on %s, with --seed %" PRIu64, failed, passed + failed,
                        info.name, seed);
    printf("all %u cases passed on %s\n", passed, info.name);
    return ACCY_OK;
}

static accy_status run(char **names, accy_error *error) {
    accy_context *context = NULL;
    for (char **name = names; *name; name++)
        TRY(check_name(*name, error));
    if (list) {
        for (uint32_t i = 0; suite_at(i); i++)
            puts(suite_at(i)->name);
        return ACCY_OK;
    }
    TRY(cli_open_context(ACCY_STRUCT(accy_context_options, .oracle_seed = seed), &context, error));
    accy_status status = run_suites(context, names, error);
    accy_context_destroy(context);
    return status;
}

const struct cli_command check_command = {
    .name = "check",
    .operands = "[SUITE ...]",
    .most_operands = UINT32_MAX,
    .summary = "Compare the device's results with plain C references",
    .details = "Runs the named suites, or all of them, and fails if any case does.",
    .options = {options, device_options},
    .examples = "accy check\n"
                "accy check --device cuda:1 --effort thorough --seed 7",
    .run = run,
};
