// Occupancy and kernel launch.
#include <algorithm>
#include <array>

#include "driver/api.h"

using namespace sim;

namespace {

// Registers are given out in units of 256 per warp, from four files of 16384.
int warps_by_registers(const CUfunc_st &f) {
    return 16384 / align_up(f.registers() * 32, 256) * 4;
}

int blocks_per_sm(const CUfunc_st &f, int threads, size_t dynamic_shared) {
    const Config &c = config();
    require(threads > 0, "the block size must be positive");
    if (threads > 1024 || dynamic_shared > size_t(f.max_dynamic_shared))
        return 0;
    int warps = (threads + 31) / 32;
    u64 shared =
        align_up(f.kernel->static_shared + dynamic_shared + c.shared_reserved, c.sm >= 80 ? 128 : 256);
    return std::min({c.blocks_per_sm, c.threads_per_sm / 32 / warps, warps_by_registers(f) / warps,
                     int(c.shared_per_sm / std::max<u64>(shared, 1))});
}

std::vector<u8> pack_params(const Kernel &k, void **params, void **extra) {
    std::vector<u8> packed(k.param_bytes);
    require(!params || !extra, "both kernelParams and extra are given");
    require(params || extra || k.params.empty(), "the kernel's parameters are missing");
    for (size_t n = 0; params && n < k.params.size(); n++) {
        require(params[n], "a null entry in kernelParams");
        memcpy(&packed[k.params[n].offset], params[n], k.params[n].size);
    }
    if (!extra)
        return packed;
    void *buffer = nullptr;
    size_t size = 0;
    for (; *extra != CU_LAUNCH_PARAM_END; extra += 2) {
        require(*extra == CU_LAUNCH_PARAM_BUFFER_POINTER || *extra == CU_LAUNCH_PARAM_BUFFER_SIZE,
                "unknown key in extra");
        if (*extra == CU_LAUNCH_PARAM_BUFFER_POINTER)
            buffer = extra[1];
        else
            size = out(static_cast<size_t *>(extra[1]));
    }
    require(size <= k.param_bytes, "the buffer is larger than the kernel's parameters",
            CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES);
    require(size == k.param_bytes && (buffer || !size), "the buffer is smaller than the kernel's parameters");
    std::copy_n(static_cast<u8 *>(buffer), size, packed.data());
    return packed;
}

// A fault is printed now and returned by later calls, since a real launch is asynchronous.
void run(Launch launch, bool cooperative, CUcontext context, Image &image, const Resources &resources) {
    if (context->sticky)
        return;
    if (cooperative) {
        Allocation &workspace = memory().allocate(Allocation::Variable, 64, context);
        memset(workspace.host, 0, workspace.size);
        launch.grid_workspace = workspace.base;
    }
    try {
        execute(launch);
        record_launch(launch, image, resources);
    } catch (const Error &e) {
        report("kernel fault: " + e.text);
        context->sticky = e.code;
    }
    if (cooperative)
        memory().release(launch.grid_workspace);
}

using Dims = std::array<u32, 3>;

void launch_kernel(CUfunction f, Dims grid, Dims block, u32 shared, CUstream stream, void **params,
                   void **extra, bool cooperative) {
    const Kernel &k = *valid(f).kernel;
    CUcontext context = f->module->context;
    require(context == current() && context == context_of(stream),
            "the function or stream is of another context", CUDA_ERROR_INVALID_HANDLE);
    require(grid[0] - 1 < INT32_MAX && grid[1] - 1 < 65535 && grid[2] - 1 < 65535,
            "a grid dimension is zero or too large");
    require(block[0] - 1 < 1024 && block[1] - 1 < 1024 && block[2] - 1 < 64,
            "a block dimension is zero or too large");
    Launch launch{};
    launch.kernel = &k, launch.dynamic_shared = shared, launch.stats = !config().stats_path.empty();
    std::copy_n(grid.data(), 3, launch.grid), std::copy_n(block.data(), 3, launch.block);
    require(launch.threads() <= 1024, "more than 1024 threads in a block");
    require(!k.max_threads || launch.threads() <= k.max_threads, "the block is larger than .maxntid");
    require(!k.required_threads[0] || std::equal(block.begin(), block.end(), k.required_threads),
            "the block differs from .reqntid");
    require(int(launch.threads()) <= warps_by_registers(*f) * 32, "the block needs too many registers",
            CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES);
    require(shared <= u32(f->max_dynamic_shared),
            "dynamic shared memory exceeds CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES");
    u64 capacity = u64(blocks_per_sm(*f, launch.threads(), shared)) * share_of(stream)->multiprocessors;
    require(!cooperative || launch.blocks() <= capacity, "the grid cannot be resident at once",
            CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE);
    launch.resident_blocks = cooperative ? capacity : std::min(capacity, config().resident_blocks);
    launch.params = pack_params(k, params, extra);
    if (config().idle)
        return;
    submit(stream, [=, image = f->module->image, resources = f->resources,
                    pending = capture_of(stream) ? nullptr : f->module->launches] {
        run(launch, cooperative, context, *image, resources);
    });
}

void best_block_size(int *grid, int *block, CUfunction f, CUoccupancyB2DSize shared_for, size_t shared,
                     int limit) {
    int best = out(grid) = out(block) = 0, most = max_threads_per_block(valid(f));
    for (int threads = limit > 0 ? std::min(limit, most) : most; threads > 0;
         threads = (threads - 1) / 32 * 32) {
        int blocks = blocks_per_sm(*f, threads, shared_for ? shared_for(threads) : shared);
        if (blocks * threads > best)
            best = blocks * threads, *block = threads, *grid = blocks * config().multiprocessors;
    }
}

} // namespace

