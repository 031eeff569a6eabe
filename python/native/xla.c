/* XLA's way in: one plan along the last axis of a buffer. The call's one attribute holds the problem, so a
 * compiled function can be saved and run by another process. */
#include "core.h"

#include <pthread.h>
#include <xla/ffi/api/c_api.h>

/* The attribute, which jax.py writes. */
struct request {
    accy_operation operation;
    accy_type type, result_type, index_type;
    uint32_t descending, float_order, flags;
};

struct cached {
    struct cached *next;
    accy_context *context;
    struct request request;
    accy_layout layout;
    accy_plan *plan;
};

static struct cached *plans;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static accy_status add_plan(struct cached *wanted, accy_error *error) {
    const struct request *r = &wanted->request;
    const accy_key key = {sizeof key, r->type, r->descending, r->float_order};
    const accy_problem problem = {sizeof problem,
                                  r->operation,
                                  &key,
                                  .flags = r->flags,
                                  .layout = wanted->layout,
                                  .index_type = r->index_type,
                                  .result_type = r->result_type};
    struct cached *kept = malloc(sizeof *kept);
    *error = (accy_error){ACCY_ERR_MEMORY, "out of memory"};
    if (!kept || accy_plan_create(wanted->context, &problem, &wanted->plan, error)) {
        free(kept);
        return error->status;
    }
    *kept = *wanted;
    kept->next = plans;
    plans = kept;
    return ACCY_OK;
}

static accy_status find_plan(struct cached *wanted, accy_error *error) {
    pthread_mutex_lock(&lock);
    for (const struct cached *each = plans; each && !wanted->plan; each = each->next)
        if (each->context == wanted->context && each->layout == wanted->layout &&
            !memcmp(&each->request, &wanted->request, sizeof each->request))
            wanted->plan = each->plan;
    accy_status status = wanted->plan ? ACCY_OK : add_plan(wanted, error);
    pthread_mutex_unlock(&lock);
    return status;
}

#define XLA_ARGS(name, ...) \
    (XLA_FFI_##name##_Args) { \
        XLA_FFI_##name##_Args_STRUCT_SIZE, __VA_ARGS__ \
    }
#define XLA_TRY(frame, name, args) \
    do { \
        XLA_FFI_Error *failure = (frame)->api->XLA_FFI_##name(&(args)); \
        if (failure) \
            return failure; \
    } while (0)

static XLA_FFI_Error *refuse(const XLA_FFI_CallFrame *frame, const accy_error *error) {
    XLA_FFI_Error_Code code = error->status == ACCY_ERR_MEMORY     ? XLA_FFI_Error_Code_RESOURCE_EXHAUSTED
                              : error->status == ACCY_ERR_ARGUMENT ? XLA_FFI_Error_Code_INVALID_ARGUMENT
                                                                   : XLA_FFI_Error_Code_INTERNAL;
    return frame->api->XLA_FFI_Error_Create(&XLA_ARGS(Error_Create, .message = error->message, .errc = code));
}

/* The results are the keys, unless the flags drop them, and then the indices, if there are any. */
static bool read_call(const XLA_FFI_CallFrame *frame, struct request *request, accy_args *args,
                      accy_column *column) {
    if (frame->args.size != 1 || frame->attrs.size != 1 || frame->attrs.types[0] != XLA_FFI_AttrType_ARRAY)
        return false;
    const XLA_FFI_Array *attribute = frame->attrs.attrs[0];
    if (attribute->dtype != XLA_FFI_DataType_U32 || attribute->size * sizeof(uint32_t) != sizeof *request)
        return false;
    memcpy(request, attribute->data, sizeof *request);
    bool has_keys = !(request->flags & ACCY_NO_KEYS_OUT), has_indices = request->index_type;
    if (!frame->rets.size || frame->rets.size != has_keys + has_indices)
        return false;
    const XLA_FFI_Buffer *in = frame->args.args[0], *first = frame->rets.rets[0],
                         *last = frame->rets.rets[frame->rets.size - 1];
    if (!in->rank || first->rank != in->rank)
        return false;
    column->in = in->data;
    column->out = has_keys ? first->data : NULL;
    args->indices = has_indices ? last->data : NULL;
    args->n = in->dims[in->rank - 1];
    args->k = request->operation == ACCY_TOP_K ? first->dims[in->rank - 1] : 0;
    args->rows = 1;
    for (int64_t axis = 0; axis < in->rank - 1; axis++)
        args->rows *= in->dims[axis];
    return true;
}

