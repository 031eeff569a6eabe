/* The bugs that one thread or block can have. */
#include "twins.h"

static void past_the_end(accy_builder *b, const struct twin_kernel *k) {
    answer(k, accy_load(b, k->in, accy_add(b, k->thread, ELEMENTS - THREADS + k->bug)));
}

static void before_the_start(accy_builder *b, const struct twin_kernel *k) {
    accy_store(b, accy_slice(b, k->tile, k->thread), k->bug ? -1 : 0, 5);
    accy_barrier(b);
    answer(k, accy_load(b, k->tile, k->thread));
}

static void past_the_end_of_one_of_two_buffers(accy_builder *b, const struct twin_kernel *k) {
    accy_val odd = accy_and(b, k->thread, 1), either = accy_select(b, accy_ne(b, odd, 0), k->in, k->flags);
    answer(k, accy_warp_sum(b, accy_load(b, either, accy_mul(b, odd, k->bug ? ELEMENTS : 2))));
}

static void misaligned_vector(accy_builder *b, const struct twin_kernel *k) {
    accy_val pair[2];
    accy_load_vector(b, k->in, k->bug ? 3 : 2, pair, 2, ACCY_PLAIN);
    answer(k, pair[1]);
}

/* The builder follows only so many choices to find a parameter. */
static void write_to_an_input(accy_builder *b, const struct twin_kernel *k) {
    accy_val target = k->bug ? k->in : k->out;
    for (uint32_t i = 0; i < 12; i++)
        target = accy_select(b, accy_lt(b, k->thread, THREADS + i), target, k->scratch);
    accy_store(b, target, k->thread, 7);
}

static void unwritten_shared(accy_builder *b, const struct twin_kernel *k) {
    ACCY_GUARD_DO (b, accy_lt(b, k->thread, THREADS - k->bug)) {
        accy_store(b, k->tile, k->thread, k->thread);
    }
    accy_barrier(b);
    answer(k, accy_load(b, k->tile, THREADS - 1));
}

static void shared_written_by_an_earlier_block(accy_builder *b, const struct twin_kernel *k) {
    ACCY_GUARD_DO (b, accy_ne(b, k->block, k->bug ? 39 : 40)) {
        accy_store(b, k->tile, k->thread, 3);
    }
    accy_val value = accy_load(b, k->tile, k->thread);
    ACCY_GUARD_DO (b, accy_eq(b, k->block, 0)) {
        answer(k, value);
    }
}

static void partly_written_intermediate(accy_builder *b, const struct twin_kernel *k) {
    accy_val own = accy_slice(b, k->scratch, k->thread);
    for (uint32_t i = 0; i < 4u - k->bug; i++)
        accy_store(b, accy_view(b, own, ACCY_U8), i, 1);
    answer(k, accy_load(b, own, 0));
}

static void atomic_on_unwritten(accy_builder *b, const struct twin_kernel *k) {
    if (!k->bug)
        accy_atomic(b, ACCY_ATOMIC_EXCHANGE, k->scratch, k->thread, 9);
    answer(k, accy_atomic(b, ACCY_ATOMIC_ADD, k->scratch, k->thread, 1));
}

static void barrier_missed_by_a_warp(accy_builder *b, const struct twin_kernel *k) {
    ACCY_GUARD_DO (b, accy_lt(b, k->thread, k->bug ? WARP_SIZE : THREADS)) {
        accy_barrier(b);
    }
    answer(k, accy_u32(b, 1));
}

static void barrier_missed_by_a_lane(accy_builder *b, const struct twin_kernel *k) {
    ACCY_GUARD_DO (b, accy_lt(b, k->thread, THREADS - k->bug)) {
        accy_barrier(b);
    }
    answer(k, accy_u32(b, 1));
}

static void warps_at_different_barriers(accy_builder *b, const struct twin_kernel *k) {
    ACCY_GUARD_DO (b, accy_lt(b, k->bug ? k->thread : k->block, WARP_SIZE)) {
        accy_barrier(b);
        accy_else(b);
        accy_barrier(b);
    }
    answer(k, accy_u32(b, 1));
}

static void ballot_missed_by_a_lane(accy_builder *b, const struct twin_kernel *k) {
    ACCY_GUARD_DO (b, accy_lt(b, k->thread, WARP_SIZE - k->bug)) {
        answer(k, accy_ballot(b, accy_lt(b, k->thread, 3)));
    }
}

static void division_by_zero(accy_builder *b, const struct twin_kernel *k) {
    answer(k, accy_div(b, 12, accy_load(b, k->in, accy_add(b, k->thread, k->bug ? 0 : 4))));
}

static void missing_barrier(accy_builder *b, const struct twin_kernel *k) {
    accy_store(b, k->tile, k->thread, 0);
    accy_barrier(b);
    accy_store(b, k->tile, k->thread, k->thread);
    accy_sync_at(b, ACCY_HERE, k->bug ? ACCY_SYNC_WARP : ACCY_SYNC_BLOCK);
    answer(k, accy_load(b, k->tile, accy_xor(b, k->thread, WARP_SIZE)));
}