int sim::max_threads_per_block(const CUfunc_st &f) {
    const u32 *exact = f.kernel->required_threads;
    int declared = exact[0]                ? exact[0] * exact[1] * exact[2]
                   : f.kernel->max_threads ? f.kernel->max_threads
                                           : 1024;
    return std::min({1024, declared, warps_by_registers(f) * 32});
}

EXPORT CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int *n, CUfunction f, int threads,
                                                            size_t shared) {
    return enter(__func__, Need::Context, [&] { out(n) = blocks_per_sm(valid(f), threads, shared); });
}

EXPORT CUresult cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int *n, CUfunction f, int threads,
                                                                     size_t shared, unsigned) {
    return enter(__func__, Need::Context, [&] { out(n) = blocks_per_sm(valid(f), threads, shared); });
}

EXPORT CUresult cuOccupancyMaxPotentialBlockSize(int *grid, int *block, CUfunction f,
                                                 CUoccupancyB2DSize shared_for, size_t shared, int limit) {
    return enter(__func__, Need::Context,
                 [&] { best_block_size(grid, block, f, shared_for, shared, limit); });
}

EXPORT CUresult cuOccupancyMaxPotentialBlockSizeWithFlags(int *grid, int *block, CUfunction f,
                                                          CUoccupancyB2DSize shared_for, size_t shared,
                                                          int limit, unsigned) {
    return enter(__func__, Need::Context,
                 [&] { best_block_size(grid, block, f, shared_for, shared, limit); });
}

EXPORT CUresult cuLaunchKernel(CUfunction f, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by,
                               unsigned bz, unsigned shared, CUstream s, void **params, void **extra) {
    return enter(__func__, Need::Context, [&] {
        launch_kernel(f, {gx, gy, gz}, {bx, by, bz}, shared, s, params, extra, false);
    });
}

EXPORT CUresult cuLaunchCooperativeKernel(CUfunction f, unsigned gx, unsigned gy, unsigned gz, unsigned bx,
                                          unsigned by, unsigned bz, unsigned shared, CUstream s,
                                          void **params) {
    return enter(__func__, Need::Context, [&] {
        launch_kernel(f, {gx, gy, gz}, {bx, by, bz}, shared, s, params, nullptr, true);
    });
}

EXPORT CUresult cuLaunchKernelEx(const CUlaunchConfig *c, CUfunction f, void **params, void **extra) {
    return enter(__func__, Need::Context, [&] {
        bool cooperative = false;
        for (unsigned k = 0; k < out(c).num_attrs; k++) {
            const CUlaunchAttribute &a = (&out(c->attrs))[k];
            if (a.id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE)
                cooperative = a.value.cooperative;
            if (a.id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION)
                require(a.value.cluster_dim.x * a.value.cluster_dim.y * a.value.cluster_dim.z == 1,
                        "clusters are not modelled", CUDA_ERROR_NOT_SUPPORTED);
        }
        launch_kernel(f, {c->grid_dim_x, c->grid_dim_y, c->grid_dim_z},
                      {c->block_dim_x, c->block_dim_y, c->block_dim_z}, c->shared_mem_bytes, c->h_stream,
                      params, extra, cooperative);
    });
}
