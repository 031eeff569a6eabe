/* Runs one of the suites of `accy check`: test_suite NAME [thorough]. */
#include "support.h"

#include <stdlib.h>

static const char *wanted;
static enum effort effort;

static void report(void *user, const char *name, const char *failure) {
    (void)user;
    if (failure)
        print_error("%s: %s\n", name, failure);
}

static void suite_matches_references(void **state) {
    (void)state;
    const char *seed = getenv("ACCY_TEST_SEED");
    struct checker checker = {context, effort, seed ? strtoull(seed, NULL, 10) : 1, report};
    for (uint32_t i = 0; suite_at(i); i++)
        if (same_text(suite_at(i)->name, wanted))
            suite_at(i)->run(&checker);
    print_message("%s: %u cases\n", wanted, checker.passed + checker.failed);
    assert_int_equal(checker.failed, 0);
    assert_int_not_equal(checker.passed, 0);
}

int main(int argc, char **argv) {
    wanted = argc > 1 ? argv[1] : "";
    effort = argc > 2 ? EFFORT_THOROUGH : EFFORT_QUICK;
    const struct CMUnitTest tests[] = {cmocka_unit_test(suite_matches_references)};
    return RUN_ON_DEVICE(tests);
}
