// Basic types, errors and the environment configuration.
#pragma once
#include <cstdint>
#include <cstring>
#include <string>
#include <vector>

#include "driver/abi.h"

namespace sim {

using u8 = uint8_t;
using u16 = uint16_t;
using u32 = uint32_t;
using u64 = uint64_t;
using s8 = int8_t;
using s16 = int16_t;
using s32 = int32_t;
using s64 = int64_t;

// Thrown by every layer; `code` is the CUresult that the API reports.
struct Error {
    int code;
    std::string text;
};

std::string format(const char *fmt, ...) __attribute__((format(printf, 1, 2)));
void report(const std::string &text); // one diagnostic on stderr

template <class To, class From> To bit_cast(From from) {
    static_assert(sizeof(To) == sizeof(From));
    To to;
    memcpy(&to, &from, sizeof to);
    return to;
}

inline u64 align_up(u64 x, u64 a) {
    return (x + a - 1) / a * a;
}

// The splitmix64 finaliser.
inline u64 mix(u64 x) {
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
    x = (x ^ x >> 27) * 0x94d049bb133111eb;
    return x ^ x >> 31;
}

u64 hash_bytes(const void *data, size_t size);
void fill_garbage(void *data, size_t size);

enum class BlockOrder { Index, Random, Reverse };

struct Config {
    // The modelled device.
    int sm, multiprocessors, threads_per_sm, blocks_per_sm, shared_per_sm, shared_opt_in, shared_reserved,
        l2_bytes;
    int devices, driver_version, mps_percentage;
    u64 memory;
    // Scheduling.
    bool seeded;
    u64 seed, livelock_limit;
    BlockOrder block_order;
    u64 resident_blocks;
    bool idle, deferred;
    // Checks and output.
    bool races, leaks, ptxas, quiet;
    std::string stats_path, profile_path, fail_call;
    u64 fail_at;
};
const Config &config();

} // namespace sim
