/* The commonest call, from the array to the launch: one plan along the last axis of an array that it can read
 * where it is. Anything else gives None and is left to Python, which also words the refusals. */
#include "core.h"

enum { VALUES, INDICES, SCRATCH, ARRAYS, MOST_AXES = 16 };

/* What _direct.py has chosen for a function's options, a library, a device and a type. */
struct way {
    accy_plan *plans[2]; /* flat, and rows */
    int on_host, selects;
    PyObject *callables;      /* owns those below */
    PyObject *empty[ARRAYS];  /* from the input and then each length to a new array, or None */
    PyObject *address;        /* of such an array */
    PyObject *current_stream; /* or None */
    struct {
        uint64_t n, rows, k, bytes;
    } sized; /* the latest workspace, under the GIL */
};

static void destroy_way(PyObject *capsule) {
    struct way *way = PyCapsule_GetPointer(capsule, NULL);
    Py_DECREF(way->callables);
    free(way);
}

static PyObject *way_create(PyObject *module, PyObject *args) {
    (void)module;
    struct way way = {.callables = args};
    if (!PyArg_ParseTuple(args, "O&O&ppOOOOO", to_pointer, &way.plans[0], to_pointer, &way.plans[1],
                          &way.on_host, &way.selects, &way.empty[VALUES], &way.empty[INDICES],
                          &way.empty[SCRATCH], &way.address, &way.current_stream))
        return NULL;
    struct way *kept = malloc(sizeof *kept);
    if (!kept)
        return PyErr_NoMemory();
    *kept = way;
    PyObject *capsule = PyCapsule_New(kept, NULL, destroy_way);
    if (!capsule) {
        free(kept);
        return NULL;
    }
    Py_INCREF(args);
    return capsule;
}

/* Whether the last axis is contiguous, and the rows are evenly spaced. */
static bool read_rows(const DLTensor *t, accy_args *args) {
    int32_t last = t->ndim - 1;
    args->stride = args->n = t->shape[last];
    args->rows = 1;
    if (t->strides && args->n > 1 && t->strides[last] != 1)
        return false;
    for (int32_t axis = last - 1; axis >= 0; args->rows *= t->shape[axis--]) {
        if (!t->strides || t->shape[axis] <= 1 || !args->n)
            continue;
        if (args->rows == 1)
            args->stride = t->strides[axis];
        else if ((uint64_t)t->strides[axis] != args->stride * args->rows)
            return false;
    }
    /* CuPy gives a negative stride as a huge positive one. */
    return args->stride >= args->n && !(args->stride >> 48);
}

/* Takes over `number`. */
static bool take_pointer(PyObject *number, void *pointer) {
    bool read = number && to_pointer(number, pointer);
    Py_XDECREF(number);
    return read;
}

static bool allocate(const struct way *way, int which, PyObject *shape, PyObject **arrays, void *address) {
    if (way->empty[which] == Py_None)
        return true;
    arrays[which] = shape ? PyObject_CallObject(way->empty[which], shape) : NULL;
    return arrays[which] &&
           (!address ||
            take_pointer(PyObject_CallFunctionObjArgs(way->address, arrays[which], NULL), address));
}

/* A library that caches memory may hold all of the GPU's, and leave none for accy's pool. */
static bool allocate_scratch(struct way *way, PyObject *x, accy_plan *plan, accy_args *args,
                             PyObject **arrays) {
    accy_error error;
    if (way->sized.n != args->n || way->sized.rows != args->rows || way->sized.k != args->k) {
        if (accy_plan_workspace(plan, args, &way->sized.bytes, &error))
            return raise_error(&error);
        way->sized.n = args->n, way->sized.rows = args->rows, way->sized.k = args->k;
    }
    if (!(args->workspace_bytes = way->sized.bytes))
        return true;
    PyObject *shape = Py_BuildValue("(OK)", x, (unsigned long long)args->workspace_bytes);
    bool made = allocate(way, SCRATCH, shape, arrays, &args->workspace);
    Py_XDECREF(shape);
    return made;
}

