/* Sizing serves every smaller shape, and is as tight as the conditions around a call allow. */
#include "fixture.h"

#include <stdio.h>

enum { UNIT = 256, SLACK = 255 }; /* an element is as large as the alignment, so that it hides nothing */

static accy_pipeline *of_two(const char *x, const char *y) {
    accy_pipeline *p = accy_pipeline_create(registry, "two", 1);
    accy_pipeline_scalar(p, x);
    accy_pipeline_scalar(p, y);
    return p;
}

static accy_pipeline *taking(const char *elements) {
    accy_pipeline *p = of_two("x", "y");
    accy_pipeline_buffer(p, ACCY_INTERMEDIATE, "bytes", ACCY_U8, "%d * (%s)", UNIT, elements);
    accy_pipeline_fill(p, 0, "bytes");
    return p;
}

static uint64_t elements_for(accy_pipeline *p, uint64_t x, uint64_t y) {
    uint64_t bytes = 0;
    assert_ok(accy_pipeline_workspace(p, ARGS((x, y), (NULL)), &bytes, &error));
    return bytes ? (bytes - SLACK) / UNIT : 0;
}

static uint64_t value_at(accy_pipeline *taker, uint64_t x, uint64_t y) {
    accy_buffer_info info = {sizeof info};
    assert_ok(accy_pipeline_describe_buffer(taker, 0, ARGS((x, y), (NULL)), &info, &error));
    return info.extent / UNIT;
}

static void conditions_narrow_what_they_test(void **state) {
    (void)state;
    static const struct {
        const char *outer, *inner, *elements;
        uint64_t most;
    } cases[] = {
        {"1", "1", "x", 1000},
        {"rows <= 10", "1", "x", 10},
        {"10 > rows", "1", "x", 9},
        {"rows == 7", "1", "x", 7},
        {"rows != 1000", "1", "x", 999},
        {"!rows", "1", "x", 0},
        {"rows > 990", "1", "1000 - x", 9},
        {"rows < 5 || rows == 20", "1", "x", 20},
        {"rows < 5 || n < 5", "1", "x", 1000},
        {"!(rows > 5 || n > 7)", "1", "x + y", 12},
        {"!(rows > 5 && 1)", "1", "x", 5},
        {"rows < 5 || n < 5", "n > 9", "x", 4},
        {"small", "1", "y", 30},
        {"!small", "n < 31", "1", 0},
        {"total <= 5000", "1", "x * y", 5000},
        {"n * rows <= 5000", "1", "x * y", 5000},
        {"n > 100 && total <= 5000", "1", "x", 49},
        {"total <= 5000 && n > 100", "1", "x", 49},
        {"total <= 5000", "n > 100", "x", 49},
        {"total && total <= 500", "1", "y", 500},
        {"n > 100 && total <= 5000", "1", "x * ceil(y, 50)", 149},
        {"rows + n < 10", "1", "x", 9},
        {"n - 5 < 10", "1", "y", 14},
        {"n / 8 < 10", "1", "y", 79},
        {"ceil(n, 8) < 10", "1", "y", 72},
        {"log2(n) == 5", "1", "y", 63},
        {"max(rows, n) < 10", "1", "x * y", 81},
        {"(rows ? n : 99) < 10", "1", "y", 9},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        accy_pipeline *p = of_two("rows", "n"), *between = of_two("a", "b");
        accy_pipeline_call(between, taking(cases[i].elements), "x = a, y = b");
        accy_pipeline_define(p, "total", "rows * n");
        accy_pipeline_define(p, "small", "n <= 30");
        ACCY_WHEN (p, "%s", cases[i].outer) {
            ACCY_WHEN (p, "%s", cases[i].inner) {
                accy_pipeline_call(p, between, "a = rows, b = n");
            }
        }
        uint64_t elements = elements_for(p, 1000, 1000);
        if (elements != cases[i].most)
            fail_msg("under %s and %s, %s reaches %d", cases[i].outer, cases[i].inner, cases[i].elements,
                     (int)elements);
    }
}

