/* Plans. Python gives each of accy.h's structs as a dictionary of its fields. */
#include "core.h"

_Thread_local bool preparing;

struct field {
    const char *name;
    size_t offset, size;
};

/* clang-format off */
#define FIELD(type, name) {#name, offsetof(type, name), sizeof(__typeof__(((type *)0)->name))}
#define KEY(name) FIELD(accy_key, name)
#define PROBLEM(name) FIELD(accy_problem, name)
#define COLUMN(name) FIELD(accy_column, name)
#define ARGS(name) FIELD(accy_args, name)
static const struct field key_fields[] = {
    KEY(type), KEY(descending), KEY(float_order), KEY(nulls), KEY(has_bits), KEY(end_bit), KEY(fields),
    KEY(function_type), KEY(function), {0},
};
static const struct field problem_fields[] = {
    PROBLEM(operation), PROBLEM(flags), PROBLEM(value_bytes), PROBLEM(index_type), PROBLEM(layout),
    PROBLEM(offset_type), PROBLEM(count_type), PROBLEM(result_type), PROBLEM(combine), PROBLEM(function), {0},
};
static const struct field column_fields[] = {
    COLUMN(in), COLUMN(out), COLUMN(validity), COLUMN(bytes), COLUMN(byte_count), {0},
};
static const struct field args_fields[] = {
    ARGS(n), ARGS(rows), ARGS(stride), ARGS(k), ARGS(indices), ARGS(stream), ARGS(workspace),
    ARGS(workspace_bytes), ARGS(fill_index), ARGS(values_in), ARGS(values_out), ARGS(begins), ARGS(ends),
    ARGS(count), ARGS(needles), ARGS(totals), ARGS(count_out), ARGS(run_lengths), ARGS(status),
    ARGS(second_keys), ARGS(positions), ARGS(ranks), ARGS(memory_limit), {0},
};
/* clang-format on */

/* A number's low bytes come first on every machine that accy supports. */
static bool fill(void *target, const struct field *fields, PyObject *dictionary) {
    PyObject *name, *value;
    for (Py_ssize_t at = 0; PyDict_Next(dictionary, &at, &name, &value);) {
        const char *text = PyUnicode_AsUTF8AndSize(name, NULL);
        const struct field *field = fields;
        while (text && field->name && strcmp(field->name, text) != 0)
            field++;
        if (!text || !field->name)
            return PyErr_Format(PyExc_KeyError, "there is no field %R", name);
        union {
            uint64_t number;
            accy_function function;
        } given;
        if (field->size == sizeof given.function)
            given.function = function_of(value);
        else
            given.number = PyLong_AsUnsignedLongLongMask(value);
        if (PyErr_Occurred())
            return false;
        memcpy((char *)target + field->offset, &given, field->size);
    }
    return true;
}

/* Fills an array of sized structs, one for each key, from a list. */
static bool fill_each(void *targets, uint32_t size, const struct field *fields, PyObject *list) {
    if (PyList_Size(list) > ACCY_MAX_KEYS)
        return PyErr_Format(PyExc_ValueError, "a plan takes at most %d keys", ACCY_MAX_KEYS);
    for (Py_ssize_t i = 0; i < PyList_Size(list); i++) {
        void *target = memcpy((char *)targets + i * size, &size, sizeof size);
        if (!fill(target, fields, PyList_GetItem(list, i)))
            return false;
    }
    return true;
}

static PyObject *plan_create(PyObject *module, PyObject *args) {
    (void)module;
    accy_context *context;
    accy_plan *plan = NULL;
    accy_key keys[ACCY_MAX_KEYS] = {{0}};
    accy_problem problem = {.size = sizeof problem, .keys = keys};
    PyObject *key_list, *fields;
    if (!PyArg_ParseTuple(args, "O&O!O!", to_pointer, &context, &PyList_Type, &key_list, &PyDict_Type,
                          &fields) ||
        !fill_each(keys, sizeof *keys, key_fields, key_list) || !fill(&problem, problem_fields, fields))
        return NULL;
    problem.key_count = (uint32_t)PyList_Size(key_list);
    CALL(accy_plan_create(context, &problem, &plan, &error));
    return PyLong_FromVoidPtr(plan);
}

static bool read_shape(PyObject *args, accy_plan **plan, accy_args *shape) {
    PyObject *fields;
    *shape = (accy_args){.size = sizeof *shape};
    return PyArg_ParseTuple(args, "O&O!", to_pointer, plan, &PyDict_Type, &fields) &&
           fill(shape, args_fields, fields);
}

static PyObject *plan_size(PyObject *module, PyObject *args) {
    (void)module;
    accy_plan *plan;
    accy_args shape;
    uint64_t bytes = 0;
    if (!read_shape(args, &plan, &shape))
        return NULL;
    CALL(accy_plan_workspace(plan, &shape, &bytes, &error));
    return PyLong_FromUnsignedLongLong(bytes);
}

static PyObject *plan_prepare(PyObject *module, PyObject *args) {
    (void)module;
    accy_plan *plan;
    accy_args shape;
    if (!read_shape(args, &plan, &shape))
        return NULL;
    CALL(accy_plan_prepare(plan, &shape, &error));
    Py_RETURN_NONE;
}

static PyObject *plan_run(PyObject *module, PyObject *args) {
    (void)module;
    accy_plan *plan;
    int on_host;
    accy_column columns[ACCY_MAX_KEYS] = {{0}};
    accy_args run = {.size = sizeof run, .keys = columns};
    PyObject *column_list, *fields;
    if (!PyArg_ParseTuple(args, "O&pO!O!", to_pointer, &plan, &on_host, &PyList_Type, &column_list,
                          &PyDict_Type, &fields) ||
        !fill_each(columns, sizeof *columns, column_fields, column_list) || !fill(&run, args_fields, fields))
        return NULL;
    CALL(on_host ? accy_plan_run_host(plan, &run, &error) : accy_plan_run(plan, &run, &error));
    Py_RETURN_NONE;
}

static PyObject *set_preparing(PyObject *module, PyObject *flag) {
    (void)module;
    preparing = Py_IsTrue(flag);
    Py_RETURN_NONE;
}

static PyObject *is_preparing(PyObject *module, PyObject *args) {
    (void)module, (void)args;
    return PyBool_FromLong(preparing);
}

PyMethodDef plan_methods[] = {
    {"plan_prepare", plan_prepare, METH_VARARGS},
    {"is_preparing", is_preparing, METH_NOARGS},
    {"plan_create", plan_create, METH_VARARGS},
    {"plan_size", plan_size, METH_VARARGS},
    {"plan_run", plan_run, METH_VARARGS},
    {"set_preparing", set_preparing, METH_O},
    {NULL},
};
