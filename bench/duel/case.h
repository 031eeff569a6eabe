// One case of the duel, and the calls that may take it.
#pragma once
#include <cstdint>
#include <string>
#include <vector>

using u8 = uint8_t;
using u16 = uint16_t;
using u32 = uint32_t;
using u64 = uint64_t;

// bench/cases.py explains the words.
struct Case {
    std::string op, type, keys = "uniform", payload = "none", layout = "flat", structure;
    u64 rows = 1, n = 0, k = 0, prefix = 0, total = 0;
};

// Device memory. Each contender reads the same inputs, and has outputs of its own.
struct Buffers {
    void *in, *values_in;
    u8 *bytes;    // a select's mask, or the text of strings
    int *offsets; // of the rows, where 32 bits hold them
    void *out, *values_out;
    u64 *count;
    void *stream;
};

// With a null `temporary`, a call only sets `bytes`. It returns a cudaError_t, or NOT_TAKEN.
using Call = int(const Case &c, const Buffers &b, void *temporary, size_t &bytes);
enum { NOT_TAKEN = -1 };

struct Rival {
    const char *name;
    Call *call;
    bool waits; // for the device, so that no graph can hold it
};
std::vector<Rival> rivals();
std::string rivals_version();
