// Inputs, made on the device. An element depends only on its position.
#include "job.h"

#include <algorithm>
#include <cmath>

enum Kind { UNIFORM, NORMAL, ZIPF, FEW, EQUAL, ASCENDING, BITS20, AND3, RUNS };
enum { MEAN_TAIL = 12, JITTER = 5 };

ANYWHERE static u64 draw(Column keys, Kind kind, u64 i) {
    u64 first = mix(i), second = mix(first), integer = 42;
    double u = (double(first >> 11) + 0.5) * 0x1p-53, v = double(second >> 11) * 0x1p-53;
    switch (kind) {
    case UNIFORM: return keys.set(i, first, 2000 * u - 1000);
    case NORMAL: {
        double z = sqrt(-2 * log(u)) * cos(6.283185307179586 * v);
        return keys.set(i, u64(1e6 * z + 1e9), z);
    }
    case FEW: return keys.set(i, mix(first % 100), double(first % 100) * 1.37);
    case ZIPF: integer = u64(exp(20 * u)); break;
    case ASCENDING: integer = i; break;
    case BITS20: integer = first >> 44; break;
    case AND3: integer = first & second & mix(second); break;
    case RUNS: integer = mix((i + first % 3) / 4); break;
    case EQUAL: break;
    }
    return keys.set(i, integer, double(integer));
}

void make_keys(Column keys, u64 count, const std::string &kind) {
    const std::vector<std::string> names = {"uniform",   "normal", "zipf", "few", "equal",
                                            "ascending", "20bit",  "and3", "runs"};
    auto found = std::find(names.begin(), names.end(), kind);
    if (found == names.end())
        throw std::runtime_error("there are no keys '" + kind + "'");
    Kind chosen = Kind(found - names.begin());
    sum_of(count, [=] ANYWHERE(u64 i) { return draw(keys, chosen, i); });
}

void make_ramp(Column column, u64 count, u64 step) {
    sum_of(count, [=] ANYWHERE(u64 i) { return column.set(i, i * step); });
}

u64 string_bytes(const Case &c) {
    return c.total * (c.prefix + MEAN_TAIL) + JITTER;
}

// After the prefix come 8 to 16 letters.
void make_strings(const Case &c, const Buffers &b) {
    int *starts = static_cast<int *>(b.in);
    u8 *text = b.bytes;
    u64 prefix = c.prefix;
    sum_of(c.total + 1, [=] ANYWHERE(u64 i) {
        starts[i] = int(i * (prefix + MEAN_TAIL) + mix(i) % JITTER);
        return u64(0);
    });
    sum_of(c.total, [=] ANYWHERE(u64 i) {
        for (u64 j = 0; j < u64(starts[i + 1] - starts[i]); j++)
            text[starts[i] + j] = j < prefix ? 'x' : 'a' + mix(32 * i + j - prefix) % 26;
        return u64(0);
    });
}

// Ragged lengths are log-normal. `onebig` gives nine tenths of the elements to one segment.
std::vector<int> segment_offsets(const Case &c) {
    std::vector<double> ends(c.rows + 1);
    bool ragged = c.layout == "ragged";
    for (u64 i = 0; i < c.rows; i++) {
        double z = -6;
        for (u64 j = 0; j < 12; j++)
            z += double(mix(i * 12 + j) >> 11) * 0x1p-53;
        ends[i + 1] = ends[i] + (ragged ? exp(1.5 * z) : i == 1 ? 9 * double(c.rows) : 1);
    }
    std::vector<int> offsets(ends.size());
    for (size_t i = 0; i < ends.size(); i++)
        offsets[i] = int(llround(ends[i] / ends.back() * double(c.total)));
    return offsets;
}
