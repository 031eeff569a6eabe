/* Compiling, caching and launching kernels. Modules are cached by their text, and outlive their plans. */
#include "device/cuda.h"

#include <stdlib.h>

struct cuda_module {
    struct module module;
    struct cuda_module *next;
    uint32_t users;
    char *ptx;
    void *handle, *function;
    uint32_t threads, dynamic_shared_bytes, param_count;
    bool cooperative;
};

static void destroy_module(const struct cuda_device *cuda, struct cuda_module *module) {
    if (module->handle && !driver_check_process(NULL))
        (void)cuda->driver->module_unload(module->handle);
    free(module->ptx);
    free(module);
}

static accy_status compile(const struct cuda_device *cuda, const char *entry, struct cuda_module *module,
                           accy_error *error) {
    const struct driver *driver = cuda->driver;
    char log[640] = "";
    int options[] = {CU_JIT_ERROR_LOG, CU_JIT_ERROR_LOG_SIZE};
    void *values[] = {log, (void *)(sizeof log - 1)}, *handle = NULL;
    accy_error cause = {0};
    if (driver_check(driver->module_load(&handle, module->ptx, COUNT(options), options, values), "compiling",
                     &cause))
        return fail(error, cause.status, "%s: %s%s%s", entry, cause.message, *log ? "\n" : "", log);
    module->handle = handle;
    TRY(driver_check(driver->module_function(&module->function, handle, entry), entry, error));
    if (module->dynamic_shared_bytes)
        TRY(driver_check(driver->function_set(module->function, CU_FUNCTION_DYNAMIC_SHARED,
                                              (int)module->dynamic_shared_bytes),
                         entry, error));
    int blocks = 0;
    TRY(driver_check(
        driver->occupancy(&blocks, module->function, (int)module->threads, module->dynamic_shared_bytes),
        entry, error));
    if (blocks < 1)
        return fail(error, ACCY_ERR_LIMIT, "%s: a block does not fit a multiprocessor", entry);
    module->module.resident_blocks = (uint32_t)blocks * cuda->device.info.multiprocessors;
    return ACCY_OK;
}

/* Takes the text. */
static accy_status find_or_compile(struct cuda_device *cuda, const accy_kernel *kernel, char *ptx,
                                   struct cuda_module **found, accy_error *error) {
    struct cuda_module *module = cuda->modules;
    while (module && !same_text(module->ptx, ptx))
        module = module->next;
    if (module || !(module = calloc(1, sizeof *module))) {
        free(ptx);
        *found = module;
        return module ? ACCY_OK : out_of_memory(error);
    }
    *module = (struct cuda_module){.next = cuda->modules,
                                   .ptx = ptx,
                                   .threads = kernel->threads,
                                   .dynamic_shared_bytes = ptx_dynamic_shared_bytes(kernel),
                                   .param_count = kernel->param_count,
                                   .cooperative = kernel->cooperative};
    accy_status status = compile(cuda, kernel->name, module, error);
    if (status)
        destroy_module(cuda, module);
    else
        *found = cuda->modules = module;
    return status;
}

accy_status cuda_load(struct device *device, const accy_kernel *kernel, struct module **module,
                      accy_error *error) {
    struct cuda_device *cuda = cuda_of(device);
    if (kernel->shared_bytes > device->info.shared_bytes_per_block)
        return fail(error, ACCY_ERR_LIMIT, "%s needs %u bytes of shared memory, and this GPU allows %u",
                    kernel->name, kernel->shared_bytes, device->info.shared_bytes_per_block);
    char *ptx = NULL;
    struct cuda_module *found = NULL;
    TRY(ptx_module(&kernel, 1, cuda->target, &ptx, error));
    pthread_mutex_lock(&cuda->lock);
    accy_status status = find_or_compile(cuda, kernel, ptx, &found, error);
    if (!status) {
        found->users++;
        *module = &found->module;
    }
    pthread_mutex_unlock(&cuda->lock);
    return status;
}

void cuda_drop_idle_modules(struct cuda_device *cuda, uint32_t keep) {
    uint32_t idle = 0;
    for (struct cuda_module **link = &cuda->modules, *module; (module = *link);) {
        if (module->users || idle++ < keep) {
            link = &module->next;
        } else {
            *link = module->next;
            destroy_module(cuda, module);
        }
    }
}

uint32_t cuda_idle_modules(const struct cuda_device *cuda) {
    uint32_t idle = 0;
    for (const struct cuda_module *module = cuda->modules; module; module = module->next)
        idle += !module->users;
    return idle;
}

void cuda_unload(struct device *device, struct module *module) {
    struct cuda_device *cuda = cuda_of(device);
    pthread_mutex_lock(&cuda->lock);
    ((struct cuda_module *)module)->users--;
    /* Dropping half at once makes the wait rare. */
    if (cuda_idle_modules(cuda) > IDLE_MODULE_LIMIT && !driver_check_process(NULL) &&
        !cuda->driver->context_synchronize())
        cuda_drop_idle_modules(cuda, IDLE_MODULE_LIMIT / 2);
    pthread_mutex_unlock(&cuda->lock);
}

accy_status cuda_launch(struct device *device, struct module *module, uint32_t blocks,
                        const struct launch_arg *args, void *stream, accy_error *error) {
    const struct driver *driver = cuda_of(device)->driver;
    const struct cuda_module *m = (const struct cuda_module *)module;
    /* CUDA's hosts are little-endian, so a 32-bit parameter is the start of its value. */
    void *params[ACCY_MAX_PARAMS];
    for (uint32_t i = 0; i < m->param_count; i++)
        params[i] = (void *)&args[i].value;
    cu_result result = m->cooperative ? driver->launch_cooperative(m->function, blocks, 1, 1, m->threads, 1,
                                                                   1, m->dynamic_shared_bytes, stream, params)
                                      : driver->launch(m->function, blocks, 1, 1, m->threads, 1, 1,
                                                       m->dynamic_shared_bytes, stream, params, NULL);
    return driver_check(result, "launching a kernel", error);
}
