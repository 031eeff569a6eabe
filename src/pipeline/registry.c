#include "pipeline/registry.h"
#include "ptx/ptx.h"

#include <search.h>
#include <stdlib.h>

static int compare_members(const void *first, const void *second) {
    const struct member *x = first, *y = second;
    int order = strcmp(x->target, y->target);
    return order ? order : (x->family.version > y->family.version) - (x->family.version < y->family.version);
}

accy_status registry_create(struct device *device, accy_registry **registry, accy_error *error) {
    if (!registry)
        return fail(error, ACCY_ERR_ARGUMENT, "the place for the registry is NULL");
    if (!(*registry = calloc(1, sizeof **registry)))
        return out_of_memory(error);
    (*registry)->device = device;
    pthread_mutex_init(&(*registry)->lock, NULL);
    return ACCY_OK;
}

void accy_registry_destroy(accy_registry *registry) {
    if (!registry)
        return;
    struct device *device = registry->device;
    bool entered = device && !device->ops->enter(device, NULL);
    for (accy_artifact *artifact = registry->artifacts; artifact; artifact = artifact->next) {
        if (device && artifact->module)
            device->ops->unload(device, artifact->module);
        tdelete(&artifact->member, &registry->by_target, compare_members);
        accy_kernel_destroy(artifact->kernel);
        arena_free(&artifact->arena);
    }
    if (entered)
        device->ops->leave(device);
    arena_free(&registry->arena);
    pthread_mutex_destroy(&registry->lock);
    free(registry);
}

accy_artifact *accy_registry_find(const accy_registry *registry, const char *target, uint32_t version) {
    struct member wanted = {.family.version = version};
    if (!registry || !target || strlen(target) >= sizeof wanted.target)
        return NULL;
    memcpy(wanted.target, target, strlen(target));
    char *const *found = tfind(&wanted, &registry->by_target, compare_members);
    return found ? (accy_artifact *)(*found - offsetof(accy_artifact, member)) : NULL;
}

/* A new artifact takes the arena, and leaves it empty. */
static accy_status find_or_add(accy_registry *registry, const struct member *member, struct arena *arena,
                               accy_artifact **artifact, accy_error *error) {
    accy_artifact *found = accy_registry_find(registry, member->target, member->family.version);
    if (found && (found->member.family.body != member->family.body ||
                  found->member.options_hash != member->options_hash))
        return fail(error, ACCY_ERR_ARGUMENT, "the registry has another kernel as %s, version %u",
                    member->target, member->family.version);
    if (!found) {
        if (!(found = arena_alloc(&registry->arena, sizeof *found)))
            return out_of_memory(error);
        found->member = *member;
        if (!tsearch(&found->member, &registry->by_target, compare_members))
            return out_of_memory(error);
        found->next = registry->artifacts;
        found->registry = registry;
        found->serial = registry->serials++;
        found->arena = *arena;
        *arena = (struct arena){0};
        registry->artifacts = found;
    }
    if (artifact)
        *artifact = found;
    return ACCY_OK;
}

accy_status accy_registry_add(accy_registry *registry, const accy_family *family,
                              const accy_instance *instance, accy_artifact **artifact, accy_error *error) {
    if (!registry)
        return fail(error, ACCY_ERR_ARGUMENT, "the registry is NULL");
    struct arena arena = {0};
    struct member member;
    accy_status status = member_resolve(family, instance, &arena, &member, error);
    status = status ? status : find_or_add(registry, &member, &arena, artifact, error);
    arena_free(&arena);
    return status;
}

static accy_status build(accy_artifact *artifact, accy_error *error) {
    const struct member *member = &artifact->member;
    char entry[sizeof member->target];
    memcpy(entry, member->target, sizeof entry);
    for (char *dot = entry; (dot = strchr(dot, '.'));)
        *dot = '_';
    accy_builder *b = accy_builder_create(entry, member->instance.threads);
    accy_kernel *kernel = NULL;
    accy_error cause = {0};
    member->family.body(b, &member->instance);
    if (accy_builder_finish(b, &kernel, &cause))
        return fail(error, cause.status, "%s: %s", member->family.name, cause.message);
    artifact->kernel = kernel;
    return ACCY_OK;
}

static accy_status load(accy_artifact *artifact, accy_error *error) {
    struct device *device = artifact->registry->device;
    struct module *module = NULL;
    TRY(device->ops->load(device, artifact->kernel, &module, error));
    artifact->module = module;
    return ACCY_OK;
}

accy_status artifact_build(accy_artifact *artifact, accy_error *error) {
    if (artifact->kernel)
        return ACCY_OK;
    pthread_mutex_lock(&artifact->registry->lock);
    accy_status status = artifact->kernel ? ACCY_OK : build(artifact, error);
    pthread_mutex_unlock(&artifact->registry->lock);
    return status;
}

accy_status artifact_load(accy_artifact *artifact, accy_error *error) {
    if (artifact->module)
        return ACCY_OK;
    TRY(artifact_build(artifact, error));
    pthread_mutex_lock(&artifact->registry->lock);
    accy_status status = artifact->module ? ACCY_OK : load(artifact, error);
    pthread_mutex_unlock(&artifact->registry->lock);
    return status;
}

accy_status accy_artifact_describe(accy_artifact *artifact, accy_artifact_info *info, accy_error *error) {
    if (!artifact)
        return fail(error, ACCY_ERR_ARGUMENT, "the artifact is NULL");
    TRY(artifact_build(artifact, error));
    const struct member *member = &artifact->member;
    const accy_kernel *kernel = artifact->kernel;
    accy_artifact_info ours = {.version = member->family.version,
                               .target = member->target,
                               .entry = kernel->name,
                               .kernel = kernel,
                               .params = kernel->params,
                               .param_count = kernel->param_count,
                               .threads = kernel->threads,
                               .dynamic_shared_bytes = ptx_dynamic_shared_bytes(kernel),
                               .cooperative = kernel->cooperative,
                               .any_grid = (member->family.flags & ACCY_ANY_GRID) != 0,
                               .axis = member->instance.axis,
                               .extent = member->family.extent,
                               .extent_per_block = member->extent_per_block,
                               .least_extent = member->least_extent,
                               .greatest_extent = member->greatest_extent,
                               .fingerprint = member_fingerprint(member, kernel)};
    for (uint32_t i = 0; i < kernel->param_count; i++)
        ours.scalar_count += kernel->params[i].access == ACCY_SCALAR;
    return write_sized(info, &ours, sizeof ours, "accy_artifact_info", error);
}
