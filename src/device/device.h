/* One interface to CUDA and the oracle. Nothing above it knows which it has. */
#ifndef ACCY_DEVICE_H
#define ACCY_DEVICE_H

#include "oracle/oracle.h"

struct device {
    const struct device_ops *ops;
    accy_device_info info;
    void (*progress)(void *user, double share, double seconds_left); /* only an oracle has one */
    void *progress_user;
};

/* A kernel loaded on a device. */
struct module {
    uint32_t resident_blocks; /* that all of info.multiprocessors hold at once */
};

enum copy_kind { COPY_TO_DEVICE, COPY_TO_HOST, COPY_ON_DEVICE };

/* What overlaps copies with work. Such a stream is not ordered with any other. */
enum resource { RESOURCE_STREAM, RESOURCE_EVENT, RESOURCE_PINNED };

/* Calls other than `destroy` and `enter` are made between a successful `enter` and its `leave`, from any
 * number of threads. Sizes are never zero. */
struct device_ops {
    void (*destroy)(struct device *device);
    accy_status (*enter)(struct device *device, accy_error *error);
    void (*leave)(struct device *device);

    accy_status (*alloc)(struct device *device, uint64_t bytes, void **memory, accy_error *error);
    void (*free)(struct device *device, void *memory);
    /* Scratch memory in stream order: it may be given back as soon as its last use is enqueued. */
    accy_status (*borrow)(struct device *device, uint64_t bytes, void *stream, void **memory,
                          accy_error *error);
    void (*give_back)(struct device *device, void *memory, void *stream);
    /* Whether a caller's pointer can be memory of this device. */
    bool (*reaches)(struct device *device, const void *memory);
    /* Marks the start of an intermediate's life, when its contents mean nothing. It ends at `leave`. */
    accy_status (*discard)(struct device *device, void *memory, uint64_t bytes, accy_error *error);
    /* NULL except on the oracle. It notes the writes to watched memory until `leave`. `settle` gives the
     * offset of the first watched byte that nothing has written, or else `bytes`, and then counts all as
     * written. */
    accy_status (*watch)(struct device *device, void *memory, uint64_t bytes, accy_error *error);
    uint64_t (*settle)(struct device *device, void *memory, uint64_t bytes);

    accy_status (*copy)(struct device *device, enum copy_kind kind, void *dst, const void *src,
                        uint64_t bytes, void *stream, accy_error *error);
    accy_status (*fill)(struct device *device, void *memory, uint8_t byte, uint64_t bytes, void *stream,
                        accy_error *error);
    accy_status (*synchronize)(struct device *device, void *stream, accy_error *error);
    /* Only pinned memory has `bytes`. The oracle's streams and events are NULL. */
    accy_status (*acquire)(struct device *device, enum resource kind, uint64_t bytes, void **handle,
                           accy_error *error);
    void (*release)(struct device *device, enum resource kind, void *handle);
    /* Later work on the stream that awaits an event follows what came before the event's latest record. */
    accy_status (*record)(struct device *device, void *event, void *stream, accy_error *error);
    accy_status (*await)(struct device *device, void *event, void *stream, accy_error *error);
    /* Waits for what `work` enqueues on the stream, and gives the time that the device took over it. */
    accy_status (*time)(struct device *device, void *stream,
                        accy_status (*work)(void *user, accy_error *error), void *user, double *seconds,
                        accy_error *error);

    /* The kernel must outlive the module. */
    accy_status (*load)(struct device *device, const accy_kernel *kernel, struct module **module,
                        accy_error *error);
    void (*unload)(struct device *device, struct module *module);
    accy_status (*launch)(struct device *device, struct module *module, uint32_t blocks,
                          const struct launch_arg *args, void *stream, accy_error *error);
    /* Follows a run's last launch, so that the device knows when its modules are no longer in use. */
    void (*launched)(struct device *device, void *stream);
    /* How many of info.multiprocessors the stream may use: fewer if it is of a green context. */
    uint32_t (*share)(struct device *device, void *stream);
    accy_status (*trim)(struct device *device, accy_error *error);
};

accy_status device_open(const accy_context_options *options, struct device **device, accy_error *error);
accy_status cuda_device_open(const accy_context_options *options, struct device **device, accy_error *error);
accy_status oracle_device_open(const accy_context_options *options, struct device **device,
                               accy_error *error);
/* An oracle's launch, which tells the follower how far it has got. */
accy_status oracle_device_launch(struct device *device, struct module *module, uint32_t blocks,
                                 const struct launch_arg *args, struct follower follower, accy_error *error);
/* Later launches on an oracle add to the counters, until it is given NULL. For one thread at a time. */
void oracle_device_count(struct device *device, struct oracle_counters *counters);

#endif
