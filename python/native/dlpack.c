/* DLPack capsules, in and out, in version 1 and in its unversioned forerunner. */
#include "core.h"

static const char unversioned_name[] = "dltensor", versioned_name[] = "dltensor_versioned";

const DLTensor *dlpack_open(PyObject *capsule, bool *read_only) {
    *read_only = false;
    if (!PyCapsule_IsValid(capsule, versioned_name)) {
        const DLManagedTensor *managed = PyCapsule_GetPointer(capsule, unversioned_name);
        return managed ? &managed->dl_tensor : NULL;
    }
    const DLManagedTensorVersioned *managed = PyCapsule_GetPointer(capsule, versioned_name);
    if (managed->version.major != DLPACK_MAJOR_VERSION) {
        PyErr_Format(PyExc_BufferError, "the array has DLPack version %u, and accy reads version %d",
                     managed->version.major, DLPACK_MAJOR_VERSION);
        return NULL;
    }
    *read_only = managed->flags & DLPACK_FLAG_BITMASK_READ_ONLY;
    return &managed->dl_tensor;
}

static PyObject *dlpack_read(PyObject *module, PyObject *capsule) {
    (void)module;
    bool read_only;
    const DLTensor *t = dlpack_open(capsule, &read_only);
    if (!t)
        return NULL;
    return Py_BuildValue("K(iii)NNN", (unsigned long long)(uintptr_t)t->data + t->byte_offset, t->dtype.code,
                         t->dtype.bits, t->dtype.lanes, tuple_of(t->shape, t->ndim),
                         t->strides ? tuple_of(t->strides, t->ndim) : Py_NewRef(Py_None),
                         PyBool_FromLong(read_only));
}

struct export {
    DLManagedTensor unversioned;
    DLManagedTensorVersioned versioned;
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

static void delete_unversioned(DLManagedTensor *managed) {
    delete_export(managed->manager_ctx);
}

static void delete_versioned(DLManagedTensorVersioned *managed) {
    delete_export(managed->manager_ctx);
}

/* A consumer renames the capsule, and then owns the export. */
static void destroy_capsule(PyObject *capsule) {
    if (PyCapsule_IsValid(capsule, versioned_name))
        delete_versioned(PyCapsule_GetPointer(capsule, versioned_name));
    else if (PyCapsule_IsValid(capsule, unversioned_name))
        delete_unversioned(PyCapsule_GetPointer(capsule, unversioned_name));
}

static PyObject *dlpack_export(PyObject *module, PyObject *args) {
    (void)module;
    DLTensor t = {.dtype.lanes = 1};
    PyObject *owner, *shape, *strides;
    int versioned;
    if (!PyArg_ParseTuple(args, "OO&(ii)(bb)O!O!p", &owner, to_pointer, &t.data, &t.device.device_type,
                          &t.device.device_id, &t.dtype.code, &t.dtype.bits, &PyTuple_Type, &shape,
                          &PyTuple_Type, &strides, &versioned))
        return NULL;
    t.ndim = (int32_t)PyTuple_Size(shape);
    struct export *export = malloc(sizeof *export + 2 * sizeof(int64_t) * t.ndim);
    if (!export)
        return PyErr_NoMemory();
    t.shape = export->shape_then_strides;
    t.strides = t.shape + t.ndim;
    export->unversioned = (DLManagedTensor){t, export, delete_unversioned};
    export->versioned = (DLManagedTensorVersioned){
        {DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION}, export, delete_versioned, .dl_tensor = t};
    export->owner = Py_NewRef(owner);

    PyObject *capsule = NULL;
    if (read_integers(shape, t.shape, t.ndim) && read_integers(strides, t.strides, t.ndim))
        capsule = versioned ? PyCapsule_New(&export->versioned, versioned_name, destroy_capsule)
                            : PyCapsule_New(&export->unversioned, unversioned_name, destroy_capsule);
    if (!capsule)
        delete_export(export);
    return capsule;
}

PyMethodDef dlpack_methods[] = {
    {"dlpack_read", dlpack_read, METH_O},
    {"dlpack_export", dlpack_export, METH_VARARGS},
    {NULL},
};
