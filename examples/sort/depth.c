/* Sorts points back to front, for a camera that moves. The sort is captured once in a CUDA graph. Its key
 * function reads the camera from device memory, so a frame is one small upload and one replay. The status
 * word collects the faults of all frames, and is read once at the end. */
#include <accy/ir.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

enum { POINTS = 5000, FRAMES = 4, EXIT_SKIP = 77 };

struct camera {
    float position[3], forward[3];
};

/* What changes from frame to frame. */
struct view {
    struct camera camera;
    uint32_t visible;
};

/* Everything that lives on the device, in one allocation. */
struct scene {
    struct view view;
    float points[POINTS][3];
    uint32_t order[POINTS], status;
};

static accy_error error;
static void *driver;

static void check(accy_status status) {
    if (status) {
        fprintf(stderr, "%s\n", error.message);
        exit(EXIT_FAILURE);
    }
}

/* A renderer would link the driver and include cuda.h. This calls it by name, to build without the toolkit.
 */
#define CU(name, types, ...) \
    if (((int(*) types)dlsym(driver, #name))(__VA_ARGS__)) \
    fprintf(stderr, #name " failed\n"), exit(EXIT_FAILURE)

static accy_val depth(accy_builder *b, const accy_val *point, void *user) {
    (void)user;
    accy_val sum = accy_float(b, ACCY_F32, 0);
    for (size_t axis = 0; axis < 3; axis++) {
        accy_val from = accy_load_parameter(b, ACCY_F32, offsetof(struct camera, position) + 4 * axis);
        accy_val forward = accy_load_parameter(b, ACCY_F32, offsetof(struct camera, forward) + 4 * axis);
        sum = accy_fma(b, accy_sub(b, point[axis], from), forward, sum);
    }
    return sum;
}

static float host_depth(const struct camera *camera, const float *point) {
    float sum = 0;
    for (size_t axis = 0; axis < 3; axis++)
        sum += (point[axis] - camera->position[axis]) * camera->forward[axis];
    return sum;
}

/* Coordinates are small whole numbers, so depths are exact. Equal ones keep the order of their points. */
static int is_back_to_front(const struct scene *s) {
    for (uint32_t i = 1; i < s->view.visible; i++) {
        uint32_t far = s->order[i - 1], near = s->order[i];
        if (far >= s->view.visible || near >= s->view.visible)
            return 0;
        float gap =
            host_depth(&s->view.camera, s->points[far]) - host_depth(&s->view.camera, s->points[near]);
        if (gap < 0 || (gap == 0 && far >= near))
            return 0;
    }
    return 1;
}

static void *capture(accy_plan *plan, const accy_args *args) {
    void *graph = NULL, *executable = NULL;
    check(accy_plan_prepare(plan, args, &error));
    CU(cuStreamBeginCapture_v2, (void *, int), args->stream, 0);
    check(accy_plan_run(plan, args, &error));
    CU(cuStreamEndCapture, (void *, void **), args->stream, &graph);
    CU(cuGraphInstantiateWithFlags, (void **, void *, unsigned long long), &executable, graph, 0);
    CU(cuGraphDestroy, (void *), graph);
    return executable;
}

static int draw_frames(accy_context *context, struct scene *device, void *executable, void *stream) {
    static const struct view views[FRAMES] = {{{{0, 0, -200}, {0, 0, 1}}, POINTS},
                                              {{{-150, 0, -150}, {1, 0, 1}}, POINTS},
                                              {{{-200, 50, 0}, {4, -1, 0}}, POINTS / 2},
                                              {{{0, 0, 200}, {0, 0, -1}}, POINTS}};
    static struct scene scene;
    int right = 1;
    for (uint32_t i = 0; i < 3 * POINTS; i++)
        scene.points[i / 3][i % 3] = (float)(i * i * 2654435761u >> 24) - 128;
    check(accy_upload(context, device, &scene, sizeof scene, stream, &error));
    for (int frame = 0; right && frame < FRAMES; frame++) {
        check(accy_upload(context, &device->view, &views[frame], sizeof *views, stream, &error));
        CU(cuGraphLaunch, (void *, void *), executable, stream);
        check(accy_download(context, &scene, device, sizeof scene, stream, &error)); /* only to check it */
        right = is_back_to_front(&scene);
        printf("frame %d: point %u is farthest, %s\n", frame, scene.order[0], right ? "in order" : "WRONG");
    }
    return right && !scene.status;
}

int main(void) {
    const accy_key key = {sizeof key, ACCY_F32, .descending = 1, .fields = 3, .function = {depth}};
    const accy_problem problem = {sizeof problem,
                                  ACCY_SORT,
                                  &key,
                                  .flags = ACCY_NO_KEYS_OUT | ACCY_KEEP_STATUS,
                                  .index_type = ACCY_U32,
                                  .count_type = ACCY_U32};
    accy_context *context = NULL;
    accy_plan *plan = NULL;
    void *cuda = NULL, *memory = NULL;
    if (accy_context_create(ACCY_STRUCT(accy_context_options, .device = ACCY_DEVICE_CUDA), &context,
                            &error)) {
        printf("skipped: %s\n", error.message);
        return EXIT_SKIP;
    }
    driver = dlopen("libcuda.so.1", RTLD_NOW);
    CU(cuDevicePrimaryCtxRetain, (void **, int), &cuda, 0);
    CU(cuCtxSetCurrent, (void *), cuda);
    check(accy_plan_create(context, &problem, &plan, &error));
    check(accy_alloc(context, sizeof(struct scene), &memory, &error));
    struct scene *device = memory;
    accy_args args = {sizeof args,
                      .n = POINTS,
                      .keys = ACCY_STRUCT(accy_column, .in = device->points),
                      .indices = device->order,
                      .count = &device->view.visible,
                      .status = &device->status,
                      .parameters = &device->view.camera};
    check(accy_plan_workspace(plan, &args, &args.workspace_bytes, &error));
    check(accy_alloc(context, args.workspace_bytes, &args.workspace, &error));
    CU(cuStreamCreate, (void **, unsigned), &args.stream, 0);

    void *executable = capture(plan, &args);
    int right = draw_frames(context, device, executable, args.stream);

    CU(cuGraphExecDestroy, (void *), executable);
    CU(cuStreamDestroy_v2, (void *), args.stream);
    accy_free(context, args.workspace);
    accy_free(context, device);
    accy_plan_destroy(plan);
    accy_context_destroy(context);
    CU(cuDevicePrimaryCtxRelease_v2, (int), 0);
    return !right;
}
