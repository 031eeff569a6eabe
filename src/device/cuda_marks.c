/* Events that mark the end of accy's own runs. Waiting for the whole context instead would also wait for the
 * host's work, and would invalidate a graph that another thread is capturing. */
#include "device/cuda.h"

#include <stdlib.h>

/* The list only grows, at its front, so it can be walked without the lock. */
struct mark {
    struct mark *next;
    void *event;
    bool identified;
    unsigned long long stream; /* its id: a handle can stand for several streams */
};

accy_status cuda_add_mark(struct cuda_device *cuda, accy_error *error) {
    void *event = NULL;
    struct mark *mark = malloc(sizeof *mark);
    accy_status status =
        mark ? driver_check(cuda->driver->event_create(&event, CU_EVENT_UNTIMED), "creating an event", error)
             : out_of_memory(error);
    if (status) {
        free(mark);
        return status;
    }
    *mark = (struct mark){cuda->marks, event};
    cuda->marks = mark;
    return ACCY_OK;
}

/* Tries one mark each time, so the cost is constant and their number follows the runs under way. */
static struct mark *spare_mark(struct cuda_device *cuda) {
    struct mark *mark = cuda->next_to_reuse ? cuda->next_to_reuse : cuda->marks;
    cuda->next_to_reuse = mark ? mark->next : NULL;
    if (mark && !cuda->driver->event_query(mark->event))
        return mark;
    return cuda_add_mark(cuda, NULL) ? NULL : cuda->marks;
}

/* A stream's latest mark stands for its earlier runs too. A graph's replays are the caller's to wait for. */
void cuda_mark(struct device *device, void *stream) {
    struct cuda_device *cuda = cuda_of(device);
    const struct driver *driver = cuda->driver;
    int capturing = 0;
    if (!driver->stream_is_capturing(stream, &capturing) && capturing)
        return;
    unsigned long long id = 0;
    bool identified = driver->stream_id && !driver->stream_id(stream, &id);
    pthread_mutex_lock(&cuda->lock);
    struct mark *mark = identified ? cuda->marks : NULL;
    while (mark && !(mark->identified && mark->stream == id))
        mark = mark->next;
    mark = mark ? mark : spare_mark(cuda);
    bool marked = mark && !driver->event_record(mark->event, stream);
    if (marked)
        mark->identified = identified, mark->stream = id;
    pthread_mutex_unlock(&cuda->lock);
    if (!marked) /* Then the run must be over before anyone can look for its mark. */
        (void)driver->stream_synchronize(stream);
}

cu_result cuda_await_marks(struct cuda_device *cuda) {
    cu_result result = 0;
    pthread_mutex_lock(&cuda->lock);
    const struct mark *mark = cuda->marks;
    pthread_mutex_unlock(&cuda->lock);
    for (; mark && !result; mark = mark->next)
        result = cuda->driver->event_synchronize(mark->event);
    return result;
}

void cuda_drop_marks(struct cuda_device *cuda) {
    for (struct mark *mark; (mark = cuda->marks); free(mark)) {
        cuda->marks = mark->next;
        if (!driver_check_process(NULL))
            (void)cuda->driver->event_destroy(mark->event);
    }
}
