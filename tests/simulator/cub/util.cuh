// Helpers shared by the CUB checks and baselines.
#pragma once
#include <cuda_runtime.h>

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <numeric>
#include <random>
#include <string>
#include <vector>

#define CK(call) \
    do { \
        if (cudaError_t e_ = (call)) { \
            fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, cudaGetErrorString(e_)); \
            exit(2); \
        } \
    } while (0)

// An owning device array.
template <class T> struct Dev {
    T *p = nullptr;
    size_t n;
    explicit Dev(size_t n) : n(n) {
        CK(cudaMalloc(&p, n * sizeof(T)));
    }
    explicit Dev(const std::vector<T> &h) : Dev(h.size()) {
        CK(cudaMemcpy(p, h.data(), n * sizeof(T), cudaMemcpyHostToDevice));
    }
    Dev(const Dev &) = delete;
    ~Dev() {
        cudaFree(p);
    }
    std::vector<T> get() const {
        std::vector<T> h(n);
        CK(cudaMemcpy(h.data(), p, n * sizeof(T), cudaMemcpyDeviceToHost));
        return h;
    }
};

// Runs a two-phase CUB call and returns its temporary bytes.
template <class F> size_t twoPhase(F f) {
    size_t bytes = 0;
    CK(f(nullptr, bytes));
    Dev<char> temp(bytes);
    CK(f(temp.p, bytes));
    CK(cudaDeviceSynchronize());
    return bytes;
}
#define CUB(fn, ...) twoPhase([&](void *t_, size_t &b_) { return cub::fn(t_, b_, __VA_ARGS__); })

// Uniform integers over the whole type, or uniform floats in (-1000, 1000).
template <class T> std::vector<T> uniform(size_t n, uint64_t seed = 1) {
    std::mt19937_64 rng(seed);
    std::vector<T> v(n);
    for (T &x : v) {
        if constexpr (std::is_integral_v<T>)
            x = T(rng());
        else
            x = T(double(rng() >> 11) * 0x1p-53 * 2000 - 1000);
    }
    return v;
}

inline std::vector<uint32_t> indices(size_t n) {
    std::vector<uint32_t> v(n);
    std::iota(v.begin(), v.end(), 0u);
    return v;
}

template <class T> bool sameBits(const std::vector<T> &a, const std::vector<T> &b) {
    return a.size() == b.size() && (a.empty() || !memcmp(a.data(), b.data(), a.size() * sizeof(T)));
}

inline int failures = 0;
inline void expect(bool ok, const std::string &what, size_t n) {
    printf("%s %s n=%zu\n", ok ? "ok  " : "FAIL", what.c_str(), n);
    failures += !ok;
}

// The problem sizes named on the command line.
inline std::vector<int> sizes(int argc, char **argv) {
    std::vector<int> v;
    for (int i = 1; i < argc; i++)
        v.push_back(atoi(argv[i]));
    return v;
}
