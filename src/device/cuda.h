/* The state of a CUDA device, shared by the files that implement it. */
#ifndef ACCY_CUDA_DEVICE_H
#define ACCY_CUDA_DEVICE_H

#include "device/device.h"
#include "device/driver.h"
#include "ptx/ptx.h"

#include <pthread.h>

enum { IDLE_MODULE_LIMIT = 128 };

struct cuda_device {
    struct device device;
    const struct driver *driver;
    const struct ptx_target *target;
    void *context;
    int handle;
    bool retained;               /* the primary context, which must be released */
    void *pool;                  /* NULL where the driver or the device has none */
    pthread_mutex_t lock;        /* of the lists; never held while compiling or waiting */
    struct cuda_module *modules; /* the newest first */
    void *modules_by_text;       /* a tree of them, for tsearch */
    uint32_t idle_modules;       /* those that nothing uses */
    struct mark *marks, *next_to_reuse;
};

static inline struct cuda_device *cuda_of(struct device *device) {
    return (struct cuda_device *)device;
}

extern const struct device_ops cuda_ops;

/* Those of a green context, and at most `most`. */
uint32_t cuda_multiprocessors(const struct cuda_device *cuda, void *context, uint32_t most);

accy_status cuda_load(struct device *device, const accy_kernel *kernel, struct module **module,
                      accy_error *error);
void cuda_unload(struct device *device, struct module *module);
accy_status cuda_launch(struct device *device, struct module *module, uint32_t blocks,
                        const struct launch_arg *args, void *stream, accy_error *error);
/* Unloads all but the newest `keep` of them, once the launches so far have ended. */
cu_result cuda_drop_idle_modules(struct cuda_device *cuda, uint32_t keep);

/* The first is made with the device, so that runs on one stream never make one. */
accy_status cuda_add_mark(struct cuda_device *cuda, accy_error *error);
void cuda_mark(struct device *device, void *stream);
/* Waits for every run that has been marked. */
cu_result cuda_await_marks(struct cuda_device *cuda);
void cuda_drop_marks(struct cuda_device *cuda);

#endif
