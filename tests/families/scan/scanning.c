#include "scanning.h"

enum { MOST_HELD = 32 };

static struct {
    accy_plan *plans[MOST_HELD];
    void *device[MOST_HELD];
    uint32_t plan_count, device_count;
    struct arena host;
} held;

accy_plan *plan_for(const accy_problem *problem) {
    assert_true(held.plan_count < MOST_HELD);
    assert_ok(accy_plan_create(context, problem, &held.plans[held.plan_count], &error));
    return held.plans[held.plan_count++];
}

void *host_array(uint64_t bytes) {
    void *memory = arena_alloc(&held.host, bytes);
    assert_non_null(memory);
    return memory;
}

void *device_array(const void *contents, uint64_t bytes) {
    assert_true(held.device_count < MOST_HELD);
    assert_ok(accy_alloc(context, bytes, &held.device[held.device_count], &error));
    void *memory = held.device[held.device_count++];
    assert_ok(accy_upload(context, memory, contents, contents ? bytes : 0, NULL, &error));
    return memory;
}

void *downloaded(const void *device, uint64_t bytes) {
    void *copy = host_array(bytes);
    assert_ok(accy_download(context, copy, device, bytes, NULL, &error));
    return copy;
}

int release_all(void **state) {
    (void)state;
    while (held.plan_count)
        accy_plan_destroy(held.plans[--held.plan_count]);
    while (held.device_count)
        accy_free(context, held.device[--held.device_count]);
    arena_free(&held.host);
    memset(&held, 0, sizeof held);
    return 0;
}