static void missing_warp_barrier(accy_builder *b, const struct twin_kernel *k) {
    accy_store(b, k->tile, k->thread, k->thread);
    if (!k->bug)
        accy_warp_barrier(b);
    answer(k, accy_load(b, k->tile, accy_xor(b, k->thread, 1)));
}

/* The writer reads too, and has a warp barrier between itself and all readers but the other warp's. */
static void write_after_many_reads(accy_builder *b, const struct twin_kernel *k) {
    accy_store(b, k->tile, k->thread, 4);
    accy_barrier(b);
    accy_val value = accy_load(b, k->tile, 0);
    accy_sync_at(b, ACCY_HERE, k->bug ? ACCY_SYNC_WARP : ACCY_SYNC_BLOCK);
    ACCY_GUARD_DO (b, is_first(k)) {
        accy_store(b, k->tile, 0, 5);
    }
    answer(k, value);
}

static void lanes_store_to_one_element(accy_builder *b, const struct twin_kernel *k) {
    accy_store(b, k->out, accy_shr(b, k->thread, k->bug), 6);
}

/* Neighbouring bytes are free of each other, but not of the word that holds them. */
static void bytes_of_one_word(accy_builder *b, const struct twin_kernel *k) {
    accy_store(b, k->tile, k->thread, 0);
    accy_barrier(b);
    accy_store(b, accy_view(b, k->tile, ACCY_U8), k->thread, k->thread);
    if (!k->bug)
        accy_warp_barrier(b);
    ACCY_GUARD_DO (b, is_first(k)) {
        answer(k, accy_load(b, k->tile, 0));
    }
}

static void vector_over_narrower_stores(accy_builder *b, const struct twin_kernel *k) {
    accy_val four[] = {k->thread, k->thread, k->thread, k->thread};
    accy_store_vector(b, k->tile, accy_mul(b, k->thread, 4), four, 4);
    if (!k->bug)
        accy_warp_barrier(b);
    answer(k, accy_load(b, k->tile, accy_fma(b, accy_xor(b, k->thread, 1), 4, 3)));
}

static void plain_read_of_a_shared_count(accy_builder *b, const struct twin_kernel *k) {
    accy_store(b, k->tile, k->thread, 0);
    accy_barrier(b);
    accy_atomic(b, ACCY_ATOMIC_ADD, k->tile, 0, 1);
    if (!k->bug)
        accy_barrier(b);
    answer(k, accy_load(b, k->tile, 0));
}

static void counted_reads_of_shared_counts(accy_builder *b, const struct twin_kernel *k) {
    accy_val sum = accy_u32(b, 0);
    accy_store(b, k->tile, k->thread, 0);
    accy_barrier(b);
    accy_atomic(b, ACCY_ATOMIC_ADD, k->tile, accy_lane(b), 1);
    if (!k->bug)
        accy_barrier(b);
    ACCY_FOLD (b, i, 0, WARP_SIZE, 1, &sum, 1) {
        sum = accy_add(b, sum, accy_load(b, k->tile, i));
    }
    answer(k, sum);
}

static void aliased_parameters(accy_builder *b, const struct twin_kernel *k) {
    accy_val value = accy_load(b, k->in, accy_xor(b, k->thread, WARP_SIZE));
    if (!k->bug)
        accy_barrier(b);
    accy_store(b, k->out, k->thread, value);
}

static void read_only_load_then_store(accy_builder *b, const struct twin_kernel *k) {
    accy_val value = accy_load_as(b, k->in, k->thread, k->bug ? ACCY_READ_ONLY : ACCY_PLAIN);
    accy_barrier(b);
    accy_store(b, k->out, k->thread, accy_add(b, value, accy_add(b, accy_load(b, k->in, k->thread), 2)));
}

static void store_then_read_only_load(accy_builder *b, const struct twin_kernel *k) {
    accy_store(b, k->scratch, k->thread, 8);
    accy_barrier(b);
    answer(k, accy_load_as(b, k->scratch, 1, k->bug ? ACCY_READ_ONLY : ACCY_PLAIN));
}

static void vote_missed_by_a_warp(accy_builder *b, const struct twin_kernel *k) {
    ACCY_GUARD_DO (b, accy_lt(b, k->thread, k->bug ? WARP_SIZE : THREADS)) {
        accy_store(b, k->tile, k->thread, k->thread);
        accy_val count = accy_barrier_count(b, accy_lt(b, k->thread, 40));
        answer(k, accy_load(b, k->tile, count));
    }
}

static void prefetch_past_the_end(accy_builder *b, const struct twin_kernel *k) {
    accy_prefetch(b, k->scratch, accy_add(b, k->thread, ELEMENTS - THREADS + k->bug));
    answer(k, accy_u32(b, 1));
}

static void prefetched_range_past_the_end(accy_builder *b, const struct twin_kernel *k) {
    accy_prefetch_range(b, k->in, ELEMENTS / 2 + k->bug, ELEMENTS / 2);
    answer(k, accy_u32(b, 1));
}

