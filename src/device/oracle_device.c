/* The oracle as a device: its memory is the host's, and its work is done at once. */
#include "device/device.h"
#include "oracle/intermediates.h"
#include "ptx/ptx.h"

#include <pthread.h>
#include <search.h>
#include <stdlib.h>

/* As on a GPU, so that accesses fall into the same sectors. */
enum { ALIGNMENT = 256 };

struct allocation {
    uint64_t bytes;
    void *data; /* just past the struct */
};

struct oracle_device {
    struct device device;
    struct oracle_options options;
    bool fell_back; /* the caller may believe that it has a GPU */
    pthread_mutex_t lock;
    void *allocations; /* a tree of tsearch, by address */
    struct intermediate *intermediates;
};

struct oracle_module {
    struct module module;
    const accy_kernel *kernel;
    struct program *program;
};

static struct oracle_device *oracle_of(struct device *device) {
    return (struct oracle_device *)device;
}

static void oracle_destroy(struct device *device) {
    pthread_mutex_destroy(&oracle_of(device)->lock);
    free(device);
}

static accy_status nothing_to_do(struct device *device, accy_error *error) {
    (void)device, (void)error;
    return ACCY_OK;
}

/* A run is over, and its workspace may become anything. */
static void oracle_leave(struct device *device) {
    struct oracle_device *oracle = oracle_of(device);
    pthread_mutex_lock(&oracle->lock);
    intermediates_end(&oracle->intermediates, 0, UINTPTR_MAX);
    pthread_mutex_unlock(&oracle->lock);
}

/* Those that overlap are equal. */
static int compare_allocations(const void *left, const void *right) {
    const struct allocation *x = left, *y = right;
    uintptr_t x_start = (uintptr_t)x->data, y_start = (uintptr_t)y->data;
    return x_start < y_start ? -(y_start - x_start >= x->bytes) : x_start - y_start >= y->bytes;
}

static accy_status oracle_alloc(struct device *device, uint64_t bytes, void **memory, accy_error *error) {
    struct oracle_device *oracle = oracle_of(device);
    struct allocation *allocation =
        bytes < SIZE_MAX / 4 ? malloc(sizeof *allocation + ALIGNMENT + bytes) : NULL;
    if (!allocation)
        return out_of_memory(error);
    *allocation = (struct allocation){bytes, (void *)round_up((uintptr_t)(allocation + 1), ALIGNMENT)};
    pthread_mutex_lock(&oracle->lock);
    bool kept = tsearch(allocation, &oracle->allocations, compare_allocations) != NULL;
    pthread_mutex_unlock(&oracle->lock);
    if (!kept) {
        free(allocation);
        return out_of_memory(error);
    }
    *memory = allocation->data;
    return ACCY_OK;
}

/* The allocation that holds the address, or NULL. */
static struct allocation *find_allocation(struct oracle_device *oracle, const void *memory) {
    void **node = tfind(&(struct allocation){1, (void *)memory}, &oracle->allocations, compare_allocations);
    return node ? *node : NULL;
}

static void oracle_free(struct device *device, void *memory) {
    struct oracle_device *oracle = oracle_of(device);
    pthread_mutex_lock(&oracle->lock);
    struct allocation *allocation = find_allocation(oracle, memory);
    if (allocation)
        tdelete(allocation, &oracle->allocations, compare_allocations);
    pthread_mutex_unlock(&oracle->lock);
    free(allocation);
}

static accy_status oracle_borrow(struct device *device, uint64_t bytes, void *stream, void **memory,
                                 accy_error *error) {
    (void)stream;
    return oracle_alloc(device, bytes, memory, error);
}

static void oracle_give_back(struct device *device, void *memory, void *stream) {
    (void)stream;
    oracle_free(device, memory);
}

static bool oracle_reaches(struct device *device, const void *memory) {
    struct oracle_device *oracle = oracle_of(device);
    pthread_mutex_lock(&oracle->lock);
    bool reached = !oracle->fell_back || find_allocation(oracle, memory);
    pthread_mutex_unlock(&oracle->lock);
    return reached;
}

