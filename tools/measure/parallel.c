/* One core takes far longer to make and check 2^28 keys than a GPU takes to sort them. */
#include "workload.h"

#include "base/base.h"

#include <pthread.h>
#include <stdatomic.h>

enum { PART = 1 << 22, MAX_THREADS = 16 };

struct shared_sum {
    uint64_t (*work)(const void *user, uint64_t first, uint64_t end);
    const void *user;
    uint64_t count;
    _Atomic uint64_t next, sum;
};

static void *take_parts(void *user) {
    struct shared_sum *shared = user;
    for (uint64_t first; (first = atomic_fetch_add(&shared->next, PART)) < shared->count;)
        shared->sum += shared->work(shared->user, first, min_u64(first + PART, shared->count));
    return NULL;
}

uint64_t sum_in_parallel(uint64_t count, uint64_t (*work)(const void *user, uint64_t first, uint64_t end),
                         const void *user) {
    struct shared_sum shared = {work, user, count};
    pthread_t helpers[MAX_THREADS - 1];
    uint32_t started = 0;
    while (started < COUNT(helpers) && started + 1 < ceil_div(count, PART) &&
           !pthread_create(&helpers[started], NULL, take_parts, &shared))
        started++;
    take_parts(&shared);
    while (started)
        pthread_join(helpers[--started], NULL);
    return shared.sum;
}