static void misaligned_relaxed_vector(accy_builder *b, const struct twin_kernel *k) {
    accy_val pair[2];
    accy_load_vector(b, k->in, k->bug ? 3 : 2, pair, 2, ACCY_RELAXED);
    answer(k, pair[1]);
}

static void copy_awaited_by_other_lanes(accy_builder *b, const struct twin_kernel *k) {
    accy_val own = accy_mul(b, k->thread, 4);
    accy_store(b, k->tile, accy_add(b, own, 3), 0);
    accy_copy_async(b, k->tile, own, k->in, own, 4);
    ACCY_GUARD_DO (b, accy_ne(b, k->thread, 5)) {
        accy_await_copies(b);
    }
    if (!k->bug)
        accy_await_copies(b);
    answer(k, accy_load(b, k->tile, accy_add(b, own, 3)));
}

/* The bug is to have the barrier first. */
static void await_and_barrier(accy_builder *b, const struct twin_kernel *k) {
    accy_sync_at(b, ACCY_HERE, k->bug ? ACCY_SYNC_BLOCK : ACCY_SYNC_COPIES);
    accy_sync_at(b, ACCY_HERE, k->bug ? ACCY_SYNC_COPIES : ACCY_SYNC_BLOCK);
}

static void copy_read_by_a_neighbour(accy_builder *b, const struct twin_kernel *k) {
    accy_copy_async(b, k->tile, k->thread, k->in, k->thread, 1);
    await_and_barrier(b, k);
    answer(k, accy_load(b, k->tile, accy_xor(b, k->thread, 1)));
}

static void source_written_during_a_copy(accy_builder *b, const struct twin_kernel *k) {
    accy_copy_async(b, k->tile, k->thread, k->in, accy_xor(b, k->thread, WARP_SIZE), 1);
    await_and_barrier(b, k);
    accy_store(b, k->out, k->thread, accy_load(b, k->tile, k->thread));
}

static const struct twin twins[] = {
    TWIN(vote_missed_by_a_warp, 1, "barrier_count at test_bugs.c:", 40),
    TWIN(prefetch_past_the_end, 1, "scratch[1024] is outside its 1024 elements", 1),
    TWIN(prefetched_range_past_the_end, 1, "in[513] begins an access that ends outside its 1024", 1),
    TWIN(misaligned_relaxed_vector, 1, "in[3] is not aligned to 8 bytes", 3),
    TWIN(copy_awaited_by_other_lanes, 1, "tile[23] is read, but nothing has written it", 3),
    TWIN(copy_read_by_a_neighbour, 1, "races with the asynchronous store", 1),
    TWIN(source_written_during_a_copy, 1, "asynchronous load at test_bugs.c:", WARP_SIZE, .in_place = true),
    TWIN(past_the_end, 1, "in[1024] is outside its 1024 elements", ELEMENTS - THREADS),
    TWIN(before_the_start, 1, "tile[-1] is outside", 5),
    TWIN(past_the_end_of_one_of_two_buffers, 1, "in[1024] is outside", WARP_SIZE),
    TWIN(misaligned_vector, 1, "in[3] is not aligned to 8 bytes", 3),
    TWIN(write_to_an_input, 1, "is declared ACCY_READ", 7),
    TWIN(unwritten_shared, 1, "tile[63] is read, but nothing has written it", THREADS - 1),
    TWIN(shared_written_by_an_earlier_block, 40, "nothing has written it", 3),
    TWIN(partly_written_intermediate, 1, "nothing has written it", 0x01010101),
    TWIN(atomic_on_unwritten, 1, "nothing has written it", 9),
    TWIN(barrier_missed_by_a_warp, 1, "thread 32 does not reach it", 1),
    TWIN(barrier_missed_by_a_lane, 1, "thread 63: barrier at test_bugs.c:", 1),
    TWIN(warps_at_different_barriers, 1, "does not reach it", 1),
    TWIN(ballot_missed_by_a_lane, 1, "thread 31: ballot at test_bugs.c:", 7),
    TWIN(division_by_zero, 1, "division by zero", 3),
    TWIN(missing_barrier, 1, "races with the", WARP_SIZE),
    TWIN(missing_warp_barrier, 1, "races with the store at test_bugs.c:", 1),
    TWIN(write_after_many_reads, 1, "tile[0] races with", 4),
    TWIN(lanes_store_to_one_element, 1, "races with the store", 6),
    TWIN(bytes_of_one_word, 1, "by block 0, thread 1", 0x03020100),
    TWIN(vector_over_narrower_stores, 1, "races with the store", 1),
    TWIN(plain_read_of_a_shared_count, 1, "races with the relaxed atomic", THREADS),
    TWIN(counted_reads_of_shared_counts, 1, "] races with the relaxed atomic", THREADS),
    TWIN(aliased_parameters, 1, "races with the", WARP_SIZE, .in_place = true),
    TWIN(read_only_load_then_store, 1, "loaded as read-only: see the read-only load", 2, .in_place = true),
    TWIN(store_then_read_only_load, 1, "loaded as read-only: see the store", 8),
};

int main(void) {
    return test_twins(twins, COUNT(twins));
}