static accy_status begin_life(struct oracle_device *oracle, struct written written, accy_error *error) {
    if (oracle->options.unchecked)
        return ACCY_OK;
    pthread_mutex_lock(&oracle->lock);
    bool begun = intermediates_begin(&oracle->intermediates, written);
    pthread_mutex_unlock(&oracle->lock);
    return begun ? ACCY_OK : out_of_memory(error);
}

static accy_status oracle_discard(struct device *device, void *memory, uint64_t bytes, accy_error *error) {
    memset(memory, GARBAGE, bytes);
    return begin_life(oracle_of(device), (struct written){(uintptr_t)memory, (uintptr_t)memory + bytes},
                      error);
}

/* A GPU would have let the run pass, so an oracle that stands in for one does too. */
static accy_status oracle_watch(struct device *device, void *memory, uint64_t bytes, accy_error *error) {
    struct written result = {(uintptr_t)memory, (uintptr_t)memory + bytes, .is_result = true};
    return oracle_of(device)->fell_back ? ACCY_OK : begin_life(oracle_of(device), result, error);
}

static struct written *written_of(struct oracle_device *oracle, uintptr_t address, uint64_t bytes) {
    pthread_mutex_lock(&oracle->lock);
    struct written *written = intermediates_find(oracle->intermediates, address, bytes);
    pthread_mutex_unlock(&oracle->lock);
    return written;
}

static void mark_written(struct device *device, void *memory, uint64_t bytes) {
    struct written *written = written_of(oracle_of(device), (uintptr_t)memory, bytes);
    if (written)
        written_mark(written, (uintptr_t)memory, bytes);
}

static uint64_t oracle_settle(struct device *device, void *memory, uint64_t bytes) {
    struct written *written = written_of(oracle_of(device), (uintptr_t)memory, bytes);
    return written && written->is_result ? written_mark(written, (uintptr_t)memory, bytes) : bytes;
}

static accy_status oracle_copy(struct device *device, enum copy_kind kind, void *dst, const void *src,
                               uint64_t bytes, void *stream, accy_error *error) {
    (void)kind, (void)stream, (void)error;
    memmove(dst, src, bytes);
    mark_written(device, dst, bytes);
    return ACCY_OK;
}

static accy_status oracle_fill(struct device *device, void *memory, uint8_t byte, uint64_t bytes,
                               void *stream, accy_error *error) {
    (void)stream, (void)error;
    memset(memory, byte, bytes);
    mark_written(device, memory, bytes);
    return ACCY_OK;
}

static accy_status oracle_synchronize(struct device *device, void *stream, accy_error *error) {
    (void)stream;
    return nothing_to_do(device, error);
}

static accy_status oracle_acquire(struct device *device, enum resource kind, uint64_t bytes, void **handle,
                                  accy_error *error) {
    *handle = NULL;
    return kind == RESOURCE_PINNED ? oracle_alloc(device, bytes, handle, error) : ACCY_OK;
}

static void oracle_release(struct device *device, enum resource kind, void *handle) {
    if (kind == RESOURCE_PINNED)
        oracle_free(device, handle);
}

static accy_status oracle_order(struct device *device, void *event, void *stream, accy_error *error) {
    (void)event;
    return oracle_synchronize(device, stream, error);
}

static void oracle_launched(struct device *device, void *stream) {
    (void)device, (void)stream;
}

static uint32_t oracle_share(struct device *device, void *stream) {
    (void)stream;
    return device->info.multiprocessors;
}

static accy_status oracle_time(struct device *device, void *stream, accy_status (*work)(void *, accy_error *),
                               void *user, double *seconds, accy_error *error) {
    (void)device, (void)stream;
    double start = wall_seconds();
    TRY(work(user, error));
    *seconds = wall_seconds() - start;
    return ACCY_OK;
}

