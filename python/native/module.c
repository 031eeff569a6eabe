/* The module, its constants, and the conversions that its files share. */
#include "core.h"

static PyObject *error_class;

int to_pointer(PyObject *number, void *pointer) {
    *(void **)pointer = PyLong_AsVoidPtr(number);
    return !PyErr_Occurred();
}

bool read_integers(PyObject *tuple, void *words, Py_ssize_t count) {
    if (PyTuple_Size(tuple) != count) {
        PyErr_Format(PyExc_ValueError, "expected a tuple of %zd integers", count);
        return false;
    }
    for (Py_ssize_t i = 0; i < count && !PyErr_Occurred(); i++) {
        uint64_t word = PyLong_AsUnsignedLongLongMask(PyTuple_GetItem(tuple, i));
        memcpy((char *)words + i * sizeof word, &word, sizeof word);
    }
    return !PyErr_Occurred();
}

PyObject *tuple_of(const int64_t *values, int32_t count) {
    PyObject *tuple = PyTuple_New(count);
    for (int32_t i = 0; tuple && i < count; i++) {
        PyObject *value = PyLong_FromLongLong(values[i]);
        if (!value || PyTuple_SetItem(tuple, i, value))
            Py_CLEAR(tuple);
    }
    return tuple;
}

PyObject *raise_error(const accy_error *error) {
    PyObject *class = error->status == ACCY_ERR_MEMORY     ? PyExc_MemoryError
                      : error->status == ACCY_ERR_ARGUMENT ? PyExc_ValueError
                                                           : error_class;
    return PyErr_Format(class, "%s", error->message);
}

/* clang-format off */
#define LIBRARY(name) {#name, ACCY_##name}
#define DLPACK(name) {"DL_" #name, kDL##name}
#define OWN(name) {#name, name}
static const struct {
    const char *name;
    long value;
} constants[] = {
    LIBRARY(U8), LIBRARY(I8), LIBRARY(U16), LIBRARY(I16), LIBRARY(U32), LIBRARY(I32), LIBRARY(U64),
    LIBRARY(I64), LIBRARY(F16), LIBRARY(BF16), LIBRARY(F32), LIBRARY(F64), LIBRARY(F8E4M3), LIBRARY(F8E5M2),
    LIBRARY(PRED), LIBRARY(I128), LIBRARY(U128), LIBRARY(LARGE_STRING),
    LIBRARY(DEVICE_AUTO), LIBRARY(DEVICE_CUDA), LIBRARY(DEVICE_ORACLE),
    LIBRARY(SORT), LIBRARY(TOP_K), LIBRARY(SCAN), LIBRARY(REDUCE), LIBRARY(UNIQUE), LIBRARY(SEARCH),
    LIBRARY(MERGE), LIBRARY(GATHER), LIBRARY(NTH),
    LIBRARY(NAN_GREATEST), LIBRARY(NAN_LAST), LIBRARY(TOTAL_ORDER), LIBRARY(NULLS_FIRST), LIBRARY(NULLS_LAST),
    LIBRARY(FLAT), LIBRARY(ROWS), LIBRARY(SEGMENTS), LIBRARY(SUM), LIBRARY(MIN), LIBRARY(MAX),
    LIBRARY(IN_PLACE), LIBRARY(NO_KEYS_OUT), LIBRARY(UNSORTED), LIBRARY(RUN_LENGTHS), LIBRARY(RIGHT),
    LIBRARY(RUN_OFFSETS), LIBRARY(MAX_KEYS), LIBRARY(SCALAR), LIBRARY(READ), LIBRARY(WRITE),
    LIBRARY(OP_ADD), LIBRARY(OP_SUB), LIBRARY(OP_MUL), LIBRARY(OP_DIV), LIBRARY(OP_REM), LIBRARY(OP_NEG),
    LIBRARY(OP_ABS), LIBRARY(OP_AND), LIBRARY(OP_OR), LIBRARY(OP_XOR), LIBRARY(OP_NOT), LIBRARY(OP_SHL),
    LIBRARY(OP_SHR), LIBRARY(OP_EQ), LIBRARY(OP_NE), LIBRARY(OP_LT), LIBRARY(OP_LE), LIBRARY(OP_SELECT),
    LIBRARY(OP_THREAD), LIBRARY(OP_BLOCK),
    DLPACK(Int), DLPACK(UInt), DLPACK(Float), DLPACK(Bfloat), DLPACK(Complex), DLPACK(Bool),
    DLPACK(Float8_e4m3fn), DLPACK(Float8_e5m2),
    DLPACK(CPU), DLPACK(CUDA), DLPACK(CUDAHost), DLPACK(CUDAManaged),
    OWN(STEP_ARGUMENT), OWN(STEP_CONSTANT), OWN(STEP_OPERATE), OWN(STEP_CAST), OWN(STEP_BITCAST),
    OWN(STEP_PARAMETER), OWN(STEP_SHARED), OWN(STEP_LOAD), OWN(STEP_STORE), OWN(STEP_GUARD), OWN(STEP_FOLD),
    OWN(STEP_END), OWN(STEP_BARRIER),
};
/* clang-format on */

PyMODINIT_FUNC PyInit__core(void) {
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "accy._core", .m_size = -1};
    PyMethodDef *const methods[] = {context_methods, direct_methods,  dlpack_methods,
                                    plan_methods,    program_methods, xla_methods};
    error_class = PyErr_NewExceptionWithDoc("accy.Error", "No device, a driver's failure or a limit of accy.",
                                            PyExc_RuntimeError, NULL);
    PyObject *module = error_class ? PyModule_Create(&definition) : NULL;
    bool failed = !module || PyModule_AddObjectRef(module, "Error", error_class) ||
                  PyModule_AddStringConstant(module, "VERSION", accy_version());
    for (size_t i = 0; !failed && i < COUNT(methods); i++)
        failed = PyModule_AddFunctions(module, methods[i]);
    for (size_t i = 0; !failed && i < COUNT(constants); i++)
        failed = PyModule_AddIntConstant(module, constants[i].name, constants[i].value);
    if (failed)
        Py_CLEAR(module);
    return module;
}
