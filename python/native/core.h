/* The native half of the Python package. Addresses and streams cross into Python as integers. */
#ifndef ACCY_PYTHON_CORE_H
#define ACCY_PYTHON_CORE_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <accy/accy.h>
#include <stdbool.h>

/* For "O&": an integer as a pointer. */
int to_pointer(PyObject *number, void *pointer);
/* Reads a tuple of exactly `count` integers. */
bool read_integers(PyObject *tuple, int64_t *values, Py_ssize_t count);
/* Raises the exception that fits the error, and gives NULL. */
PyObject *raise_error(const accy_error *error);

/* Makes a call, which passes `&error`, without the GIL, and returns from the caller if it fails. */
#define CALL(call) \
    do { \
        accy_error error; \
        PyThreadState *thread = PyEval_SaveThread(); \
        accy_status status = (call); \
        PyEval_RestoreThread(thread); \
        if (status) \
            return raise_error(&error); \
    } while (0)

PyObject *dlpack_read(PyObject *module, PyObject *capsule);
PyObject *dlpack_export(PyObject *module, PyObject *args);

/* The copy kernel takes this many axes. */
enum { COPY_AXES = 6 };
PyObject *copy_create(PyObject *module, PyObject *args);
PyObject *copy_run(PyObject *module, PyObject *args);

#endif
