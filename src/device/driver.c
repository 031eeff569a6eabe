#include "device/driver.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <unistd.h>

/* One for the process, like the driver itself. */
static struct {
    pthread_mutex_t lock;
    struct driver driver;
    _Atomic pid_t process; /* that initialised the driver, or 0 */
} loaded = {.lock = PTHREAD_MUTEX_INITIALIZER};

struct symbol {
    const char *name;
    size_t offset;
};
#define DRIVER_SYMBOL(field, symbol, parameters) {#symbol, offsetof(struct driver, field)},
static const struct symbol required[] = {DRIVER_CALLS(DRIVER_SYMBOL)};
static const struct symbol later[] = {LATER_CALLS(DRIVER_SYMBOL)};

/* Stops at the first symbol that is missing, and gives its name. */
static const char *bind_symbols(void *library, const struct symbol *symbols, size_t count) {
    for (size_t i = 0; i < count; i++) {
        void *address = dlsym(library, symbols[i].name);
        if (!address)
            return symbols[i].name;
        memcpy((char *)&loaded.driver + symbols[i].offset, &address, sizeof address);
    }
    return NULL;
}

static const char *advice(cu_result result) {
    static const int sticky[] = {226, 700, 702, 714, 715, 716, 717, 718, 719, 721, 810, 911};
    for (size_t i = 0; i < COUNT(sticky); i++)
        if (result == sticky[i])
            return "; a kernel has faulted, perhaps the host's own, and this process cannot use CUDA again";
    if (result >= 802 && result <= 804)
        return "; the NVIDIA driver's installation is broken or does not match the GPU";
    return result == 221 ? "; the driver's PTX compiler, libnvidia-ptxjitcompiler, is missing" : "";
}

accy_status driver_check(cu_result result, const char *doing, accy_error *error) {
    if (!result)
        return ACCY_OK;
    const char *name = NULL, *text = NULL;
    (void)loaded.driver.error_name(result, &name);
    (void)loaded.driver.error_string(result, &text);
    return fail(error, result == CU_OUT_OF_MEMORY ? ACCY_ERR_MEMORY : ACCY_ERR_DRIVER, "%s: %s (%s, %d)%s",
                doing, text ? text : "the driver failed", name ? name : "CUDA error", result, advice(result));
}

/* A driver that is there but broken must not pass for none. */
static accy_status explain_unloaded(const char *cause, accy_error *error) {
    if (strstr(cause, "libcuda.so.1: ") && strstr(cause, strerror(ENOENT)))
        return fail(error, ACCY_ERR_NO_DEVICE, "no NVIDIA driver: %s", cause);
    return fail(
        error, ACCY_ERR_DRIVER,
        "the NVIDIA driver is there but does not load: %s; mend it, or choose the oracle as the device",
        cause);
}

static accy_status load(accy_error *error) {
    /* Never libcuda.so, which may be the toolkit's stub; and never closed, as the driver has threads. */
    void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return explain_unloaded(dlerror(), error);
    const char *missing = bind_symbols(library, required, COUNT(required));
    if (missing)
        return fail(error, ACCY_ERR_VERSION,
                    "the NVIDIA driver lacks %s: accy needs one for CUDA 11.0 or later", missing);
    (void)bind_symbols(library, later, COUNT(later));

    cu_result result = loaded.driver.init(0);
    if (result == CU_STUB_LIBRARY)
        return fail(error, ACCY_ERR_NO_DEVICE, "no NVIDIA driver: libcuda.so.1 is the CUDA toolkit's stub");
    if (result == CU_NO_DEVICE)
        return fail(error, ACCY_ERR_NO_DEVICE, "the NVIDIA driver finds no GPU");
    TRY(driver_check(result, "starting the NVIDIA driver", error));
    TRY(driver_check(loaded.driver.get_version(&loaded.driver.version), "reading the driver's version",
                     error));
    loaded.process = getpid();
    return ACCY_OK;
}

accy_status driver_check_process(accy_error *error) {
    pid_t process = loaded.process;
    if (process && process != getpid())
        return fail(error, ACCY_ERR_DRIVER,
                    "CUDA cannot be used after a fork: start the child with exec, or before using CUDA");
    return ACCY_OK;
}

accy_status driver_get(const struct driver **driver, accy_error *error) {
    TRY(driver_check_process(error));
    pthread_mutex_lock(&loaded.lock);
    accy_status status = loaded.process ? ACCY_OK : load(error);
    pthread_mutex_unlock(&loaded.lock);
    *driver = &loaded.driver;
    return status;
}
