/* Plays XLA's part in one call of a handler, with the caller's stream and scratch memory. */
#include <stdio.h>
#include <xla/ffi/api/c_api.h>

struct XLA_FFI_ExecutionContext {
    void *stream, *scratch;
    int64_t scratch_bytes, lent, returned;
};

static char message[1024];

static XLA_FFI_Error *create_error(XLA_FFI_Error_Create_Args *args) {
    (void)snprintf(message, sizeof message, "%s", args->message);
    return (XLA_FFI_Error *)message;
}

static XLA_FFI_Error *get_stream(XLA_FFI_Stream_Get_Args *args) {
    args->stream = args->ctx->stream;
    return NULL;
}

static XLA_FFI_Error *get_ordinal(XLA_FFI_DeviceOrdinal_Get_Args *args) {
    args->device_ordinal = 0;
    return NULL;
}

static XLA_FFI_Error *lend(XLA_FFI_DeviceMemory_Allocate_Args *args) {
    if ((int64_t)args->size > args->ctx->scratch_bytes)
        return create_error(&(XLA_FFI_Error_Create_Args){.message = "out of scratch memory"});
    args->ctx->lent += (int64_t)args->size;
    args->data = args->ctx->scratch;
    return NULL;
}

static XLA_FFI_Error *take_back(XLA_FFI_DeviceMemory_Free_Args *args) {
    args->ctx->returned += args->data == args->ctx->scratch ? (int64_t)args->size : 0;
    return NULL;
}

/* One operand and one result, of n elements. Gives the handler's error, or NULL. */
const char *call_handler(XLA_FFI_Handler *handler, XLA_FFI_ExecutionContext *context, uint32_t *request,
                         size_t words, void *in, void *out, int64_t n) {
    const XLA_FFI_Api api = {.XLA_FFI_Error_Create = create_error,
                             .XLA_FFI_Stream_Get = get_stream,
                             .XLA_FFI_DeviceMemory_Allocate = lend,
                             .XLA_FFI_DeviceMemory_Free = take_back,
                             .XLA_FFI_DeviceOrdinal_Get = get_ordinal};
    void *operand = &(XLA_FFI_Buffer){.data = in, .rank = 1, .dims = &n};
    void *result = &(XLA_FFI_Buffer){.data = out, .rank = 1, .dims = &n};
    void *attribute = &(XLA_FFI_Array){XLA_FFI_DataType_U32, words, request};
    XLA_FFI_AttrType type = XLA_FFI_AttrType_ARRAY;
    XLA_FFI_CallFrame frame = {.api = &api,
                               .ctx = context,
                               .stage = XLA_FFI_ExecutionStage_EXECUTE,
                               .args = {.size = 1, .args = &operand},
                               .rets = {.size = 1, .rets = &result},
                               .attrs = {.size = 1, .types = &type, .attrs = &attribute}};
    return (const char *)handler(&frame);
}
