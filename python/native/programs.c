/* Builds the functions and kernels that _ir.py has recorded as programs. */
#include "core.h"

/* x, y and z are earlier steps, counted from 1. The last step of a function is its result. */
struct step {
    uint64_t kind, type, detail, x, y, z;
};

enum { THREADS = 256 };

struct name {
    char text[24];
};

static struct name name_of(char prefix, size_t step) {
    struct name name;
    (void)snprintf(name.text, sizeof name.text, "%c%zu", prefix, step);
    return name;
}

static accy_val build_step(accy_builder *b, const struct step *step, size_t at, const accy_val *values,
                           const accy_val *args) {
    accy_val x = values[step->x], y = values[step->y], z = values[step->z];
    accy_type type = (accy_type)step->type;
    uint32_t detail = (uint32_t)step->detail;
    switch (step->kind) {
    case STEP_ARGUMENT: return args ? args[detail] : values[0];
    case STEP_CONSTANT: return accy_const(b, type, step->detail);
    case STEP_OPERATE:
        return step->z   ? accy_op3(b, detail, x, y, z)
               : step->y ? accy_op2(b, detail, x, y)
               : step->x ? accy_op1(b, detail, x)
                         : accy_op0(b, detail);
    case STEP_CAST: return accy_cast(b, type, x);
    case STEP_BITCAST: return accy_bitcast(b, type, x);
    case STEP_PARAMETER: return accy_param(b, name_of('p', at).text, type, detail);
    case STEP_SHARED: return accy_shared(b, name_of('s', at).text, type, detail);
    case STEP_LOAD: return accy_load(b, x, y);
    case STEP_FOLD: return accy_fold_begin_at(b, ACCY_HERE, x, y, z, NULL, 0);
    case STEP_STORE: accy_store(b, x, y, z); break;
    case STEP_GUARD: accy_guard_begin_at(b, ACCY_HERE, x, NULL, 0); break;
    case STEP_END: accy_end_at(b, ACCY_HERE); break;
    default: accy_barrier(b);
    }
    return values[0];
}

/* A program begins with a step that holds the number of the others. */
static accy_val build(accy_builder *b, const accy_val *args, void *user) {
    const struct step *steps = user;
    size_t count = steps->detail;
    accy_val *values = calloc(count + 1, sizeof *values), result = {0};
    if (!values)
        accy_builder_refuse(b, "out of memory");
    for (size_t i = 1; values && i <= count; i++)
        result = values[i] = build_step(b, &steps[i], i, values, args);
    free(values);
    return result;
}

accy_function function_of(PyObject *program) {
    return (accy_function){build, PyBytes_AsString(program)};
}

static void body(accy_builder *b, const accy_instance *instance) {
    (void)build(b, NULL, (void *)instance->settings);
}

/* The scalars are the grid, then each parameter's value or, for a buffer, its length. */
static accy_status create(accy_context *context, const char *name, const struct step *steps,
                          accy_pipeline **pipeline, accy_error *error) {
    accy_registry *registry = NULL;
    accy_status status = accy_registry_create(context, &registry, error);
    if (status)
        return status;
    accy_pipeline *p = *pipeline = accy_pipeline_create(registry, name, 1);
    accy_pipeline_scalar(p, "blocks");
    for (size_t i = 1; i <= steps->detail && steps[i].kind == STEP_PARAMETER; i++) {
        bool is_buffer = steps[i].detail != ACCY_SCALAR;
        accy_pipeline_scalar(p, name_of(is_buffer ? 'n' : 'p', i).text);
        if (is_buffer)
            accy_pipeline_buffer(p, steps[i].detail == ACCY_READ ? ACCY_OPERAND : ACCY_PARTIAL_RESULT,
                                 name_of('p', i).text, (accy_type)steps[i].type, "n%zu", i);
    }
    const accy_family family = {sizeof family, .group = "python", .name = name, .body = body,
                                .flags = ACCY_TAKES_VARIANT};
    const accy_instance instance = {sizeof instance, THREADS, .settings = steps,
                                    .settings_bytes = (steps->detail + 1) * sizeof *steps};
    accy_pipeline_stage(p, &family, &instance, "grid = blocks");
    status = accy_pipeline_validate(p, error);
    if (status)
        accy_registry_destroy(registry);
    return status;
}

/* The name must outlive the kernel. */
static PyObject *kernel_create(PyObject *module, PyObject *args) {
    (void)module;
    accy_context *context;
    const char *name;
    PyObject *program;
    accy_pipeline *pipeline = NULL;
    if (!PyArg_ParseTuple(args, "O&sS", to_pointer, &context, &name, &program))
        return NULL;
    const struct step *steps = function_of(program).user;
    CALL(create(context, name, steps, &pipeline, &error));
    return PyLong_FromVoidPtr(pipeline);
}

static PyObject *kernel_run(PyObject *module, PyObject *args) {
    (void)module;
    accy_pipeline *pipeline;
    int on_host;
    PyObject *numbers, *addresses;
    uint64_t scalars[ACCY_MAX_PARAMS];
    void *buffers[ACCY_MAX_PARAMS];
    accy_pipeline_args run = {sizeof run, .scalars = scalars, .buffers = buffers};
    if (!PyArg_ParseTuple(args, "O&pO&O!O!", to_pointer, &pipeline, &on_host, to_pointer, &run.stream,
                          &PyTuple_Type, &numbers, &PyTuple_Type, &addresses))
        return NULL;
    if (PyTuple_Size(numbers) > ACCY_MAX_PARAMS || PyTuple_Size(addresses) > ACCY_MAX_PARAMS)
        return PyErr_Format(PyExc_ValueError, "a kernel takes at most %d arguments", ACCY_MAX_PARAMS);
    run.scalar_count = (uint16_t)PyTuple_Size(numbers);
    run.buffer_count = (uint16_t)PyTuple_Size(addresses);
    if (!read_integers(numbers, scalars, run.scalar_count) ||
        !read_integers(addresses, buffers, run.buffer_count))
        return NULL;
    CALL((on_host ? accy_pipeline_run_host : accy_pipeline_run)(pipeline, &run, &error));
    Py_RETURN_NONE;
}

PyMethodDef program_methods[] = {
    {"kernel_create", kernel_create, METH_VARARGS},
    {"kernel_run", kernel_run, METH_VARARGS},
    {NULL},
};
