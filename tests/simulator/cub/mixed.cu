// Compiler output that CUB does not produce, checked against the same code on the host, and one
// program that mixes the runtime with the Driver API.
#include <cooperative_groups.h>
#include <cuda.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cmath>

#include "util.cuh"

#define BOTH __host__ __device__
constexpr int kResults = 24;

template <class To, class From> BOTH uint64_t bits(From x) {
    To raw;
    memcpy(&raw, &x, sizeof raw);
    return raw;
}

struct Pair {
    uint64_t a;
    uint16_t b[3];
};
BOTH __noinline__ Pair shuffleFields(Pair p, int k) {
    p.b[k % 3] ^= p.a;
    if (k & 4)
        return {~p.a, {p.b[2], p.b[1], p.b[0]}};
    return p;
}

// On the host the conversions are NVIDIA's software versions; on the device they are cvt instructions.
BOTH void compute(uint64_t x, uint64_t y, uint64_t *out) {
    float f = ldexpf(float(int32_t(x)), int(y % 60) - 66), g = float(int16_t(y)) + .5f;
    *out++ = bits<uint16_t>(__float2half_rn(f)), *out++ = bits<uint16_t>(__float2half_rz(f));
    *out++ = bits<uint16_t>(__float2half_rd(f)), *out++ = bits<uint16_t>(__float2half_ru(f));
    *out++ = bits<uint16_t>(__float2bfloat16_rn(f)), *out++ = bits<uint16_t>(__float2bfloat16_rz(f));
    *out++ = bits<uint16_t>(__double2half(double(f) * 1.0000001));
    *out++ = bits<uint16_t>(__hadd(__float2half(g), __float2half(f / 1e4f)));
    *out++ = bits<uint16_t>(__hmul(__float2bfloat16(g), __float2bfloat16(f)));
    *out++ = bits<uint32_t>(float(x)), *out++ = bits<uint64_t>(double(int64_t(y))), *out++ = int64_t(f);
    *out++ = bits<uint32_t>(f / g), *out++ = bits<uint32_t>(sqrtf(fabsf(f))),
    *out++ = bits<uint64_t>(sqrt(double(x)));
    *out++ = bits<uint32_t>(fmaf(f, g, f));
    unsigned __int128 wide = (unsigned __int128)x * y + ((unsigned __int128)y << 64 | x);
    *out++ = wide >> 61, *out++ = x / (y >> y % 64 | 1), *out++ = int64_t(x) % (int32_t(y) | 2);
    *out++ = int8_t(x) * int16_t(y) >> (y & 7), *out++ = x << (y & 63) | x >> (-y & 63);
    uint8_t table[32] = {};
    for (uint64_t k = y; k; k >>= 5)
        table[k & 31] += k >> 3;
    *out++ = table[x & 31];
    Pair p = shuffleFields({x, {uint16_t(y), 2, 3}}, y & 7);
    *out++ = p.a, *out++ = p.b[0] + 3 * p.b[1] + 7 * p.b[2];
}

__global__ void computeAll(const uint64_t *in, uint64_t *out) {
    int t = blockIdx.x * 128 + threadIdx.y * 16 + threadIdx.x;
    compute(in[2 * t], in[2 * t + 1], out + t * kResults);
}

__global__ void rotate(uint32_t *v) {
    auto grid = cooperative_groups::this_grid();
    uint32_t next = v[(grid.thread_rank() + 1) % grid.size()];
    grid.sync();
    v[grid.thread_rank()] = next;
}

int main() {
    CUcontext context;
    if (cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0) || cuCtxSetCurrent(context))
        return 2;
    constexpr int n = 8192;
    {
        auto h = uniform<uint64_t>(2 * n);
        std::vector<uint64_t> want(n * kResults), got = want;
        for (int t = 0; t < n; t++)
            compute(h[2 * t], h[2 * t + 1], &want[t * kResults]);
        Dev<uint64_t> in(h);
        CUdeviceptr out;
        if (cuMemAlloc(&out, got.size() * 8))
            return 2;
        computeAll<<<n / 128, dim3(16, 8)>>>(in.p, reinterpret_cast<uint64_t *>(out));
        if (cuMemcpyDtoH(got.data(), out, got.size() * 8) || cuMemFree(out))
            return 2;
        size_t at = std::mismatch(got.begin(), got.end(), want.begin()).first - got.begin();
        if (at < got.size())
            printf("result %zu: %lx, not %lx\n", at % kResults, got[at], want[at]);
        expect(got == want, "device arithmetic equals host arithmetic", n);

        auto order = indices(n);
        Dev<uint32_t> v(order);
        void *args[] = {&v.p};
        CK(cudaLaunchCooperativeKernel(reinterpret_cast<void *>(rotate), n / 64, 64, args));
        std::rotate(order.begin(), order.begin() + 1, order.end());
        expect(v.get() == order, "cooperative grid.sync", n);
    }
    cuDevicePrimaryCtxRelease(0);
    return failures != 0;
}