static accy_status oracle_load(struct device *device, const accy_kernel *kernel, struct module **module,
                               accy_error *error) {
    if (kernel->shared_bytes > device->info.shared_bytes_per_block)
        return fail(error, ACCY_ERR_LIMIT,
                    "%s needs %u bytes of shared memory, and the GPU that the oracle stands in for has %u",
                    kernel->name, kernel->shared_bytes, device->info.shared_bytes_per_block);
    struct oracle_module *loaded = calloc(1, sizeof *loaded);
    accy_status status = loaded ? program_create(kernel, &loaded->program, error) : out_of_memory(error);
    if (status) {
        free(loaded);
        return status;
    }
    loaded->kernel = kernel;
    loaded->module.resident_blocks = ORACLE_RESIDENT_BLOCKS;
    *module = &loaded->module;
    return ACCY_OK;
}

static void oracle_unload(struct device *device, struct module *module) {
    (void)device;
    program_destroy(((struct oracle_module *)module)->program);
    free(module);
}

accy_status oracle_device_launch(struct device *device, struct module *module, uint32_t blocks,
                                 const struct launch_arg *args, struct follower follower, accy_error *error) {
    struct oracle_device *oracle = oracle_of(device);
    const struct oracle_module *loaded = (struct oracle_module *)module;
    struct written *written[ACCY_MAX_PARAMS];
    for (uint32_t i = 0; i < loaded->kernel->param_count; i++)
        written[i] = args[i].bytes ? written_of(oracle, args[i].value, args[i].bytes) : NULL;
    struct oracle_options options = oracle->options;
    options.follower = follower;
    return oracle_launch(&options, loaded->program, blocks, args, written, error);
}

static accy_status oracle_run(struct device *device, struct module *module, uint32_t blocks,
                              const struct launch_arg *args, void *stream, accy_error *error) {
    (void)stream;
    return oracle_device_launch(device, module, blocks, args, (struct follower){0}, error);
}

void oracle_device_count(struct device *device, struct oracle_counters *counters) {
    oracle_of(device)->options.counters = counters;
}

static const struct device_ops oracle_ops = {
    .destroy = oracle_destroy,
    .enter = nothing_to_do,
    .leave = oracle_leave,
    .alloc = oracle_alloc,
    .free = oracle_free,
    .borrow = oracle_borrow,
    .give_back = oracle_give_back,
    .reaches = oracle_reaches,
    .discard = oracle_discard,
    .watch = oracle_watch,
    .settle = oracle_settle,
    .copy = oracle_copy,
    .fill = oracle_fill,
    .synchronize = oracle_synchronize,
    .acquire = oracle_acquire,
    .release = oracle_release,
    .record = oracle_order,
    .await = oracle_order,
    .time = oracle_time,
    .load = oracle_load,
    .unload = oracle_unload,
    .launch = oracle_run,
    .launched = oracle_launched,
    .share = oracle_share,
    .trim = nothing_to_do,
};

accy_status oracle_device_open(const accy_context_options *options, struct device **device,
                               accy_error *error) {
    const struct ptx_target *target = NULL;
    uint32_t arch = options->oracle_arch ? options->oracle_arch : ORACLE_ARCH;
    TRY(ptx_target_for(arch, 0, &target, error));
    struct oracle_device *oracle = calloc(1, sizeof *oracle);
    if (!oracle)
        return out_of_memory(error);
    oracle->device = (struct device){&oracle_ops,
                                     {.device = ACCY_DEVICE_ORACLE,
                                      .arch = options->oracle_arch,
                                      .multiprocessors = ORACLE_MULTIPROCESSORS,
                                      .threads_per_multiprocessor = target->resident_threads,
                                      .shared_bytes_per_block = shared_bytes_of(arch),
                                      .name = "oracle"}};
    oracle->options = (struct oracle_options){options->oracle_seed, options->oracle_unchecked, NULL};
    oracle->device.progress = options->progress;
    oracle->device.progress_user = options->progress_user;
    oracle->fell_back = options->device == ACCY_DEVICE_AUTO;
    pthread_mutex_init(&oracle->lock, NULL);
    *device = &oracle->device;
    return ACCY_OK;
}
