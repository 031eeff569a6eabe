/* Compiling, caching and launching kernels. Modules are cached by their text, and outlive their plans. */
#include "device/cuda.h"

#include <search.h>
#include <stdlib.h>

struct cuda_module {
    struct module module;
    struct cuda_module *next;
    uint32_t users;
    char *ptx;
    pthread_mutex_t compiling; /* so a thread waits only for the kernel that it needs */
    bool compiled;
    void *handle, *function;
    uint32_t threads, dynamic_shared_bytes, param_count;
    bool cooperative;
};

static void destroy_module(const struct cuda_device *cuda, struct cuda_module *module) {
    if (module->handle && !driver_check_process(NULL))
        (void)cuda->driver->module_unload(module->handle);
    pthread_mutex_destroy(&module->compiling);
    free(module->ptx);
    free(module);
}

static accy_status compile(const struct cuda_device *cuda, const char *entry, struct cuda_module *module,
                           accy_error *error) {
    const struct driver *driver = cuda->driver;
    char log[640] = "";
    int options[] = {CU_JIT_ERROR_LOG, CU_JIT_ERROR_LOG_SIZE};
    void *values[] = {log, (void *)(sizeof log - 1)}, *handle = module->handle; /* from a failed attempt */
    accy_error cause = {0};
    if (!handle && driver_check(driver->module_load(&handle, module->ptx, COUNT(options), options, values),
                                "compiling", &cause))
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
    module->compiled = true;
    return ACCY_OK;
}

static int compare_texts(const void *x, const void *y) {
    return strcmp(((const struct cuda_module *)x)->ptx, ((const struct cuda_module *)y)->ptx);
}

/* Takes the text. NULL if memory runs out. */
static struct cuda_module *find_or_add(struct cuda_device *cuda, const accy_kernel *kernel, char *ptx) {
    struct cuda_module *module = malloc(sizeof *module), *const *found = NULL;
    if (module) {
        module->ptx = ptx;
        found = tsearch(module, &cuda->modules_by_text, compare_texts);
    }
    if (!found || *found != module) {
        free(ptx);
        free(module);
        return found ? *found : NULL;
    }
    cuda->idle_modules++;
    *module = (struct cuda_module){.next = cuda->modules,
                                   .ptx = ptx,
                                   .threads = kernel->threads,
                                   .dynamic_shared_bytes = ptx_dynamic_shared_bytes(kernel),
                                   .param_count = kernel->param_count,
                                   .cooperative = kernel->cooperative};
    pthread_mutex_init(&module->compiling, NULL);
    return cuda->modules = module;
}

accy_status cuda_load(struct device *device, const accy_kernel *kernel, struct module **module,
                      accy_error *error) {
    struct cuda_device *cuda = cuda_of(device);
    if (kernel->shared_bytes > device->info.shared_bytes_per_block)
        return fail(error, ACCY_ERR_LIMIT, "%s needs %u bytes of shared memory, and this GPU allows %u",
                    kernel->name, kernel->shared_bytes, device->info.shared_bytes_per_block);
    char *ptx = NULL;
    TRY(ptx_module(&kernel, 1, cuda->target, &ptx, error));
    pthread_mutex_lock(&cuda->lock);
    struct cuda_module *found = find_or_add(cuda, kernel, ptx);
    if (found)
        cuda->idle_modules -= !found->users++;
    pthread_mutex_unlock(&cuda->lock);
    if (!found)
        return out_of_memory(error);
    pthread_mutex_lock(&found->compiling);
    accy_status status = found->compiled ? ACCY_OK : compile(cuda, kernel->name, found, error);
    pthread_mutex_unlock(&found->compiling);
    if (status)
        cuda_unload(device, &found->module);
    else
        *module = &found->module;
    return status;
}

/* They leave the list before the wait, so that no launch of theirs can come after it. */
cu_result cuda_drop_idle_modules(struct cuda_device *cuda, uint32_t keep) {
    struct cuda_module *dropped = NULL, *module = NULL;
    uint32_t idle = 0;
    pthread_mutex_lock(&cuda->lock);
    for (struct cuda_module **link = &cuda->modules; (module = *link);) {
        if (module->users || idle++ < keep) {
            link = &module->next;
        } else {
            *link = module->next;
            tdelete(module, &cuda->modules_by_text, compare_texts);
            cuda->idle_modules--;
            module->next = dropped;
            dropped = module;
        }
    }
    pthread_mutex_unlock(&cuda->lock);
    cu_result result = driver_check_process(NULL) ? 0 : cuda_await_marks(cuda);
    while ((module = dropped)) {
        dropped = module->next;
        destroy_module(cuda, module);
    }
    return result;
}

void cuda_unload(struct device *device, struct module *module) {
    struct cuda_device *cuda = cuda_of(device);
    pthread_mutex_lock(&cuda->lock);
    cuda->idle_modules += !--((struct cuda_module *)module)->users;
    bool too_many = cuda->idle_modules > IDLE_MODULE_LIMIT;
    pthread_mutex_unlock(&cuda->lock);
    /* Dropping half at once makes the wait rare. */
    if (too_many)
        (void)cuda_drop_idle_modules(cuda, IDLE_MODULE_LIMIT / 2);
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