/* XLA's allocator is ordered by its stream, so the scratch can go back as soon as the work is enqueued. */
static XLA_FFI_Error *run_with_scratch(const XLA_FFI_CallFrame *frame, accy_plan *plan, accy_args *args) {
    accy_error error;
    XLA_FFI_Stream_Get_Args stream = XLA_ARGS(Stream_Get, .ctx = frame->ctx);
    XLA_TRY(frame, Stream_Get, stream);
    args->stream = stream.stream;
    if (accy_plan_workspace(plan, args, &args->workspace_bytes, &error))
        return refuse(frame, &error);
    XLA_FFI_DeviceMemory_Allocate_Args scratch =
        XLA_ARGS(DeviceMemory_Allocate, .ctx = frame->ctx, .size = args->workspace_bytes, .alignment = 1);
    if (scratch.size)
        XLA_TRY(frame, DeviceMemory_Allocate, scratch);
    args->workspace = scratch.data;
    accy_status status = accy_plan_run(plan, args, &error);
    if (scratch.size)
        XLA_TRY(frame, DeviceMemory_Free,
                XLA_ARGS(DeviceMemory_Free, .ctx = frame->ctx, .size = scratch.size, .data = scratch.data));
    return status ? refuse(frame, &error) : NULL;
}

static XLA_FFI_Error *handle(XLA_FFI_CallFrame *frame, accy_device device) {
    if (frame->extension_start && frame->extension_start->type == XLA_FFI_Extension_Metadata) {
        XLA_FFI_Metadata *metadata = ((XLA_FFI_Metadata_Extension *)frame->extension_start)->metadata;
        metadata->api_version = (XLA_FFI_Api_Version){XLA_FFI_Api_Version_STRUCT_SIZE, NULL,
                                                      XLA_FFI_API_MAJOR, XLA_FFI_API_MINOR};
        metadata->traits = 0;
        return NULL;
    }
    struct cached wanted = {0};
    accy_column column = {.size = sizeof column};
    accy_args args = {.size = sizeof args, .keys = &column};
    accy_error error;
    if (!read_call(frame, &wanted.request, &args, &column))
        return refuse(frame, &(accy_error){ACCY_ERR_ARGUMENT, "the call was not made by this accy.jax"});
    if (!args.rows || !(wanted.request.operation == ACCY_TOP_K ? args.k : args.n))
        return NULL;
    wanted.layout = args.rows > 1 ? ACCY_ROWS : ACCY_FLAT;
    XLA_FFI_DeviceOrdinal_Get_Args gpu = XLA_ARGS(DeviceOrdinal_Get, .ctx = frame->ctx);
    if (device == ACCY_DEVICE_CUDA)
        XLA_TRY(frame, DeviceOrdinal_Get, gpu);
    if (context_for(device, gpu.device_ordinal, &wanted.context, &error) || find_plan(&wanted, &error))
        return refuse(frame, &error);
    if (device == ACCY_DEVICE_CUDA)
        return run_with_scratch(frame, wanted.plan, &args);
    return accy_plan_run(wanted.plan, &args, &error) ? refuse(frame, &error) : NULL;
}

static XLA_FFI_Error *handle_on_cpu(XLA_FFI_CallFrame *frame) {
    return handle(frame, ACCY_DEVICE_ORACLE);
}

static XLA_FFI_Error *handle_on_gpu(XLA_FFI_CallFrame *frame) {
    return handle(frame, ACCY_DEVICE_CUDA);
}

static PyObject *xla_handlers(PyObject *module, PyObject *args) {
    (void)module, (void)args;
    return Py_BuildValue("{sNsN}", "cpu", PyCapsule_New(handle_on_cpu, NULL, NULL), "CUDA",
                         PyCapsule_New(handle_on_gpu, NULL, NULL));
}

PyMethodDef xla_methods[] = {
    {"xla_handlers", xla_handlers, METH_NOARGS},
    {NULL},
};
