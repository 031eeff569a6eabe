/* Contexts, memory and plans. Contexts and plans are few and last as long as the process, since by the time
 * Python could destroy them the driver may have shut down. */
#include "core.h"

static PyObject *error_class;

int to_pointer(PyObject *number, void *pointer) {
    *(void **)pointer = PyLong_AsVoidPtr(number);
    return !PyErr_Occurred();
}

bool read_integers(PyObject *tuple, int64_t *values, Py_ssize_t count) {
    if (PyTuple_Size(tuple) != count) {
        PyErr_Format(PyExc_ValueError, "expected a tuple of %zd integers", count);
        return false;
    }
    for (Py_ssize_t i = 0; i < count && !PyErr_Occurred(); i++)
        values[i] = PyLong_AsLongLong(PyTuple_GetItem(tuple, i));
    return !PyErr_Occurred();
}

PyObject *raise_error(const accy_error *error) {
    PyObject *class = error->status == ACCY_ERR_MEMORY     ? PyExc_MemoryError
                      : error->status == ACCY_ERR_ARGUMENT ? PyExc_ValueError
                                                           : error_class;
    return PyErr_Format(class, "%s", error->message);
}

static PyObject *context_create(PyObject *module, PyObject *args) {
    (void)module;
    /* The race checks are for the authors of kernels. */
    accy_context_options options = {.size = sizeof options, .oracle_unchecked = true};
    accy_device_info info = {.size = sizeof info};
    accy_context *context = NULL;
    if (!PyArg_ParseTuple(args, "II", &options.device, &options.ordinal))
        return NULL;
    CALL(accy_context_create(&options, &context, &error));
    CALL(accy_context_info(context, &info, &error));
    return Py_BuildValue("Ns", PyLong_FromVoidPtr(context), info.name);
}

static PyObject *trim(PyObject *module, PyObject *args) {
    (void)module;
    accy_context *context;
    if (!PyArg_ParseTuple(args, "O&", to_pointer, &context))
        return NULL;
    CALL(accy_context_trim(context, &error));
    Py_RETURN_NONE;
}

static PyObject *synchronize(PyObject *module, PyObject *args) {
    (void)module;
    accy_context *context;
    void *stream;
    if (!PyArg_ParseTuple(args, "O&O&", to_pointer, &context, to_pointer, &stream))
        return NULL;
    CALL(accy_synchronize(context, stream, &error));
    Py_RETURN_NONE;
}

static PyObject *allocate(PyObject *module, PyObject *args) {
    (void)module;
    accy_context *context;
    unsigned long long bytes;
    void *memory = NULL;
    if (!PyArg_ParseTuple(args, "O&K", to_pointer, &context, &bytes))
        return NULL;
    CALL(accy_alloc(context, bytes, &memory, &error));
    return PyLong_FromVoidPtr(memory);
}

static PyObject *release(PyObject *module, PyObject *args) {
    (void)module;
    accy_context *context;
    void *memory;
    if (!PyArg_ParseTuple(args, "O&O&", to_pointer, &context, to_pointer, &memory))
        return NULL;
    CALL((accy_free(context, memory), ACCY_OK));
    Py_RETURN_NONE;
}

static PyObject *download_count(PyObject *module, PyObject *args) {
    (void)module;
    accy_context *context;
    void *memory, *stream;
    uint64_t count = 0;
    if (!PyArg_ParseTuple(args, "O&O&O&", to_pointer, &context, to_pointer, &memory, to_pointer, &stream))
        return NULL;
    CALL(accy_download(context, &count, memory, sizeof count, stream, &error));
    return PyLong_FromUnsignedLongLong(count);
}

static PyObject *plan_create(PyObject *module, PyObject *args) {
    (void)module;
    accy_context *context;
    accy_plan *plan = NULL;
    accy_key key = {.size = sizeof key};
    accy_problem problem = {.size = sizeof problem, .keys = &key};
    if (!PyArg_ParseTuple(args, "O&IIIIIIII", to_pointer, &context, &problem.operation, &key.type,
                          &key.descending, &key.float_order, &problem.flags, &problem.layout,
                          &problem.index_type, &problem.result_type))
        return NULL;
    CALL(accy_plan_create(context, &problem, &plan, &error));
    return PyLong_FromVoidPtr(plan);
}

