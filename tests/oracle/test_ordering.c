/* The bugs of threads that wait for each other, most of them in different blocks. */
#include "twins.h"

enum { MANY_BLOCKS = 40, GRID = 4 };

static void wait_for(accy_builder *b, accy_val flags, accy_val index, accy_ordering ordering) {
    ACCY_LOOP (b, NULL, 0) {
        accy_while(b, accy_eq(b, accy_load_as(b, flags, index, ordering), 0));
    }
}

/* Block 0 hands 42 to block 1. */
static void pass_message(const struct twin_kernel *k, bool fence_before, accy_ordering store,
                         accy_ordering load, bool fence_after) {
    accy_builder *b = k->b;
    ACCY_GUARD_DO (b, is_first(k)) {
        ACCY_GUARD_DO (b, accy_eq(b, k->block, 0)) {
            accy_store(b, k->scratch, 0, 42);
            if (fence_before)
                accy_fence(b);
            accy_store_as(b, k->flags, 0, 1, store);
            accy_else(b);
            wait_for(b, k->flags, accy_u32(b, 0), load);
            if (fence_after)
                accy_fence(b);
            answer(k, accy_load(b, k->scratch, 0));
        }
    }
}

static void blocks_store_to_one_element(accy_builder *b, const struct twin_kernel *k) {
    accy_store(b, k->out, k->bug ? k->thread : accy_fma(b, k->block, THREADS, k->thread), 3);
}

static void message_without_release(accy_builder *b, const struct twin_kernel *k) {
    (void)b;
    pass_message(k, false, k->bug ? ACCY_RELAXED : ACCY_RELEASE, ACCY_ACQUIRE, false);
}

static void message_without_acquire(accy_builder *b, const struct twin_kernel *k) {
    (void)b;
    pass_message(k, false, ACCY_RELEASE, k->bug ? ACCY_RELAXED : ACCY_ACQUIRE, false);
}

static void message_without_first_fence(accy_builder *b, const struct twin_kernel *k) {
    (void)b;
    pass_message(k, !k->bug, ACCY_RELAXED, ACCY_RELAXED, true);
}

static void message_without_second_fence(accy_builder *b, const struct twin_kernel *k) {
    (void)b;
    pass_message(k, true, ACCY_RELAXED, ACCY_RELAXED, !k->bug);
}

static void polling_with_a_plain_load(accy_builder *b, const struct twin_kernel *k) {
    (void)b;
    pass_message(k, true, ACCY_RELAXED, k->bug ? ACCY_PLAIN : ACCY_RELAXED, true);
}

static void flag_set_by_a_plain_store(accy_builder *b, const struct twin_kernel *k) {
    (void)b;
    pass_message(k, true, k->bug ? ACCY_PLAIN : ACCY_RELAXED, ACCY_ACQUIRE, false);
}

static void store_after_the_release(accy_builder *b, const struct twin_kernel *k) {
    pass_message(k, false, ACCY_RELEASE, ACCY_ACQUIRE, false);
    ACCY_GUARD_DO (b, accy_eq(b, accy_or(b, k->block, k->thread), 0)) {
        accy_store(b, k->scratch, !k->bug, 42);
    }
}

/* Lane 0 releases, and lane 1 receives, what other lanes write and read. */
static void message_between_warps(accy_builder *b, const struct twin_kernel *k) {
    ACCY_GUARD_DO (b, accy_ge(b, k->thread, WARP_SIZE)) {
        accy_store(b, k->scratch, accy_lane(b), k->thread);
        if (!k->bug)
            accy_warp_barrier(b);
        ACCY_GUARD_DO (b, accy_eq(b, accy_lane(b), 0)) {
            accy_store_as(b, k->flags, 0, 1, ACCY_RELEASE);
        }
        accy_else(b);
        ACCY_GUARD_DO (b, accy_eq(b, k->thread, 1)) {
            wait_for(b, k->flags, accy_u32(b, 0), ACCY_ACQUIRE);
        }
        accy_warp_barrier(b);
        answer(k, accy_load(b, k->scratch, 5));
    }
}

