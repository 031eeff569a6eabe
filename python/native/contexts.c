/* The process's contexts, which Python and XLA's threads share, and their memory. */
#include "core.h"

#include <limits.h>
#include <pthread.h>
#include <unistd.h>

struct opened {
    struct opened *next;
    accy_device device;
    uint32_t ordinal;
    accy_context *context;
};

static struct opened *opened;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* The file that ACCY_TUNING names, or else the one that `accy tune` writes, if it is there. */
static const char *tuning_path(char path[static PATH_MAX]) {
    const char *named = getenv("ACCY_TUNING"), *cache = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    if (named && *named)
        return strcmp(named, "none") ? named : NULL;
    *path = 0;
    if (cache && *cache == '/')
        (void)snprintf(path, PATH_MAX, "%s/accy/tuning.txt", cache);
    else if (home && *home)
        (void)snprintf(path, PATH_MAX, "%s/.cache/accy/tuning.txt", home);
    return access(path, F_OK) ? NULL : path;
}

/* The array libraries keep their memory in the primary context. The race checks are for authors of kernels.
 */
static accy_status open_context(accy_device device, uint32_t ordinal, accy_error *error) {
    char path[PATH_MAX];
    const accy_context_options options = {
        sizeof options, device, ordinal, .oracle_unchecked = true, .tuning_path = tuning_path(path),
        .primary = true};
    struct opened *made = malloc(sizeof *made);
    *error = (accy_error){ACCY_ERR_MEMORY, "out of memory"};
    if (made && !accy_context_create(&options, &made->context, error)) {
        *made = (struct opened){opened, device, ordinal, made->context};
        opened = made;
        return ACCY_OK;
    }
    free(made);
    if (options.tuning_path && (error->status == ACCY_ERR_FILE || error->status == ACCY_ERR_VERSION))
        strncat(error->message, "; ACCY_TUNING=none leaves the tuning table out",
                sizeof error->message - strlen(error->message) - 1);
    return error->status;
}

accy_status context_for(accy_device device, uint32_t ordinal, accy_context **context, accy_error *error) {
    pthread_mutex_lock(&lock);
    const struct opened *found = opened;
    while (found && (found->device != device || found->ordinal != ordinal))
        found = found->next;
    accy_status status = found ? ACCY_OK : open_context(device, ordinal, error);
    if (!status)
        *context = (found ? found : opened)->context;
    pthread_mutex_unlock(&lock);
    return status;
}

static accy_status resolve_auto(accy_device_info *info, accy_error *error) {
    accy_context *probe = NULL;
    accy_status status = accy_context_create(NULL, &probe, error);
    status = status ? status : accy_context_info(probe, info, error);
    accy_context_destroy(probe);
    return status;
}

static PyObject *context(PyObject *module, PyObject *args) {
    (void)module;
    accy_device_info info = {.size = sizeof info};
    accy_context *found = NULL;
    if (!PyArg_ParseTuple(args, "II", &info.device, &info.ordinal))
        return NULL;
    if (info.device == ACCY_DEVICE_AUTO)
        CALL(resolve_auto(&info, &error));
    CALL(context_for(info.device, info.ordinal, &found, &error));
    CALL(accy_context_info(found, &info, &error));
    return Py_BuildValue("Ns", PyLong_FromVoidPtr(found), info.name);
}

static accy_status trim_all(accy_error *error) {
    accy_status status = ACCY_OK;
    pthread_mutex_lock(&lock);
    for (const struct opened *each = opened; each && !status; each = each->next)
        status = accy_context_trim(each->context, error);
    pthread_mutex_unlock(&lock);
    return status;
}

static PyObject *trim(PyObject *module, PyObject *args) {
    (void)module, (void)args;
    CALL(trim_all(&error));
    Py_RETURN_NONE;
}

static PyObject *synchronize(PyObject *module, PyObject *args) {
    (void)module;
    accy_context *on;
    void *stream;
    if (!PyArg_ParseTuple(args, "O&O&", to_pointer, &on, to_pointer, &stream))
        return NULL;
    CALL(accy_synchronize(on, stream, &error));
    Py_RETURN_NONE;
}

static PyObject *allocate(PyObject *module, PyObject *args) {
    (void)module;
    accy_context *on;
    unsigned long long bytes;
    void *memory = NULL;
    if (!PyArg_ParseTuple(args, "O&K", to_pointer, &on, &bytes))
        return NULL;
    CALL(accy_alloc(on, bytes, &memory, &error));
    return PyLong_FromVoidPtr(memory);
}

static PyObject *release(PyObject *module, PyObject *args) {
    (void)module;
    accy_context *on;
    void *memory;
    if (!PyArg_ParseTuple(args, "O&O&", to_pointer, &on, to_pointer, &memory))
        return NULL;
    CALL((accy_free(on, memory), ACCY_OK));
    Py_RETURN_NONE;
}

static PyObject *transfer(PyObject *module, PyObject *args) {
    (void)module;
    accy_context *on;
    int up;
    unsigned long long bytes;
    void *dst, *src, *stream;
    if (!PyArg_ParseTuple(args, "O&pO&O&KO&", to_pointer, &on, &up, to_pointer, &dst, to_pointer, &src,
                          &bytes, to_pointer, &stream))
        return NULL;
    CALL((up ? accy_upload : accy_download)(on, dst, src, bytes, stream, &error));
    Py_RETURN_NONE;
}

PyMethodDef context_methods[] = {
    {"context", context, METH_VARARGS},
    {"trim", trim, METH_NOARGS},
    {"synchronize", synchronize, METH_VARARGS},
    {"allocate", allocate, METH_VARARGS},
    {"release", release, METH_VARARGS},
    {"transfer", transfer, METH_VARARGS},
    {NULL},
};