static PyObject *plan_workspace(PyObject *module, PyObject *args) {
    (void)module;
    accy_plan *plan;
    accy_args shape = {.size = sizeof shape};
    uint64_t bytes = 0;
    if (!PyArg_ParseTuple(args, "O&KKK", to_pointer, &plan, &shape.n, &shape.rows, &shape.k))
        return NULL;
    CALL(accy_plan_workspace(plan, &shape, &bytes, &error));
    return PyLong_FromUnsignedLongLong(bytes);
}

static PyObject *plan_run(PyObject *module, PyObject *args, PyObject *keywords) {
    (void)module;
    static char *names[] = {"plan",        "on_host",   "stream",          "n",       "keys",    "rows",
                            "stride",      "k",         "keys_out",        "indices", "needles", "count_out",
                            "run_lengths", "workspace", "workspace_bytes", NULL};
    accy_plan *plan;
    int on_host;
    accy_column column = {.size = sizeof column};
    accy_args run = {.size = sizeof run, .keys = &column};
    if (!PyArg_ParseTupleAndKeywords(
            args, keywords, "O&pO&KO&|KKKO&O&O&O&O&O&K", names, to_pointer, &plan, &on_host, to_pointer,
            &run.stream, &run.n, to_pointer, &column.in, &run.rows, &run.stride, &run.k, to_pointer,
            &column.out, to_pointer, &run.indices, to_pointer, &run.needles, to_pointer, &run.count_out,
            to_pointer, &run.run_lengths, to_pointer, &run.workspace, &run.workspace_bytes))
        return NULL;
    CALL(on_host ? accy_plan_run_host(plan, &run, &error) : accy_plan_run(plan, &run, &error));
    Py_RETURN_NONE;
}

static PyMethodDef methods[] = {
    {"context_create", context_create, METH_VARARGS},
    {"trim", trim, METH_VARARGS},
    {"synchronize", synchronize, METH_VARARGS},
    {"allocate", allocate, METH_VARARGS},
    {"release", release, METH_VARARGS},
    {"download_count", download_count, METH_VARARGS},
    {"plan_create", plan_create, METH_VARARGS},
    {"plan_workspace", plan_workspace, METH_VARARGS},
    {"plan_run", (PyCFunction)(void (*)(void))plan_run, METH_VARARGS | METH_KEYWORDS},
    {"copy_create", copy_create, METH_VARARGS},
    {"copy_run", copy_run, METH_VARARGS},
    {"dlpack_read", dlpack_read, METH_O},
    {"dlpack_export", dlpack_export, METH_VARARGS},
    {NULL},
};

#define CONSTANT(name) \
    { #name, ACCY_##name }
static const struct {
    const char *name;
    long value;
} constants[] = {
    CONSTANT(U8),
    CONSTANT(I8),
    CONSTANT(U16),
    CONSTANT(I16),
    CONSTANT(U32),
    CONSTANT(I32),
    CONSTANT(U64),
    CONSTANT(I64),
    CONSTANT(F16),
    CONSTANT(BF16),
    CONSTANT(F32),
    CONSTANT(F64),
    CONSTANT(DEVICE_AUTO),
    CONSTANT(DEVICE_CUDA),
    CONSTANT(DEVICE_ORACLE),
    CONSTANT(SORT),
    CONSTANT(TOP_K),
    CONSTANT(SCAN),
    CONSTANT(UNIQUE),
    CONSTANT(SEARCH),
    CONSTANT(NAN_GREATEST),
    CONSTANT(NAN_LAST),
    CONSTANT(FLAT),
    CONSTANT(ROWS),
    CONSTANT(IN_PLACE),
    CONSTANT(NO_KEYS_OUT),
    CONSTANT(UNSORTED),
    CONSTANT(RUN_LENGTHS),
    {"COPY_AXES", COPY_AXES},
};

PyMODINIT_FUNC PyInit__core(void) {
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "accy._core", .m_size = -1, .m_methods = methods};
    error_class = PyErr_NewExceptionWithDoc("accy.Error", "No device, a driver's failure or a limit of accy.",
                                            PyExc_RuntimeError, NULL);
    PyObject *module = error_class ? PyModule_Create(&definition) : NULL;
    bool failed = !module || PyModule_AddObjectRef(module, "Error", error_class) ||
                  PyModule_AddStringConstant(module, "VERSION", accy_version());
    for (size_t i = 0; !failed && i < sizeof constants / sizeof *constants; i++)
        failed = PyModule_AddIntConstant(module, constants[i].name, constants[i].value);
    if (failed)
        Py_CLEAR(module);
    return module;
}