static void flag_in_shared_memory(accy_builder *b, const struct twin_kernel *k) {
    accy_store(b, k->tile, k->thread, 0);
    accy_barrier(b);
    ACCY_GUARD_DO (b, accy_eq(b, k->thread, WARP_SIZE)) {
        accy_store(b, k->tile, 1, 11);
        accy_store_as(b, k->tile, 0, 1, k->bug ? ACCY_RELAXED : ACCY_RELEASE);
    }
    ACCY_GUARD_DO (b, is_first(k)) {
        wait_for(b, k->tile, accy_u32(b, 0), ACCY_ACQUIRE);
        accy_store(b, k->out, k->block, accy_load(b, k->tile, 1));
    }
}

/* Each block waits for the one before alone, and the last reads what the first wrote. */
static void chain_with_a_weak_link(accy_builder *b, const struct twin_kernel *k) {
    ACCY_GUARD_DO (b, is_first(k)) {
        accy_val ticket = accy_atomic(b, ACCY_ATOMIC_ADD, k->flags, MANY_BLOCKS, 1);
        accy_store(b, k->scratch, ticket, 13);
        ACCY_GUARD_DO (b, accy_gt(b, ticket, 0)) {
            wait_for(b, k->flags, accy_sub(b, ticket, 1), ACCY_ACQUIRE);
        }
        ACCY_GUARD_DO (b, accy_eq(b, ticket, k->bug ? MANY_BLOCKS / 2 : MANY_BLOCKS)) {
            accy_store_as(b, k->flags, ticket, 1, ACCY_RELAXED);
            accy_else(b);
            accy_store_as(b, k->flags, ticket, 1, ACCY_RELEASE);
        }
        ACCY_GUARD_DO (b, accy_eq(b, ticket, MANY_BLOCKS - 1)) {
            answer(k, accy_load(b, k->scratch, 0));
        }
    }
}

static void last_block_done(accy_builder *b, const struct twin_kernel *k) {
    ACCY_GUARD_DO (b, accy_eq(b, k->thread, THREADS - 1)) {
        accy_store(b, k->scratch, k->block, k->block);
    }
    if (!k->bug)
        accy_barrier(b);
    ACCY_GUARD_DO (b, is_first(k)) {
        accy_store(b, k->tile, 0, accy_atomic_as(b, ACCY_ATOMIC_ADD, k->flags, 0, 1, ACCY_ACQ_REL));
    }
    accy_barrier(b);
    ACCY_GUARD_DO (b, accy_eq(b, accy_load(b, k->tile, 0), MANY_BLOCKS - 1)) {
        answer(k, accy_warp_sum(b, accy_load(b, k->scratch, accy_lane(b))));
        ACCY_GUARD_DO (b, is_first(k)) {
            accy_store(b, k->flags, 0, 0);
        }
    }
}

/* Each round takes the next block's value, plus one. */
static void missing_grid_barrier(accy_builder *b, const struct twin_kernel *k) {
    accy_val own = accy_fma(b, k->block, THREADS, k->thread), value = k->block;
    ACCY_FOLD (b, round, 0, 3, 1, &value, 1) {
        accy_store(b, k->scratch, own, value);
        accy_grid_barrier(b, k->flags);
        value = accy_add(
            b, accy_load(b, k->scratch, accy_rem(b, accy_add(b, own, THREADS + 1), GRID * THREADS)), 1);
        if (!k->bug)
            accy_grid_barrier(b, k->flags);
    }
    ACCY_GUARD_DO (b, accy_eq(b, k->block, 0)) {
        answer(k, value);
    }
}

static void counter_cleared_by_one_of_its_users(accy_builder *b, const struct twin_kernel *k) {
    ACCY_GUARD_DO (b, accy_eq(b, accy_or(b, k->block, k->thread), 0)) {
        accy_store(b, k->flags, 1, 0);
        accy_atomic(b, ACCY_ATOMIC_ADD, k->flags, 1, 1);
        answer(k, accy_u32(b, 1));
    }
    if (!k->bug)
        accy_grid_barrier(b, k->flags);
    ACCY_GUARD_DO (b, accy_eq(b, k->block, 1)) {
        accy_atomic(b, ACCY_ATOMIC_ADD, k->flags, 1, 1);
    }
}

