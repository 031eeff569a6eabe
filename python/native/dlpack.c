/* DLPack capsules, in and out. The structs have the layout of DLPack 1 and of its unversioned forerunner. */
#include "core.h"

struct tensor {
    char *data;
    int32_t device_type, device_id;
    int32_t axes;
    uint8_t code, bits;
    uint16_t lanes;
    int64_t *shape, *strides; /* in elements; no strides means row-major */
    uint64_t byte_offset;
};

struct unversioned {
    struct tensor tensor;
    void *manager;
    void (*delete)(struct unversioned *);
};

struct versioned {
    uint32_t major, minor;
    void *manager;
    void (*delete)(struct versioned *);
    uint64_t flags;
    struct tensor tensor;
};

enum { MAJOR_VERSION = 1, FLAG_READ_ONLY = 1 };
static const char unversioned_name[] = "dltensor", versioned_name[] = "dltensor_versioned";

static PyObject *tuple_of(const int64_t *values, int32_t count) {
    PyObject *tuple = PyTuple_New(count);
    for (int32_t i = 0; tuple && i < count; i++) {
        PyObject *value = PyLong_FromLongLong(values[i]);
        if (!value || PyTuple_SetItem(tuple, i, value))
            Py_CLEAR(tuple);
    }
    return tuple;
}

static PyObject *describe(const struct tensor *t, bool read_only) {
    return Py_BuildValue("K(iii)NNN", (unsigned long long)(uintptr_t)t->data + t->byte_offset, t->code,
                         t->bits, t->lanes, tuple_of(t->shape, t->axes),
                         t->strides ? tuple_of(t->strides, t->axes) : Py_NewRef(Py_None),
                         PyBool_FromLong(read_only));
}

/* The capsule is left unconsumed: it keeps the memory alive, and its own destructor gives it back. */
PyObject *dlpack_read(PyObject *module, PyObject *capsule) {
    (void)module;
    if (!PyCapsule_IsValid(capsule, versioned_name)) {
        const struct unversioned *managed = PyCapsule_GetPointer(capsule, unversioned_name);
        return managed ? describe(&managed->tensor, false) : NULL;
    }
    const struct versioned *managed = PyCapsule_GetPointer(capsule, versioned_name);
    if (managed->major != MAJOR_VERSION)
        return PyErr_Format(PyExc_BufferError, "the array has DLPack version %u, and accy reads version %d",
                            managed->major, MAJOR_VERSION);
    return describe(&managed->tensor, managed->flags & FLAG_READ_ONLY);
}

struct export {
    struct unversioned unversioned;
    struct versioned versioned;
    PyObject *owner;
    int64_t shape_then_strides[];
};

/* A consumer may call this from any thread, and after Python has gone. */
static void delete_export(struct export *export) {
    if (Py_IsInitialized()) {
        PyGILState_STATE state = PyGILState_Ensure();
        Py_DECREF(export->owner);
        PyGILState_Release(state);
    }
    free(export);
}

static void delete_unversioned(struct unversioned *managed) {
    delete_export(managed->manager);
}

static void delete_versioned(struct versioned *managed) {
    delete_export(managed->manager);
}

/* A consumer renames the capsule, and then owns the export. */
static void destroy_capsule(PyObject *capsule) {
    if (PyCapsule_IsValid(capsule, versioned_name))
        delete_versioned(PyCapsule_GetPointer(capsule, versioned_name));
    else if (PyCapsule_IsValid(capsule, unversioned_name))
        delete_unversioned(PyCapsule_GetPointer(capsule, unversioned_name));
}

PyObject *dlpack_export(PyObject *module, PyObject *args) {
    (void)module;
    struct tensor t = {.lanes = 1};
    PyObject *owner, *shape, *strides;
    int versioned;
    if (!PyArg_ParseTuple(args, "OO&(ii)(bb)O!O!p", &owner, to_pointer, &t.data, &t.device_type, &t.device_id,
                          &t.code, &t.bits, &PyTuple_Type, &shape, &PyTuple_Type, &strides, &versioned))
        return NULL;
    t.axes = (int32_t)PyTuple_Size(shape);
    struct export *export = malloc(sizeof *export + 2 * sizeof(int64_t) * t.axes);
    if (!export)
        return PyErr_NoMemory();
    t.shape = export->shape_then_strides;
    t.strides = t.shape + t.axes;
    export->unversioned = (struct unversioned){t, export, delete_unversioned};
    export->versioned = (struct versioned){MAJOR_VERSION, 0, export, delete_versioned, .tensor = t};
    export->owner = Py_NewRef(owner);

    PyObject *capsule = NULL;
    if (read_integers(shape, t.shape, t.axes) && read_integers(strides, t.strides, t.axes))
        capsule = versioned ? PyCapsule_New(&export->versioned, versioned_name, destroy_capsule)
                            : PyCapsule_New(&export->unversioned, unversioned_name, destroy_capsule);
    if (!capsule)
        delete_export(export);
    return capsule;
}