static PyObject *launch(struct way *way, PyObject *x, const DLTensor *t, accy_args args, PyObject **arrays) {
    accy_column column = {sizeof column, .in = (const char *)t->data + t->byte_offset};
    accy_plan *plan = way->plans[args.rows > 1];
    int64_t lengths[1 + MOST_AXES] = {0}; /* x takes the first place */
    memcpy(lengths + 1, t->shape, t->ndim * sizeof *lengths);
    lengths[t->ndim] = (int64_t)(way->selects ? args.k : args.n);
    bool works = args.rows && lengths[t->ndim];
    PyObject *shape = tuple_of(lengths, 1 + t->ndim);
    if (shape)
        PyTuple_SetItem(shape, 0, Py_NewRef(x));
    bool made = allocate(way, VALUES, shape, arrays, works ? &column.out : NULL) &&
                allocate(way, INDICES, shape, arrays, works ? &args.indices : NULL);
    Py_XDECREF(shape);
    if (!made)
        return NULL;
    args.keys = &column;
    if (works && way->on_host) {
        CALL(accy_plan_run_host(plan, &args, &error));
    } else if (works) {
        if (!allocate_scratch(way, x, plan, &args, arrays) ||
            !take_pointer(PyObject_CallNoArgs(way->current_stream), &args.stream))
            return NULL;
        CALL(accy_plan_run(plan, &args, &error));
    }
    if (arrays[VALUES] && arrays[INDICES])
        return PyTuple_Pack(2, arrays[VALUES], arrays[INDICES]);
    return Py_NewRef(arrays[arrays[VALUES] ? VALUES : INDICES]);
}

/* In a dictionary that finds what it is missing. The first way is the quicker. */
static PyObject *look_up(PyObject *dictionary, PyObject *key) {
    PyObject *found = PyDict_GetItem(dictionary, key);
    return found ? Py_NewRef(found) : PyObject_GetItem(dictionary, key);
}

static PyObject *find_way(PyObject *ways, const DLTensor *t) {
    PyObject *key =
        PyLong_FromUnsignedLongLong((uint64_t)t->device.device_id << 24 | t->device.device_type << 16 |
                                    t->dtype.bits << 8 | t->dtype.code);
    PyObject *way = key ? look_up(ways, key) : NULL;
    Py_XDECREF(key);
    return way;
}

static bool is_last(PyObject *axis, int32_t axes) {
    int overflow = 0;
    long number = PyLong_CheckExact(axis) ? PyLong_AsLongAndOverflow(axis, &overflow) : axes;
    return axis == Py_None ? axes == 1 : !overflow && (number == -1 || number == axes - 1);
}

static PyObject *run(PyObject *ways, PyObject *x, const DLTensor *t, PyObject *axis, PyObject *k) {
    accy_args args = {.size = sizeof args};
    int overflow = 0;
    args.k = PyLong_CheckExact(k) ? PyLong_AsLongLongAndOverflow(k, &overflow) : -1;
    uint32_t size = t->dtype.bits / 8;
    if (t->ndim < 1 || t->ndim > MOST_AXES || !is_last(axis, t->ndim) || !read_rows(t, &args) ||
        args.k > args.n || t->dtype.lanes != 1 || !size || ((uintptr_t)t->data + t->byte_offset) % size)
        Py_RETURN_NONE;
    PyObject *way = find_way(ways, t), *arrays[ARRAYS] = {0};
    if (!way || way == Py_None)
        return way;
    PyObject *result = launch(PyCapsule_GetPointer(way, NULL), x, t, args, arrays);
    for (int i = 0; i < ARRAYS; i++)
        Py_XDECREF(arrays[i]);
    Py_DECREF(way);
    return result;
}

/* direct(routes, x, axis, k), where routes[type(x)] is None, or a function to export x and the ways. */
static PyObject *direct(PyObject *module, PyObject *const *args, Py_ssize_t count) {
    (void)module;
    if (count != 4 || preparing)
        Py_RETURN_NONE;
    PyObject *route = look_up(args[0], (PyObject *)Py_TYPE(args[1])), *result = NULL;
    if (!route || route == Py_None)
        return route;
    bool read_only;
    PyObject *capsule = PyObject_CallFunctionObjArgs(PyTuple_GetItem(route, 0), args[1], NULL);
    const DLTensor *tensor = capsule ? dlpack_open(capsule, &read_only) : NULL;
    if (tensor) {
        result = run(PyTuple_GetItem(route, 1), args[1], tensor, args[2], args[3]);
    } else if (PyErr_ExceptionMatches(PyExc_Exception)) {
        PyErr_Clear();
        result = Py_NewRef(Py_None);
    }
    Py_XDECREF(capsule);
    Py_DECREF(route);
    return result;
}

PyMethodDef direct_methods[] = {
    {"way_create", way_create, METH_VARARGS},
    {"direct", (PyCFunction)(void (*)(void))direct, METH_FASTCALL},
    {NULL},
};
