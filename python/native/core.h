/* The native half of the Python package. Addresses, streams and handles cross into Python as integers.
 * Contexts, plans and kernels are few and last as long as the process, since by the time Python could destroy
 * them the driver may have shut down. */
#ifndef ACCY_PYTHON_CORE_H
#define ACCY_PYTHON_CORE_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <accy/pipeline.h>
#include <dlpack.h>
#include <stdbool.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

/* For "O&": an integer as a pointer. */
int to_pointer(PyObject *number, void *pointer);
/* Reads a tuple of exactly `count` integers, modulo 2^64. */
bool read_integers(PyObject *tuple, void *words, Py_ssize_t count);
PyObject *tuple_of(const int64_t *values, int32_t count);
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

/* The process's one context for a device. It needs no GIL. */
accy_status context_for(accy_device device, uint32_t ordinal, accy_context **context, accy_error *error);

/* What a step of a program does: see _ir.py. */
enum step_kind {
    STEP_ARGUMENT,
    STEP_CONSTANT,
    STEP_OPERATE,
    STEP_CAST,
    STEP_BITCAST,
    STEP_PARAMETER,
    STEP_SHARED,
    STEP_LOAD,
    STEP_STORE,
    STEP_GUARD,
    STEP_FOLD,
    STEP_END,
    STEP_BARRIER
};

/* The function that a program, as bytes, describes. It is valid while those live. */
accy_function function_of(PyObject *program);

/* The tensor in a capsule, which is left unconsumed: it keeps the memory alive. NULL after an exception. */
const DLTensor *dlpack_open(PyObject *capsule, bool *read_only);

/* Whether this thread is inside accy.prepare. */
extern _Thread_local bool preparing;

/* Each file's functions for Python. */
extern PyMethodDef context_methods[], direct_methods[], dlpack_methods[], plan_methods[], program_methods[],
    xla_methods[];

#endif
