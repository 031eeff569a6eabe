/* A kernel that copies between strided views on the GPU, for the layouts that plans do not take. */
#include "core.h"

#include <accy/pipeline.h>

enum { SHAPE, DST_STRIDE, SRC_STRIDE, AXIS_SCALARS };

static const char *const axis_scalars[AXIS_SCALARS][COPY_AXES] = {
    {"n0", "n1", "n2", "n3", "n4", "n5"},
    {"d0", "d1", "d2", "d3", "d4", "d5"},
    {"s0", "s1", "s2", "s3", "s4", "s5"},
};

/* Each buffer starts at its view's lowest address, and spans all of it. */
static const char *const whole_scalars[] = {"n", "dst_first", "dst_span", "src_first", "src_span"};

enum { WHOLE_SCALARS = sizeof whole_scalars / sizeof *whole_scalars };
enum { SCALARS = WHOLE_SCALARS + AXIS_SCALARS * COPY_AXES };

static accy_val scalar(accy_builder *b, const char *name) {
    return accy_param(b, name, ACCY_U64, ACCY_SCALAR);
}

/* Axis 0 runs fastest. A negative stride wraps, which gives the right sum. */
static void copy_body(accy_builder *b, const accy_instance *instance) {
    accy_val dst = accy_param(b, "dst", instance->type, ACCY_WRITE);
    accy_val src = accy_param(b, "src", instance->type, ACCY_READ);
    accy_val n = scalar(b, "n"), to = scalar(b, "dst_first"), from = scalar(b, "src_first");
    accy_val axes[AXIS_SCALARS][COPY_AXES];
    for (int kind = 0; kind < AXIS_SCALARS; kind++)
        for (uint32_t axis = 0; axis < instance->variant; axis++)
            axes[kind][axis] = scalar(b, axis_scalars[kind][axis]);

    accy_val rest = accy_fma(b, accy_cast(b, ACCY_U64, accy_block(b)), instance->threads,
                             accy_cast(b, ACCY_U64, accy_thread(b)));
    ACCY_GUARD_DO (b, accy_lt(b, rest, n)) {
        for (uint32_t axis = 0; axis < instance->variant; axis++) {
            bool last = axis + 1 == instance->variant;
            accy_val above = last ? accy_u64(b, 0) : accy_div(b, rest, axes[SHAPE][axis]);
            accy_val index = accy_sub(b, rest, accy_mul(b, above, axes[SHAPE][axis]));
            to = accy_fma(b, index, axes[DST_STRIDE][axis], to);
            from = accy_fma(b, index, axes[SRC_STRIDE][axis], from);
            rest = above;
        }
        accy_store(b, dst, to, accy_load(b, src, from));
    }
}

static const accy_family copy_family = {
    .size = sizeof copy_family,
    .version = 1,
    .group = "python",
    .name = "strided_copy",
    .body = copy_body,
    .extent = "n",
    .flags = ACCY_TAKES_TYPE | ACCY_TAKES_VARIANT,
};

static accy_status create(accy_context *context, accy_type type, uint32_t axes, accy_pipeline **pipeline,
                          accy_error *error) {
    accy_registry *registry = NULL;
    accy_status status = accy_registry_create(context, &registry, error);
    if (status)
        return status;
    accy_pipeline *p = *pipeline = accy_pipeline_create(registry, "strided_copy", 1);
    for (int i = 0; i < WHOLE_SCALARS; i++)
        accy_pipeline_scalar(p, whole_scalars[i]);
    for (int kind = 0; kind < AXIS_SCALARS; kind++)
        for (int axis = 0; axis < COPY_AXES; axis++)
            accy_pipeline_scalar(p, axis_scalars[kind][axis]);
    accy_pipeline_buffer(p, ACCY_PARTIAL_RESULT, "dst", type, "dst_span");
    accy_pipeline_buffer(p, ACCY_OPERAND, "src", type, "src_span");
    accy_pipeline_stage(p, &copy_family, ACCY_STRUCT(accy_instance, .type = type, .variant = axes), "");
    status = accy_pipeline_validate(p, error);
    if (status)
        accy_registry_destroy(registry);
    return status;
}

PyObject *copy_create(PyObject *module, PyObject *args) {
    (void)module;
    accy_context *context;
    unsigned type, axes;
    accy_pipeline *pipeline = NULL;
    if (!PyArg_ParseTuple(args, "O&II", to_pointer, &context, &type, &axes))
        return NULL;
    if (axes > COPY_AXES)
        return PyErr_Format(PyExc_ValueError, "the copy kernel takes up to %d axes", COPY_AXES);
    CALL(create(context, type, axes, &pipeline, &error));
    return PyLong_FromVoidPtr(pipeline);
}

PyObject *copy_run(PyObject *module, PyObject *args) {
    (void)module;
    accy_pipeline *pipeline;
    PyObject *numbers;
    void *buffers[2];
    int64_t scalars[SCALARS];
    accy_pipeline_args run = {sizeof run, SCALARS, 2, (const uint64_t *)scalars, buffers};
    if (!PyArg_ParseTuple(args, "O&O&O&O&O!", to_pointer, &pipeline, to_pointer, &run.stream, to_pointer,
                          &buffers[0], to_pointer, &buffers[1], &PyTuple_Type, &numbers) ||
        !read_integers(numbers, scalars, SCALARS))
        return NULL;
    CALL(accy_pipeline_run(pipeline, &run, &error));
    Py_RETURN_NONE;
}
