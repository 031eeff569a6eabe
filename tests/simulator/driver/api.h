// The objects behind Driver API handles, and the frame that every entry point runs in.
#pragma once
#include <deque>
#include <functional>
#include <memory>
#include <set>

#include "counters/sass.h"
#include "counters/toolchain.h"
#include "machine/machine.h"

#define EXPORT extern "C" __attribute__((visibility("default")))

namespace sim {

// Keeps the set of live objects of a type, so that stale and wild handles are refused.
template <class T> struct Tracked {
    static std::set<T *> &live() {
        static auto &all = *new std::set<T *>;
        return all;
    }
    Tracked() {
        live().insert(static_cast<T *>(this));
    }
    Tracked(const Tracked &) = delete;
    ~Tracked() {
        live().erase(static_cast<T *>(this));
    }
};

using Work = std::function<void()>;
struct Capture;

// A stream's work that has yet to run. Under PTXSIM_DEFER it runs only when something waits for it.
struct Queue {
    std::deque<Work> pending;
    u64 started = 0;
    u64 end() const {
        return started + pending.size();
    }
    void run_until(u64 position);
};

// A loaded PTX text. Graphs share it, so it may outlive its module handle.
struct Image {
    std::string source;
    std::map<std::string, Kernel> kernels;
    std::optional<Assembly> assembly;
    std::optional<std::string> listing;
    std::map<std::string, SassModel> sass;
};

} // namespace sim

struct CUctx_st : sim::Tracked<CUctx_st> {
    int device = 0, retains = 0;
    unsigned flags = 0;
    bool primary = false, active = false;
    CUresult sticky = CUDA_SUCCESS;
    sim::u64 id = 0;
    int multiprocessors = 0;
    CUcontext green_of = nullptr; // the primary context, which owns whatever is made under a green one
    std::shared_ptr<sim::Queue> queue = std::make_shared<sim::Queue>(); // of the legacy and blocking streams
};

struct CUfunc_st : sim::Tracked<CUfunc_st> {
    CUmodule module;
    const sim::Kernel *kernel;
    sim::Resources resources; // all zero without ptxas
    int max_dynamic_shared, carveout = -1;
    int registers() const {
        return resources.registers ? resources.registers : 32;
    }
};

struct CUmod_st : sim::Tracked<CUmod_st> {
    CUcontext context;
    std::shared_ptr<sim::Image> image;
    std::map<std::string, sim::u64> globals;
    std::map<std::string, CUfunc_st> functions;
    int target;
    std::shared_ptr<int> launches = std::make_shared<int>(); // each pending launch holds a copy
    ~CUmod_st();
};

struct CUstream_st : sim::Tracked<CUstream_st> {
    CUcontext context, share; // they differ for a stream of a green context
    std::shared_ptr<sim::Queue> queue;
    unsigned flags = 0;
    int priority = 0;
    static inline sim::u64 created = 0;
    const sim::u64 id = ++created << 20; // a legacy stream has its context's id
    bool implicit = false;               // a per-thread default stream
    std::shared_ptr<sim::Capture> capture;
    std::set<size_t> after; // the captured nodes that new work follows
};

struct CUevent_st : sim::Tracked<CUevent_st> {
    CUcontext context;
    unsigned flags;
    std::shared_ptr<double> milliseconds = std::make_shared<double>(-1);
    std::shared_ptr<sim::Queue> queue; // where it was last recorded, and how far along
    sim::u64 position = 0;
    std::shared_ptr<sim::Capture> capture;
    std::set<size_t> after;
};

struct CUgraph_st : sim::Tracked<CUgraph_st> {
    std::vector<sim::Work> nodes;
};
struct CUgraphExec_st : sim::Tracked<CUgraphExec_st> {
    std::vector<sim::Work> nodes;
};
struct CUlinkState_st : sim::Tracked<CUlinkState_st> {
    std::vector<int> options;
    void **values;
    std::string ptx, output;
};
struct CUmemPoolHandle_st : sim::Tracked<CUmemPoolHandle_st> {
    std::map<int, sim::u64> attributes;
};

namespace sim {

// What must hold before an entry point runs. Context also means that no fault is pending.
enum class Need { Nothing, Init, AnyContext, Context };
CUresult enter(const char *function, Need, const Work &body);

inline void require(bool ok, const char *why, CUresult code = CUDA_ERROR_INVALID_VALUE) {
    if (!ok)
        throw Error{code, why};
}
template <class T> T &out(T *pointer) {
    return require(pointer, "null pointer argument"), *pointer;
}
template <class T> T &valid(T *handle, CUresult code = CUDA_ERROR_INVALID_HANDLE) {
    return require(T::live().count(handle), "invalid or destroyed handle", code), *handle;
}

// The top of the thread's stack, and the context that owns what is made under it.
CUcontext current_share();
CUcontext current();
void check_device(CUdevice);
CUcontext retain_primary(CUdevice);
void release_primary(CUdevice);
void destroy_resources(CUcontext);
void note_leak(const std::string &);

// Runs or queues work, or records it if the stream is capturing.
void submit(CUstream, const Work &);
void finish(CUstream);
void finish_all();
void create_stream(CUstream *result, CUcontext share, unsigned flags, int priority);
CUcontext context_of(CUstream);
CUcontext share_of(CUstream);
Capture *capture_of(CUstream);
std::set<u64> &captured_allocations(Capture &);
// Both fail, and spoil the capture, where the real driver does.
void refuse_during_capture();
void synchronise_context();

int max_threads_per_block(const CUfunc_st &);

void record_launch(const Launch &, Image &, const Resources &);
void record_transfer(const char *kind, const char *direction, u64 bytes);

} // namespace sim
