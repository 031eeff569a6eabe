#include "common.h"

#include <cstdarg>
#include <cstdio>
#include <cstdlib>

namespace sim {

std::string format(const char *fmt, ...) {
    va_list args;
    va_start(args, fmt);
    char *text = nullptr;
    int n = vasprintf(&text, fmt, args);
    va_end(args);
    if (n < 0)
        return fmt;
    std::string result(text, n);
    free(text);
    return result;
}

void report(const std::string &text) {
    if (!config().quiet)
        fprintf(stderr, "ptxsim: %s\n", text.c_str());
}

u64 hash_bytes(const void *data, size_t size) {
    u64 h = size;
    auto p = static_cast<const u8 *>(data);
    for (u64 word; size >= 8; p += 8, size -= 8) {
        memcpy(&word, p, 8);
        h = (h ^ h >> 29 ^ word) * 0x9e3779b97f4a7c15;
    }
    while (size--)
        h = mix(h + *p++);
    return mix(h);
}

void fill_garbage(void *data, size_t size) {
    static u64 state = config().seed;
    u64 x = mix(++state) | 1;
    auto p = static_cast<u8 *>(data);
    for (size_t i = 0; i < size / 8; i++) {
        u64 word = x * (i + 1) | 0x0101010101010101;
        memcpy(p + i * 8, &word, 8);
    }
    if (size % 8)
        memset(p + size / 8 * 8, 0xa5, size % 8);
}

namespace {

[[noreturn]] void bad_setting(const char *name) {
    fprintf(stderr, "ptxsim: bad value for %s: '%s'\n", name, getenv(name));
    _Exit(2);
}

std::string text(const char *name) {
    const char *value = getenv(name);
    return value ? value : "";
}

// A number with an optional K, M or G suffix.
u64 number(const char *name, u64 fallback, u64 least = 0) {
    std::string s = text(name);
    if (s.empty())
        return fallback;
    char *end;
    u64 value = strtoull(s.c_str(), &end, 10);
    std::string unit = end;
    int shift = unit.empty() ? 0 : unit == "K" ? 10 : unit == "M" ? 20 : unit == "G" ? 30 : -1;
    if (!isdigit(s[0]) || shift < 0 || value < least)
        bad_setting(name);
    return value << shift;
}

Config read_config() {
    static const struct {
        int sm, sms, threads, blocks, shared_kb, l2_mb, memory_gb;
    } models[] = {
        {75, 40, 1024, 16, 64, 4, 16},     {80, 108, 2048, 32, 164, 40, 80},
        {86, 82, 1536, 16, 100, 6, 24},    {89, 128, 1536, 24, 100, 72, 24},
        {90, 132, 2048, 32, 228, 50, 80},  {100, 148, 2048, 32, 228, 126, 180},
        {120, 170, 1536, 24, 100, 96, 32},
    };
    Config c{};
    c.sm = number("PTXSIM_SM", 90);
    for (auto &m : models) {
        if (m.sm != c.sm)
            continue;
        c.multiprocessors = number("PTXSIM_SMS", m.sms, 1);
        c.threads_per_sm = m.threads;
        c.blocks_per_sm = m.blocks;
        c.shared_per_sm = m.shared_kb << 10;
        c.shared_reserved = m.sm >= 80 ? 1024 : 0;
        c.shared_opt_in = c.shared_per_sm - c.shared_reserved;
        c.l2_bytes = m.l2_mb << 20;
        c.memory = number("PTXSIM_MEM", u64(m.memory_gb) << 30);
    }
    if (!c.multiprocessors)
        bad_setting("PTXSIM_SM");
    c.devices = number("PTXSIM_DEVICES", 1);
    c.driver_version = number("PTXSIM_DRIVER_VERSION", 13000, 10000);
    c.mps_percentage = number("CUDA_MPS_ACTIVE_THREAD_PERCENTAGE", 0, 1);

    c.seeded = !text("PTXSIM_SEED").empty();
    c.seed = number("PTXSIM_SEED", 0);
    c.livelock_limit = number("PTXSIM_LIVELOCK", 200 << 20, 1);
    c.resident_blocks = text("PTXSIM_RESIDENT") == "max" ? ~0ull : number("PTXSIM_RESIDENT", 8, 1);
    std::string order = text("PTXSIM_BLOCK_ORDER");
    if (order == "random" || (order.empty() && c.seeded))
        c.block_order = BlockOrder::Random;
    else if (order == "reverse")
        c.block_order = BlockOrder::Reverse;
    else if (order == "index" || order.empty())
        c.block_order = BlockOrder::Index;
    else
        bad_setting("PTXSIM_BLOCK_ORDER");

    c.idle = number("PTXSIM_IDLE", 0);
    c.deferred = number("PTXSIM_DEFER", 0);
    c.races = number("PTXSIM_RACES", 0);
    c.leaks = number("PTXSIM_LEAKS", 0);

    c.quiet = number("PTXSIM_QUIET", 0);
    c.stats_path = text("PTXSIM_STATS");
    c.profile_path = text("PTXSIM_PROFILE");
    c.ptxas = number("PTXSIM_PTXAS", !c.stats_path.empty() || !c.profile_path.empty());
    if (std::string fail = text("PTXSIM_FAIL"); !fail.empty()) {
        size_t colon = fail.find(':');
        c.fail_call = fail.substr(0, colon);
        c.fail_at = colon == fail.npos ? 0 : strtoull(&fail[colon + 1], nullptr, 10);
        if (!c.fail_at)
            bad_setting("PTXSIM_FAIL");
    }
    return c;
}

} // namespace

const Config &config() {
    static const Config &c = *new Config(read_config()); // outlives exit handlers
    return c;
}

} // namespace sim
