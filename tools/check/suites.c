#include "check/check.h"

#include <stdio.h>

#define SUITE(name) void check_##name(struct checker *checker);
#include "suites.inc"
#undef SUITE

#define SUITE(name) {#name, check_##name},
static const struct suite suites[] = {
#include "suites.inc"
};

const struct suite *suite_at(uint32_t index) {
    return index < COUNT(suites) ? &suites[index] : NULL;
}

void check_result(struct checker *checker, accy_status status, const accy_error *error, const char *name,
                  ...) {
    char text[512];
    va_list args;
    va_start(args, name);
    (void)vsnprintf(text, sizeof text, name, args);
    va_end(args);
    checker->passed += !status;
    checker->failed += status != ACCY_OK;
    checker->report(checker->user, text, status ? error->message : NULL);
}
