// Loops on the device, and its clock. Under nvcc that is the GPU. Under a plain C++ compiler it is the
// oracle, whose memory is the host's, so the tests reach the inputs and the checks without a toolkit.
#pragma once
#include "case.h"

#include <accy/accy.h>
#include <chrono>
#include <functional>
#include <stdexcept>

using Work = std::function<void()>;

#ifdef __CUDACC__
#include <cuda_runtime.h>

#define ANYWHERE __host__ __device__
constexpr accy_device DEVICE = ACCY_DEVICE_CUDA;

inline void require(int result) {
    if (result)
        throw std::runtime_error(cudaGetErrorString(cudaError_t(result)));
}

inline void *make_stream() {
    cudaStream_t stream;
    require(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    return stream;
}

template <class Term> __global__ void add_terms(u64 count, Term term, unsigned long long *total) {
    u64 sum = 0;
    for (u64 i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x)
        sum += term(i);
    if (sum)
        atomicAdd(total, sum);
}

// It waits for all earlier work.
template <class Term> u64 sum_of(u64 count, Term term) {
    static unsigned long long *total;
    u64 sum = 0;
    if (!total)
        require(cudaMalloc(&total, sizeof sum));
    require(cudaDeviceSynchronize());
    require(cudaMemset(total, 0, sizeof sum));
    add_terms<<<std::min<u64>(count / 4096 + 1, 1024), 256>>>(count, term, total);
    require(cudaGetLastError());
    require(cudaMemcpy(&sum, total, sizeof sum, cudaMemcpyDeviceToHost));
    return sum;
}

inline double elapsed_us(void *stream, const Work &work) {
    static cudaEvent_t start, stop;
    float milliseconds = 0;
    if (!start)
        require(cudaEventCreate(&start)), require(cudaEventCreate(&stop));
    require(cudaEventRecord(start, cudaStream_t(stream)));
    work();
    require(cudaEventRecord(stop, cudaStream_t(stream)));
    require(cudaEventSynchronize(stop));
    require(cudaEventElapsedTime(&milliseconds, start, stop));
    return 1e3 * milliseconds;
}

// Captures the work in a graph, and hands `use` its replay.
inline void with_graph(void *stream, const Work &work, const std::function<void(const Work &)> &use) {
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    require(cudaStreamBeginCapture(cudaStream_t(stream), cudaStreamCaptureModeRelaxed));
    work();
    require(cudaStreamEndCapture(cudaStream_t(stream), &graph));
    require(cudaGraphInstantiate(&executable, graph, 0));
    use([&] { require(cudaGraphLaunch(executable, cudaStream_t(stream))); });
    require(cudaGraphExecDestroy(executable));
    require(cudaGraphDestroy(graph));
}

#else

#define ANYWHERE
constexpr accy_device DEVICE = ACCY_DEVICE_ORACLE;

inline void require(int result) {
    if (result)
        throw std::runtime_error("error " + std::to_string(result));
}

inline void *make_stream() {
    return nullptr;
}

template <class Term> u64 sum_of(u64 count, Term term) {
    u64 sum = 0;
    for (u64 i = 0; i < count; i++)
        sum += term(i);
    return sum;
}

inline double elapsed_us(void *, const Work &work) {
    auto start = std::chrono::steady_clock::now();
    work();
    return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count();
}

inline void with_graph(void *, const Work &work, const std::function<void(const Work &)> &use) {
    use(work);
}
#endif

ANYWHERE inline u64 mix(u64 x) {
    x = (x + 1) * 0x9e3779b97f4a7c15;
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
    x = (x ^ x >> 27) * 0x94d049bb133111eb;
    return x ^ x >> 31;
}

// An array of unsigned integers or of floats. A size of 0 means that there is none.
struct Column {
    void *data;
    u32 size;
    bool is_float;

    template <class T> ANYWHERE T &at(u64 i) const {
        return static_cast<T *>(data)[i];
    }
    ANYWHERE u64 bits(u64 i) const {
        return size == 1 ? at<u8>(i) : size == 2 ? at<u16>(i) : size == 4 ? at<u32>(i) : at<u64>(i);
    }
    ANYWHERE double real(u64 i) const {
        return size == 4 ? at<float>(i) : at<double>(i);
    }
    // It returns 0, as a term of sum_of.
    ANYWHERE u64 set(u64 i, u64 integer, double number = 0) const {
        switch (is_float ? -int(size) : int(size)) {
        case -8: at<double>(i) = number; break;
        case -4: at<float>(i) = float(number); break;
        case 1: at<u8>(i) = u8(integer); break;
        case 2: at<u16>(i) = u16(integer); break;
        case 4: at<u32>(i) = u32(integer); break;
        default: at<u64>(i) = integer; break;
        }
        return 0;
    }
};