static void wait_for_a_flag_never_set(accy_builder *b, const struct twin_kernel *k) {
    accy_store_as(b, k->flags, k->bug, 1, ACCY_RELAXED);
    wait_for(b, k->flags, accy_u32(b, 0), ACCY_RELAXED);
    answer(k, accy_u32(b, 1));
}

static void counted_wait_for_a_flag_never_set(accy_builder *b, const struct twin_kernel *k) {
    ACCY_GUARD_DO (b, is_first(k)) {
        accy_val trips = accy_u32(b, 0);
        accy_store_as(b, k->flags, k->bug, 1, ACCY_RELAXED);
        ACCY_LOOP (b, &trips, 1) {
            trips = accy_add(b, trips, 1);
            accy_while(b, accy_eq(b, accy_load_as(b, k->flags, 0, ACCY_RELAXED), 0));
        }
        answer(k, trips);
    }
}

/* A GPU need not start blocks in order. Those that wait for lower tickets wait for running blocks. */
static void wait_for_a_block_not_started(accy_builder *b, const struct twin_kernel *k) {
    ACCY_GUARD_DO (b, is_first(k)) {
        accy_val ticket = accy_atomic(b, ACCY_ATOMIC_ADD, k->flags, MANY_BLOCKS, 1);
        accy_val place = k->bug ? accy_sub(b, MANY_BLOCKS - 1, ticket) : ticket;
        ACCY_GUARD_DO (b, accy_gt(b, place, 0)) {
            wait_for(b, k->flags, accy_sub(b, place, 1), ACCY_RELAXED);
        }
        accy_store_as(b, k->flags, place, 1, ACCY_RELAXED);
        accy_store(b, k->out, place, 1);
    }
}

static void lock_never_given_back(accy_builder *b, const struct twin_kernel *k) {
    ACCY_GUARD_DO (b, is_first(k)) {
        ACCY_LOOP (b, NULL, 0) {
            accy_while(b, accy_ne(b, accy_compare_swap(b, k->flags, 0, 0, 1, ACCY_ACQUIRE), 0));
        }
        accy_val count = accy_add(b, accy_load(b, k->flags, 1), 1);
        accy_store(b, k->flags, 1, count);
        answer(k, count);
        if (!k->bug)
            accy_store_as(b, k->flags, 0, 0, ACCY_RELEASE);
    }
}

static const struct twin twins[] = {
    TWIN(blocks_store_to_one_element, 2, "races with the store", 3),
    TWIN(message_without_release, 2, "scratch[0] races with the store", 42),
    TWIN(message_without_acquire, 2, "by block 0, thread 0", 42),
    TWIN(message_without_first_fence, 2, "block 1, thread 0: load at test_ordering.c:", 42),
    TWIN(message_without_second_fence, 2, "scratch[0] races", 42),
    TWIN(polling_with_a_plain_load, 2, "flags[0] is polled through a plain load", 42),
    TWIN(flag_set_by_a_plain_store, 2, "flags[0] races", 42),
    TWIN(store_after_the_release, 2, "scratch[0] races", 42),
    TWIN(message_between_warps, 1, "scratch[5] races", WARP_SIZE + 5),
    TWIN(flag_in_shared_memory, MANY_BLOCKS, "tile[1] races", 11),
    TWIN(chain_with_a_weak_link, MANY_BLOCKS, "scratch[0] races", 13),
    TWIN(last_block_done, MANY_BLOCKS, "scratch[", 31 * 32 / 2),
    TWIN(missing_grid_barrier, GRID, "races with", 6, .cooperative = true),
    TWIN(counter_cleared_by_one_of_its_users, 2, "flags[1] races", 1, .cooperative = true),
    TWIN(wait_for_a_flag_never_set, 1, "deadlock", 1),
    TWIN(counted_wait_for_a_flag_never_set, 1, "deadlock", 1, .slow = true),
    TWIN(wait_for_a_block_not_started, MANY_BLOCKS, "deadlock", 1),
    TWIN(lock_never_given_back, MANY_BLOCKS, "deadlock", MANY_BLOCKS),
};

int main(void) {
    return test_twins(twins, COUNT(twins));
}
