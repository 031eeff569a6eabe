/* Keeps several blocks in flight, and gives their warps turns. */
#include "oracle/machine.h"

#include <stdio.h>
#include <stdlib.h>

enum { DEADLOCK_TURNS = 1 << 22, GARBAGE = 0xa5 };

accy_status report(const struct launch *launch, const struct warp *warp, uint32_t lane, const char *format,
                   ...) {
    char cause[640];
    va_list args;
    va_start(args, format);
    (void)vsnprintf(cause, sizeof cause, format, args);
    va_end(args);
    const struct inst *inst = &launch->kernel->insts[warp->pc];
    return fail(launch->error, ACCY_ERR_FAULT, "%s, block %u, thread %u: %s at %s: %s", launch->kernel->name,
                warp->block->index, warp->index * WARP_SIZE + lane, op_info[inst->op].name,
                site_text(inst->site).text, cause);
}

static void fill_uniform_slots(const struct launch *launch) {
    for (uint32_t at = 1; at < launch->kernel->inst_count; at++) {
        const struct inst *inst = &launch->kernel->insts[at];
        uint32_t slot = launch->program->steps[at].result;
        uint64_t value = inst->imm;
        if (inst->space)
            value = (value + (inst->op == OP_SHARED ? FIRST_SHARED_REGION : 0)) << OFFSET_BITS;
        else if (inst->op == OP_PARAM)
            value = launch->args[value].value;
        if (slot & UNIFORM_SLOT)
            EACH_LANE (lane)
                launch->uniform[slot & ~UNIFORM_SLOT][lane] = value;
    }
}

static struct block *create_blocks(const struct launch *launch, uint32_t count, struct arena *arena) {
    struct block *blocks = arena_alloc(arena, count * sizeof *blocks);
    for (uint32_t i = 0; blocks && i < count; i++) {
        struct warp *warps = blocks[i].warps = arena_alloc(arena, launch->warps_per_block * sizeof *warps);
        size_t slots = launch->program->slots + 1;
        lanes *registers = arena_alloc(arena, launch->warps_per_block * slots * sizeof *registers);
        blocks[i].shared = arena_alloc(arena, launch->kernel->shared_bytes);
        if (!warps || !registers || !blocks[i].shared)
            return NULL;
        for (uint32_t w = 0; w < launch->warps_per_block; w++)
            warps[w] = (struct warp){.block = &blocks[i], .index = w, .slots = registers + w * slots};
    }
    return blocks;
}

static void start_block(const struct launch *launch, struct block *block, uint32_t index) {
    block->index = index;
    block->running = launch->warps_per_block;
    memset(block->shared, GARBAGE, launch->kernel->shared_bytes);
    for (struct warp *warp = block->warps; warp < block->warps + launch->warps_per_block; warp++) {
        warp->pc = 1;
        warp->mask = ALL_LANES;
        warp->state = WARP_READY;
    }
}

/* Once no warp of the block can go on, all must be at one barrier. */
static accy_status release_barrier(const struct launch *launch, struct block *block) {
    struct warp *waiter = block->warps;
    while (waiter->state != WARP_AT_BARRIER)
        waiter++;
    for (struct warp *warp = block->warps; warp < block->warps + launch->warps_per_block; warp++) {
        if (warp->state == WARP_DONE || warp->pc != waiter->pc) {
            waiter->pc--;
            return report(launch, waiter, 0, "thread %u does not reach it", warp->index * WARP_SIZE);
        }
        warp->state = WARP_READY;
    }
    block->waiting = 0;
    return ACCY_OK;
}

static accy_status take_turn(struct launch *launch, struct warp *warp) {
    struct block *block = warp->block;
    TRY(run_warp(launch, warp));
    block->waiting += warp->state == WARP_AT_BARRIER;
    if (warp->state == WARP_DONE) {
        block->running--;
        launch->idle_turns = 0;
    } else if (++launch->idle_turns > DEADLOCK_TURNS) {
        warp->pc--;
        return report(launch, warp, 0, "deadlock: no thread changes memory any more");
    }
    return block->waiting && block->waiting == block->running ? release_barrier(launch, block) : ACCY_OK;
}

static accy_status run_grid(struct launch *launch, struct block *blocks, uint32_t resident) {
    uint32_t started = 0;
    for (bool busy = true; busy;) {
        busy = false;
        for (struct block *block = blocks; block < blocks + resident; block++) {
            if (!block->running && started < launch->blocks)
                start_block(launch, block, started++);
            busy = busy || block->running;
            for (uint32_t w = 0; block->running && w < launch->warps_per_block; w++)
                if (block->warps[w].state == WARP_READY)
                    TRY(take_turn(launch, &block->warps[w]));
        }
    }
    return ACCY_OK;
}

accy_status oracle_launch(const struct oracle_options *options, const struct program *program,
                          uint32_t blocks, const struct launch_arg *args, accy_error *error) {
    struct arena arena = {0};
    struct launch launch = {.options = options,
                            .program = program,
                            .kernel = program->kernel,
                            .args = args,
                            .blocks = blocks,
                            .warps_per_block = program->kernel->threads / WARP_SIZE,
                            .error = error};
    uint32_t resident = (uint32_t)min_u64(blocks, ORACLE_RESIDENT_BLOCKS);
    launch.uniform = arena_alloc(&arena, program->uniform_slots * sizeof *launch.uniform);
    struct block *in_flight = launch.uniform ? create_blocks(&launch, resident, &arena) : NULL;
    if (in_flight)
        fill_uniform_slots(&launch);
    accy_status status = in_flight ? run_grid(&launch, in_flight, resident) : out_of_memory(error);
    arena_free(&arena);
    return status;
}
