/* Sets up a launch: its uniform values, and room for the blocks in flight. */
#include "oracle/machine.h"

static void fill_uniform_slots(const struct launch *launch, const struct launch_arg *args) {
    for (uint32_t at = 1; at < launch->kernel->inst_count; at++) {
        const struct inst *inst = &launch->kernel->insts[at];
        uint32_t slot = launch->program->steps[at].result;
        if (!(slot & UNIFORM_SLOT))
            continue;
        uint64_t value = inst->imm;
        if (inst->space)
            value = (value + (inst->op == OP_SHARED ? FIRST_SHARED_REGION : 0)) << OFFSET_BITS;
        else if (inst->op == OP_PARAM)
            value = args[value].value;
        broadcast(launch->uniform[slot & ~UNIFORM_SLOT], value);
    }
}

static bool overlaps_writable(const accy_kernel *kernel, const struct launch_arg *args, uint32_t param) {
    for (uint32_t i = 0; i < kernel->param_count; i++)
        if (kernel->params[i].access > ACCY_READ && args[i].value < args[param].value + args[param].bytes &&
            args[param].value < args[i].value + args[i].bytes)
            return true;
    return false;
}

static void map_parameters(const struct launch *launch, struct block *block, const struct launch_arg *args,
                           struct written *const *written) {
    const accy_kernel *kernel = launch->kernel;
    for (uint32_t i = 0; i < kernel->param_count; i++)
        block->regions[i] = (struct region){.name = kernel->params[i].name,
                                            .buffer = args[i].buffer,
                                            .data = (unsigned char *)(uintptr_t)args[i].value,
                                            .bytes = args[i].bytes,
                                            .written = written[i],
                                            .writable = kernel->params[i].access > ACCY_READ,
                                            .watched = overlaps_writable(kernel, args, i)};
}

static bool map_shared_arrays(struct launch *launch, struct block *block) {
    const accy_kernel *kernel = launch->kernel;
    block->shared = arena_alloc(&launch->arena, kernel->shared_bytes);
    if (!block->shared)
        return false;
    block->written =
        (struct written){(uintptr_t)block->shared, (uintptr_t)block->shared + kernel->shared_bytes};
    block->written.lines = arena_alloc(&launch->arena, written_size(&block->written));
    for (uint32_t i = 0; i < kernel->shared_count; i++)
        block->regions[FIRST_SHARED_REGION + i] =
            (struct region){.name = kernel->shared[i].name,
                            .data = block->shared + kernel->shared[i].offset,
                            .bytes = kernel->shared[i].bytes,
                            .written = &block->written,
                            .page = {.bytes = (uint32_t)round_up(kernel->shared[i].bytes, MAX_VECTOR_BYTES)},
                            .writable = true,
                            .watched = true};
    return block->written.lines != NULL;
}

static bool create_warps(struct launch *launch, struct block *block) {
    struct arena *arena = &launch->arena;
    size_t count = launch->warps_per_block, slots = launch->program->slots + 1;
    bool ordered = launch->checked && launch->program->releases;
    block->warps = arena_alloc(arena, count * sizeof *block->warps);
    lanes *registers = arena_alloc(arena, count * slots * sizeof *registers);
    struct thread_order *threads = ordered ? arena_alloc(arena, count * WARP_SIZE * sizeof *threads) : NULL;
    if (!block->warps || !registers || (ordered && !threads))
        return false;
    for (size_t w = 0; w < count; w++)
        block->warps[w] = (struct warp){.block = block,
                                        .index = (uint32_t)w,
                                        .slots = registers + w * slots,
                                        .threads = ordered ? threads + w * WARP_SIZE : NULL};
    return true;
}

static bool set_up(struct launch *launch, const struct launch_arg *args, struct written *const *written) {
    launch->uniform = arena_alloc(&launch->arena, launch->program->uniform_slots * sizeof *launch->uniform);
    launch->in_flight = arena_alloc(&launch->arena, launch->resident * sizeof *launch->in_flight);
    launch->spare = arena_alloc(&launch->arena, launch->program->slots * sizeof *launch->spare);
    if (!launch->uniform || !launch->spare || !launch->in_flight)
        return false;
    fill_uniform_slots(launch, args);
    for (struct block *block = launch->in_flight; block < launch->in_flight + launch->resident; block++) {
        map_parameters(launch, block, args, written);
        if (!map_shared_arrays(launch, block) || !create_warps(launch, block))
            return false;
    }
    return true;
}

accy_status oracle_launch(const struct oracle_options *options, const struct program *program,
                          uint32_t blocks, const struct launch_arg *args, struct written *const *written,
                          accy_error *error) {
    struct launch launch = {.program = program,
                            .kernel = program->kernel,
                            .blocks = blocks,
                            .warps_per_block = program->kernel->threads / WARP_SIZE,
                            .resident = (uint32_t)min_u64(blocks, ORACLE_RESIDENT_BLOCKS),
                            .error = error,
                            .seeded = options->seed != 0,
                            .random = hash_text(options->seed, program->kernel->name),
                            .checked = !options->unchecked,
                            .layout = record_layout_for(program->kernel, blocks),
                            .counters = options->counters,
                            .follower = options->follower};
    bool ready = set_up(&launch, args, written);
    fenv_t hosts_mode = enter_default_float_mode();
    accy_status status = ready ? run_grid(&launch) : out_of_memory(error);
    (void)fesetenv(&hosts_mode);
    for (uint32_t i = 0; ready && i < launch.resident; i++)
        order_reset(&launch, &launch.in_flight[i]);
    page_table_free(&launch.pages);
    arena_free(&launch.arena);
    return status;
}