static void a_condition_ends_with_its_when(void **state) {
    (void)state;
    accy_pipeline *p = of_two("x", "y"), *callee = taking("x");
    ACCY_WHEN (p, "x < 10") {
        accy_pipeline_call(p, callee, "");
    }
    ACCY_WHEN (p, "x > 5000") {
        accy_pipeline_call(p, callee, "");
    }
    ACCY_REPEAT (p, "trip", "y") {
        ACCY_WHEN (p, "trip < 3") {
            accy_pipeline_call(p, callee, "x = x + trip");
        }
    }
    assert_int_equal(elements_for(p, 1000, 1000), 1002);
}

static char *write_random_expression(char *end, uint32_t depth, uint64_t *seed) {
    static const char *const leaves[] = {"x", "y", "x", "y", "x * y", "0", "1", "3", "7"};
    static const char *const forms[] = {
        "(@ + @)", "(@ - @)", "(@ * @)",  "(@ / @)",  "(@ % @)",  "ceil(@, @)", "min(@, @)",   "max(@, @)",
        "log2(@)", "(@ < @)", "(@ == @)", "(@ != @)", "(@ && @)", "(@ || @)",   "(@ ? @ : @)", "!(@)"};
    uint64_t choice = random_next(seed);
    for (const char *c = depth ? forms[choice % COUNT(forms)] : leaves[choice % COUNT(leaves)]; *c; c++) {
        if (*c == '@')
            end = write_random_expression(end, depth - 1, seed);
        else
            *end++ = *c;
    }
    *end = '\0';
    return end;
}

static void a_workspace_serves_every_smaller_shape(void **state) {
    (void)state;
    enum { X = 8, Y = 5 };
    for (uint64_t round = 0, seed = 1; round < 1500; round++) {
        char condition[768], elements[768];
        uint64_t sized[X + 1][Y + 1];
        write_random_expression(condition, round % 4, &seed);
        write_random_expression(elements, round / 4 % 4, &seed);
        accy_pipeline *p = of_two("x", "y"), *callee = taking(elements), *holds = taking(condition);
        ACCY_WHEN (p, "%s", condition) {
            accy_pipeline_call(p, callee, "");
        }
        for (uint64_t x = 0; x <= X; x++) {
            for (uint64_t y = 0; y <= Y; y++) {
                uint64_t size = sized[x][y] = elements_for(p, x, y);
                if ((value_at(holds, x, y) && value_at(callee, x, y) > size) ||
                    (x && sized[x - 1][y] > size) || (y && sized[x][y - 1] > size))
                    fail_msg("when %s, %s outgrows its workspace at x = %d, y = %d", condition, elements,
                             (int)x, (int)y);
            }
        }
    }
}

static void a_condition_may_share_its_parts_exponentially(void **state) {
    (void)state;
    accy_pipeline *p = of_two("x", "y");
    accy_pipeline_define(p, "c0", "x < 10");
    for (int i = 1; i <= 100; i++) {
        char name[16];
        (void)snprintf(name, sizeof name, "c%d", i);
        accy_pipeline_define(p, name, "c%d || c%d", i - 1, i - 1);
    }
    ACCY_WHEN (p, "c100") {
        accy_pipeline_call(p, taking("x"), "");
    }
    assert_in_range(elements_for(p, 1000, 1000), 9, 1000);
}

static void a_deep_tree_of_calls_is_validated_once_and_refused_at_once(void **state) {
    (void)state;
    accy_pipeline *p = taking("x");
    for (int level = 1; level <= 12; level++) {
        accy_pipeline *caller = of_two("x", "y");
        for (int i = 0; i < 8; i++)
            accy_pipeline_call(caller, p, "");
        p = caller;
        if (level == 4)
            assert_int_equal(elements_for(p, 5, 0), 5);
    }
    assert_ok(accy_pipeline_validate(p, &error));
    assert_status(accy_pipeline_workspace(p, ARGS((5, 0), (NULL)), &(uint64_t){0}, &error), ACCY_ERR_LIMIT,
                  "at most 1048576 can be sized");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        registry_test(conditions_narrow_what_they_test),
        registry_test(a_condition_ends_with_its_when),
        registry_test(a_workspace_serves_every_smaller_shape),
        registry_test(a_condition_may_share_its_parts_exponentially),
        registry_test(a_deep_tree_of_calls_is_validated_once_and_refused_at_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL) != 0;
}
