#include "engine/engine.h"

#include <stdlib.h>

const char *accy_version(void) {
    return ACCY_VERSION;
}

accy_status accy_context_create(const accy_context_options *options, accy_context **context,
                                accy_error *error) {
    accy_context_options ours = {0};
    if (!context)
        return fail(error, ACCY_ERR_ARGUMENT, "the place for the context is NULL");
    *context = NULL;
    if (options)
        TRY(read_sized(&ours, sizeof ours, options, "accy_context_options", error));
    accy_context *made = calloc(1, sizeof *made);
    if (!made)
        return out_of_memory(error);
    pthread_mutex_init(&made->lock, NULL);
    pthread_mutex_init(&made->plans_lock, NULL);
    accy_status status =
        ours.tuning_path ? accy_tuning_create(ours.tuning_path, &made->tuning, error) : ACCY_OK;
    status = status ? status : device_open(&ours, &made->device, error);
    if (status)
        accy_context_destroy(made);
    else
        *context = made;
    return status;
}

static void drop_sort_plans(accy_context *context) {
    for (size_t i = 0; i < COUNT(context->sort_plans); i++) {
        accy_plan_destroy(context->sort_plans[i]);
        context->sort_plans[i] = NULL;
    }
}

void accy_context_destroy(accy_context *context) {
    if (!context)
        return;
    drop_sort_plans(context);
    if (context->device)
        context->device->ops->destroy(context->device);
    accy_tuning_destroy(context->tuning);
    pthread_mutex_destroy(&context->lock);
    pthread_mutex_destroy(&context->plans_lock);
    free(context);
}

static accy_status no_context(accy_error *error) {
    return fail(error, ACCY_ERR_ARGUMENT, "the context is NULL");
}

accy_status accy_context_info(const accy_context *context, accy_device_info *info, accy_error *error) {
    return context ? write_sized(info, &context->device->info, sizeof *info, "accy_device_info", error)
                   : no_context(error);
}

static accy_status enter(accy_context *context, accy_error *error) {
    return context ? context->device->ops->enter(context->device, error) : no_context(error);
}

static accy_status leave(accy_context *context, accy_status status) {
    context->device->ops->leave(context->device);
    return status;
}

accy_status accy_context_trim(accy_context *context, accy_error *error) {
    TRY(enter(context, error));
    pthread_mutex_lock(&context->lock);
    if (!context->sorts_running)
        drop_sort_plans(context);
    pthread_mutex_unlock(&context->lock);
    return leave(context, context->device->ops->trim(context->device, error));
}

accy_status accy_alloc(accy_context *context, uint64_t bytes, void **memory, accy_error *error) {
    if (!memory)
        return fail(error, ACCY_ERR_ARGUMENT, "the place for the pointer is NULL");
    *memory = NULL;
    TRY(enter(context, error));
    return leave(context,
                 bytes ? context->device->ops->alloc(context->device, bytes, memory, error) : ACCY_OK);
}

void accy_free(accy_context *context, void *memory) {
    if (!memory || enter(context, NULL))
        return;
    context->device->ops->free(context->device, memory);
    (void)leave(context, ACCY_OK);
}

accy_status accy_synchronize(accy_context *context, void *stream, accy_error *error) {
    TRY(enter(context, error));
    return leave(context, context->device->ops->synchronize(context->device, stream, error));
}

static accy_status copy(accy_context *context, enum copy_kind kind, void *dst, const void *src,
                        uint64_t bytes, void *stream, accy_error *error) {
    if (bytes && (!dst || !src))
        return fail(error, ACCY_ERR_ARGUMENT, "the %s of a copy is NULL", dst ? "source" : "destination");
    TRY(enter(context, error));
    struct device *device = context->device;
    accy_status status = bytes ? device->ops->copy(device, kind, dst, src, bytes, stream, error) : ACCY_OK;
    return leave(context, status ? status : device->ops->synchronize(device, stream, error));
}

accy_status accy_upload(accy_context *context, void *device_dst, const void *host_src, uint64_t bytes,
                        void *stream, accy_error *error) {
    return copy(context, COPY_TO_DEVICE, device_dst, host_src, bytes, stream, error);
}

accy_status accy_download(accy_context *context, void *host_dst, const void *device_src, uint64_t bytes,
                          void *stream, accy_error *error) {
    return copy(context, COPY_TO_HOST, host_dst, device_src, bytes, stream, error);
}

accy_status accy_registry_create(accy_context *context, accy_registry **registry, accy_error *error) {
    TRY(registry_create(context ? context->device : NULL, registry, error));
    (*registry)->policy = context ? policy_for(context->device->info.arch) : NULL;
    return ACCY_OK;
}

accy_status accy_sort(accy_context *context, accy_type type, void *keys, uint64_t n, accy_error *error) {
    if (!context)
        return no_context(error);
    const accy_problem *problem =
        ACCY_STRUCT(accy_problem, .keys = ACCY_STRUCT(accy_key, .type = type), .flags = ACCY_IN_PLACE);
    accy_plan **plan = &context->sort_plans[accy_type_size(type) ? type : ACCY_NONE];
    pthread_mutex_lock(&context->lock);
    accy_status status = *plan ? ACCY_OK : accy_plan_create(context, problem, plan, error);
    context->sorts_running += !status;
    pthread_mutex_unlock(&context->lock);
    TRY(status);
    status = accy_plan_run_host(
        *plan, ACCY_STRUCT(accy_args, .n = n, .keys = ACCY_STRUCT(accy_column, .in = keys)), error);
    pthread_mutex_lock(&context->lock);
    context->sorts_running--;
    pthread_mutex_unlock(&context->lock);
    return status;
}
