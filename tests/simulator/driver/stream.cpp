// Streams, events, capture and graphs.
#include <algorithm>
#include <chrono>
#include <thread>
#include <utility>

#include "driver/api.h"

namespace sim {

struct Capture {
    CUstream origin;
    int mode;
    std::thread::id thread;
    u64 id;
    bool spoilt = false;
    std::vector<Work> nodes = {};
    std::set<u64> allocations = {};
};

namespace {

thread_local int thread_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

bool is_legacy(CUstream s) {
    return !s || s == CU_STREAM_LEGACY;
}

// The stream object, or null for the legacy stream.
CUstream resolve(CUstream s) {
    if (s != CU_STREAM_PER_THREAD)
        return is_legacy(s) ? nullptr : &valid(s);
    static auto &all = *new std::map<std::pair<std::thread::id, u64>, CUstream>;
    require(current(), "no context is current on this thread", CUDA_ERROR_INVALID_CONTEXT);
    CUstream &mine = all[{std::this_thread::get_id(), current()->id}];
    if (!mine)
        create_stream(&mine, current(), 0, 0), mine->implicit = true;
    return mine;
}

const std::shared_ptr<Queue> &queue_of(CUstream handle) {
    CUstream s = resolve(handle);
    return s ? s->queue : current()->queue;
}

// Those with work pending, which outlive their streams.
std::set<std::shared_ptr<Queue>> &busy_queues = *new std::set<std::shared_ptr<Queue>>;

// Spoils the captures of the streams that `affected` picks, and fails if there are any.
void spoil(const std::function<bool(CUstream)> &affected, CUresult code, const char *why) {
    bool any = false;
    for (CUstream s : CUstream_st::live())
        if (s->capture && affected(s))
            s->capture->spoilt = any = true;
    require(!any, why, code);
}

bool blocks_legacy(CUstream s) {
    return s->context == current() && !(s->flags & CU_STREAM_NON_BLOCKING);
}

void refuse_if_capturing(CUstream handle) {
    if (Capture *c = capture_of(handle)) {
        c->spoilt = true;
        require(false, "the stream is capturing", CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    }
}

CUevent_st &uncaptured(CUevent e) {
    if (valid(e).capture)
        e->capture->spoilt = true;
    require(!e->capture, "the event was last recorded in a capture", CUDA_ERROR_CAPTURED_EVENT);
    require(!e->context->sticky, "", e->context->sticky);
    return *e;
}

CUevent_st &completed(CUevent e) {
    require(!uncaptured(e).queue || e->queue->started >= e->position, "", CUDA_ERROR_NOT_READY);
    return *e;
}

void require_no_fault(CUcontext c) {
    require(!c->sticky, "", c->sticky);
}

void record(CUevent e, CUstream handle, unsigned flags) {
    Capture *capture = capture_of(handle);
    CUstream s = resolve(handle);
    require(valid(e).context == (s ? s->context : current()),
            "the event and the stream are of different contexts", CUDA_ERROR_INVALID_HANDLE);
    if (capture && !(flags & CU_EVENT_RECORD_EXTERNAL))
        return void((e->capture = s->capture, e->after = s->after));
    e->capture = nullptr;
    submit(handle, [time = e->milliseconds] {
        *time = std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now().time_since_epoch())
                    .count();
    });
    e->queue = queue_of(handle), e->position = e->queue->end();
}

int capture_status(CUstream handle, u64 *id) {
    CUstream s = resolve(handle);
    if (!s)
        for (CUstream other : CUstream_st::live())
            require(!other->capture || !blocks_legacy(other), "a blocking stream is capturing",
                    CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
    if (!s || !s->capture)
        return CU_STREAM_CAPTURE_STATUS_NONE;
    if (id)
        *id = s->capture->id;
    return s->capture->spoilt ? CU_STREAM_CAPTURE_STATUS_INVALIDATED : CU_STREAM_CAPTURE_STATUS_ACTIVE;
}

void end_capture(CUstream origin) {
    std::shared_ptr<Capture> c = origin->capture;
    for (CUstream s : CUstream_st::live())
        if (s->capture == c)
            s->capture = nullptr, s->after.clear();
    c->origin = nullptr;
    c->nodes.clear();
}

void instantiate(CUgraphExec *result, CUgraph graph) {
    out(result), valid(graph, CUDA_ERROR_INVALID_VALUE);
    *result = new CUgraphExec_st;
    (*result)->nodes = graph->nodes;
}

} // namespace

void Queue::run_until(u64 position) {
    while (started < position && !pending.empty()) {
        Work work = std::move(pending.front());
        pending.pop_front(), started++;
        work();
    }
}

void finish(CUstream handle) {
    std::shared_ptr<Queue> queue = queue_of(handle);
    queue->run_until(queue->end());
}

void finish_all() {
    for (const std::shared_ptr<Queue> &queue : std::exchange(busy_queues, {}))
        queue->run_until(queue->end());
}

void create_stream(CUstream *result, CUcontext share, unsigned flags, int priority) {
    require(result && flags <= CU_STREAM_NON_BLOCKING, "null pointer or bad flags");
    CUstream s = *result = new CUstream_st;
    s->share = share, s->context = share->green_of ? share->green_of : share;
    s->flags = flags, s->priority = std::clamp(priority, -5, 0);
    s->queue = flags & CU_STREAM_NON_BLOCKING ? std::make_shared<Queue>() : s->context->queue;
}

Capture *capture_of(CUstream handle) {
    CUstream s = resolve(handle);
    if (!s)
        spoil(blocks_legacy, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT,
              "the legacy stream is used while a blocking stream captures");
    if (!s || !s->capture)
        return nullptr;
    require(!s->capture->spoilt, "an earlier error spoilt the capture",
            CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
    return s->capture.get();
}

std::set<u64> &captured_allocations(Capture &c) {
    return c.allocations;
}

CUcontext context_of(CUstream handle) {
    CUstream s = resolve(handle);
    return s ? s->context : current();
}

CUcontext share_of(CUstream handle) {
    CUstream s = resolve(handle);
    return s ? s->share : current_share();
}

void submit(CUstream handle, const Work &work) {
    Capture *c = capture_of(handle);
    if (!c && !config().deferred)
        return work();
    if (!c)
        return busy_queues.insert(queue_of(handle)), queue_of(handle)->pending.push_back(work);
    resolve(handle)->after.insert(c->nodes.size());
    c->nodes.push_back(work);
}

void refuse_during_capture() {
    auto forbids = [](CUstream s) {
        if (thread_mode == CU_STREAM_CAPTURE_MODE_RELAXED ||
            s->capture->mode == CU_STREAM_CAPTURE_MODE_RELAXED)
            return false;
        return s->capture->thread == std::this_thread::get_id() ||
               (thread_mode == CU_STREAM_CAPTURE_MODE_GLOBAL &&
                s->capture->mode == CU_STREAM_CAPTURE_MODE_GLOBAL);
    };
    spoil(forbids, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "a stream is capturing");
}

void synchronise_context() {
    spoil([](CUstream s) { return s->context == current(); }, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
          "a stream is capturing");
    finish_all();
    require_no_fault(current());
}

} // namespace sim

using namespace sim;

EXPORT CUresult cuStreamCreate(CUstream *s, unsigned flags) {
    return enter(__func__, Need::Context, [&] { create_stream(s, current_share(), flags, 0); });
}

EXPORT CUresult cuStreamCreateWithPriority(CUstream *s, unsigned flags, int priority) {
    return enter(__func__, Need::Context, [&] { create_stream(s, current_share(), flags, priority); });
}

EXPORT CUresult cuStreamDestroy_v2(CUstream s) {
    return enter(__func__, Need::Init, [&] {
        if (valid(s).capture && s->capture->origin == s)
            end_capture(s);
        delete s;
    });
}

EXPORT CUresult cuStreamSynchronize(CUstream s) {
    return enter(__func__, Need::Context, [&] {
        refuse_if_capturing(s), refuse_during_capture(), finish(s), require_no_fault(current());
    });
}

EXPORT CUresult cuStreamQuery(CUstream s) {
    return enter(__func__, Need::Context, [&] {
        refuse_if_capturing(s), require(queue_of(s)->pending.empty(), "", CUDA_ERROR_NOT_READY);
    });
}

EXPORT CUresult cuStreamGetFlags(CUstream s, unsigned *flags) {
    return enter(__func__, Need::Context, [&] { out(flags) = resolve(s) ? resolve(s)->flags : 0; });
}

EXPORT CUresult cuStreamGetPriority(CUstream s, int *priority) {
    return enter(__func__, Need::Context, [&] { out(priority) = resolve(s) ? resolve(s)->priority : 0; });
}

EXPORT CUresult cuStreamGetId(CUstream s, unsigned long long *id) {
    return enter(__func__, Need::Context, [&] { out(id) = resolve(s) ? resolve(s)->id : current()->id; });
}

EXPORT CUresult cuStreamGetCtx(CUstream s, CUcontext *c) {
    return enter(__func__, Need::Init, [&] { out(c) = &valid(share_of(s), CUDA_ERROR_INVALID_CONTEXT); });
}

EXPORT CUresult cuStreamGetCtx_v2(CUstream s, CUcontext *c, CUgreenCtx *green) {
    return enter(__func__, Need::Init, [&] {
        out(c) = &valid(context_of(s), CUDA_ERROR_INVALID_CONTEXT);
        if (green)
            *green = share_of(s)->green_of ? share_of(s) : nullptr;
    });
}

EXPORT CUresult cuStreamGetDevice(CUstream s, CUdevice *d) {
    return enter(__func__, Need::Init,
                 [&] { out(d) = valid(context_of(s), CUDA_ERROR_INVALID_CONTEXT).device; });
}

EXPORT CUresult cuLaunchHostFunc(CUstream s, CUhostFn fn, void *data) {
    return enter(__func__, Need::Context,
                 [&] { require(fn, "null function"), submit(s, [=] { fn(data); }); });
}

EXPORT CUresult cuStreamWaitEvent(CUstream handle, CUevent e, unsigned flags) {
    return enter(__func__, Need::Context, [&] {
        Capture *mine = capture_of(handle);
        CUstream s = resolve(handle);
        if (!valid(e).capture) {
            if (!mine && e->queue)
                submit(handle, [queue = e->queue, position = e->position] { queue->run_until(position); });
            if (!mine || !e->queue || flags & CU_EVENT_WAIT_EXTERNAL)
                return;
            mine->spoilt = true;
            require(false, "a capture waits for uncaptured work", CUDA_ERROR_STREAM_CAPTURE_ISOLATION);
        }
        require(e->capture->origin, "the event's capture has ended");
        require(s, "the legacy stream cannot join a capture", CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
        require(!mine || mine == e->capture.get(), "two captures would merge",
                CUDA_ERROR_STREAM_CAPTURE_MERGE);
        s->capture = e->capture;
        s->after.insert(e->after.begin(), e->after.end());
    });
}

EXPORT CUresult cuEventCreate(CUevent *result, unsigned flags) {
    return enter(__func__, Need::Context, [&] {
        require(result && flags < 8, "null pointer or bad flags");
        CUevent e = *result = new CUevent_st;
        e->context = current(), e->flags = flags;
    });
}

EXPORT CUresult cuEventDestroy_v2(CUevent e) {
    return enter(__func__, Need::Init, [&] { delete &valid(e); });
}

EXPORT CUresult cuEventRecord(CUevent e, CUstream s) {
    return enter(__func__, Need::Context, [&] { record(e, s, 0); });
}

EXPORT CUresult cuEventRecordWithFlags(CUevent e, CUstream s, unsigned flags) {
    return enter(__func__, Need::Context, [&] { record(e, s, flags); });
}

EXPORT CUresult cuEventQuery(CUevent e) {
    return enter(__func__, Need::Init, [&] { uncaptured(e), refuse_during_capture(), completed(e); });
}

EXPORT CUresult cuEventSynchronize(CUevent e) {
    return enter(__func__, Need::Init, [&] {
        uncaptured(e), refuse_during_capture();
        if (e->queue)
            e->queue->run_until(e->position);
        require_no_fault(e->context);
    });
}

// Host wall time: it measures the simulator, not a GPU.
EXPORT CUresult cuEventElapsedTime_v2(float *ms, CUevent start, CUevent end) {
    return enter(__func__, Need::Init, [&] {
        for (CUevent e : {start, end})
            require(*completed(e).milliseconds >= 0 && !(e->flags & CU_EVENT_DISABLE_TIMING),
                    "an unrecorded or untimed event", CUDA_ERROR_INVALID_HANDLE);
        out(ms) = *end->milliseconds - *start->milliseconds;
    });
}

EXPORT CUresult cuStreamBeginCapture_v2(CUstream handle, int mode) {
    return enter(__func__, Need::Context, [&] {
        static u64 ids = 0;
        CUstream s = resolve(handle);
        require(s, "the legacy stream cannot be captured", CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
        require(!s->capture, "the stream is already capturing", CUDA_ERROR_ILLEGAL_STATE);
        require(mode <= CU_STREAM_CAPTURE_MODE_RELAXED, "bad mode");
        s->capture = std::make_shared<Capture>(Capture{s, mode, std::this_thread::get_id(), ++ids});
    });
}

EXPORT CUresult cuStreamEndCapture(CUstream handle, CUgraph *graph) {
    return enter(__func__, Need::Context, [&] {
        CUstream s = resolve(handle);
        require(s && s->capture, "the stream is not capturing", CUDA_ERROR_ILLEGAL_STATE);
        auto c = s->capture;
        require(c->origin == s, "the capture began in another stream", CUDA_ERROR_STREAM_CAPTURE_UNMATCHED);
        require(c->mode == CU_STREAM_CAPTURE_MODE_RELAXED || c->thread == std::this_thread::get_id(),
                "the capture began on another thread", CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD);
        out(graph) = nullptr;
        bool joined = s->after.size() == c->nodes.size();
        std::vector<Work> nodes = c->nodes;
        end_capture(s);
        require(!c->spoilt, "an earlier error spoilt the capture", CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
        require(joined, "a forked stream has not rejoined", CUDA_ERROR_STREAM_CAPTURE_UNJOINED);
        *graph = new CUgraph_st;
        (*graph)->nodes = nodes;
    });
}

EXPORT CUresult cuStreamIsCapturing(CUstream s, int *status) {
    return enter(__func__, Need::Context, [&] { out(status) = capture_status(s, nullptr); });
}

EXPORT CUresult cuThreadExchangeStreamCaptureMode(int *mode) {
    return enter(__func__, Need::Init, [&] { std::swap(out(mode), thread_mode); });
}

EXPORT CUresult cuStreamGetCaptureInfo_v3(CUstream s, int *status, u64 *id, CUgraph *graph,
                                          const void **nodes, const void **edges, const size_t *count) {
    return enter(__func__, Need::Context, [&] {
        out(status) = capture_status(s, id);
        require(!*status || !(graph || nodes || edges || count), "graph nodes are not modelled",
                CUDA_ERROR_NOT_SUPPORTED);
    });
}

EXPORT CUresult cuStreamGetCaptureInfo_v2(CUstream s, int *status, u64 *id, CUgraph *graph,
                                          const void **nodes, const size_t *count) {
    return cuStreamGetCaptureInfo_v3(s, status, id, graph, nodes, nullptr, count);
}
EXPORT CUresult cuStreamGetCaptureInfo(CUstream s, int *status, u64 *id) {
    return enter(__func__, Need::Context, [&] { out(status) = capture_status(s, id); });
}

EXPORT CUresult cuGraphInstantiateWithFlags(CUgraphExec *exec, CUgraph g, unsigned long long) {
    return enter(__func__, Need::Context, [&] { instantiate(exec, g); });
}

EXPORT CUresult cuGraphInstantiate_v2(CUgraphExec *exec, CUgraph g, void *, char *, size_t) {
    return enter(__func__, Need::Context, [&] { instantiate(exec, g); });
}

EXPORT CUresult cuGraphGetNodes(CUgraph g, void *nodes, size_t *count) {
    return enter(__func__, Need::Init, [&] {
        require(!nodes, "only the number of nodes is modelled", CUDA_ERROR_NOT_SUPPORTED);
        out(count) = valid(g, CUDA_ERROR_INVALID_VALUE).nodes.size();
    });
}

EXPORT CUresult cuGraphUpload(CUgraphExec exec, CUstream s) {
    return enter(__func__, Need::Context, [&] { valid(exec, CUDA_ERROR_INVALID_VALUE), resolve(s); });
}

EXPORT CUresult cuGraphLaunch(CUgraphExec exec, CUstream s) {
    return enter(__func__, Need::Context, [&] {
        valid(exec, CUDA_ERROR_INVALID_VALUE), refuse_if_capturing(s);
        submit(s, [nodes = exec->nodes, context = current()] {
            for (const Work &node : nodes)
                if (!context->sticky)
                    node();
        });
    });
}

EXPORT CUresult cuGraphDestroy(CUgraph g) {
    return enter(__func__, Need::Init, [&] { delete &valid(g, CUDA_ERROR_INVALID_VALUE); });
}

EXPORT CUresult cuGraphExecDestroy(CUgraphExec exec) {
    return enter(__func__, Need::Init, [&] { delete &valid(exec, CUDA_ERROR_INVALID_VALUE); });
}
