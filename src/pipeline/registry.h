/* Artifacts, and the registry that owns them. */
#ifndef ACCY_REGISTRY_H
#define ACCY_REGISTRY_H

#include "device/device.h"
#include "pipeline/problem.h"

#include <accy/pipeline.h>
#include <pthread.h>

enum { MAX_GRID = INT32_MAX };
#define DEFAULT_AXIS "e"

/* A valid instance of a family, and all that follows from the two without building the kernel. */
struct member {
    accy_family family;
    accy_instance instance;
    uint64_t extent_per_block, least_extent, greatest_extent;
    uint64_t options_hash; /* of the variant and the problem */
    char target[ACCY_MAX_NAME + 1];
};

/* Checks the instance and fills in its defaults. What it points to is copied into the arena. */
accy_status member_resolve(const accy_family *family, const accy_instance *instance, struct arena *arena,
                           struct member *member, accy_error *error);
uint64_t member_fingerprint(const struct member *member, const accy_kernel *kernel);
/* What a launch may pass: the limits of the scalar's type, of the family's bounds and of the profile. */
accy_bound member_bound(const struct member *member, const accy_param_info *scalar);
/* Whether it may also pass any negative number of the type, extended to 64 bits. */
bool member_takes_negative(const struct member *member, const accy_param_info *scalar);

struct accy_artifact {
    accy_artifact *next;
    accy_registry *registry;
    uint32_t serial;
    struct member member;
    struct arena arena;            /* of what its instance points to */
    accy_kernel *_Atomic kernel;   /* once built */
    struct module *_Atomic module; /* once loaded */
};

struct accy_registry {
    struct device *device;       /* NULL if nothing is to run */
    const struct policy *policy; /* that structures follow; NULL to serve all */
    struct arena arena;
    accy_artifact *artifacts;
    void *by_target;      /* a tree of them, for tsearch */
    uint32_t serials;     /* given to its artifacts and pipelines, from 0 */
    pthread_mutex_t lock; /* of what is built on first use, and of the arena from then on */
};

accy_status registry_create(struct device *device, accy_registry **registry, accy_error *error);
accy_status artifact_build(accy_artifact *artifact, accy_error *error);
/* The device must have been entered. */
accy_status artifact_load(accy_artifact *artifact, accy_error *error);

#endif
