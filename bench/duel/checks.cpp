// Checks results on the device, in linear time and without sorting. Each check adds up terms that come to 0.
#include "job.h"

#include <cmath>

struct View {
    Column in, out, places; // `places` is the payload: where each result came from
    const u8 *bytes;
    const int *offsets; // null for rows of one length
    u64 rows, n, total, k, results;
    bool strings, descending, places_in_row;

    ANYWHERE u64 start(u64 row) const {
        return offsets ? offsets[row] : row * n;
    }

    ANYWHERE u64 row_of(u64 i) const {
        u64 low = 0, high = rows;
        while (offsets && high - low > 1)
            (start((low + high) / 2) <= i ? low : high) = (low + high) / 2;
        return offsets ? low : i / n;
    }

    ANYWHERE u64 source(u64 row, u64 result) const {
        return places.bits(result) + (places_in_row ? start(row) : 0);
    }

    ANYWHERE int compare_strings(u64 i, u64 j) const {
        u64 x = in.bits(i), y = in.bits(j), x_end = in.bits(i + 1), y_end = in.bits(j + 1);
        while (x < x_end && y < y_end && bytes[x] == bytes[y])
            x++, y++;
        return (x < x_end ? bytes[x] : -1) - (y < y_end ? bytes[y] : -1);
    }

    // The inputs have no NaN.
    ANYWHERE int compare(Column x, u64 i, Column y, u64 j) const {
        int order = strings      ? compare_strings(i, j)
                    : x.is_float ? (x.real(i) > y.real(j)) - (x.real(i) < y.real(j))
                                 : (x.bits(i) > y.bits(j)) - (x.bits(i) < y.bits(j));
        return descending ? -order : order;
    }

    // In the stable order of the inputs.
    ANYWHERE bool precedes(u64 i, u64 j) const {
        int order = compare(in, i, in, j);
        return order < 0 || (!order && i < j);
    }

    ANYWHERE u64 wrapped(u64 sum) const {
        return sum << (64 - 8 * in.size);
    }

    // A float sum is rounded as part of totals about as large as itself, or as a walk of steps up to 1000.
    ANYWHERE double slack(double sum, u64 steps) const {
        return (fabs(sum) + 1000 * sqrt(double(steps))) * (in.size == 4 ? 0x1p-18 : 0x1p-47);
    }
};

// Each result is from its row, and strictly after the one before, so that none comes twice.
bool places_are_in_order(View v) {
    return !sum_of(v.results, [=] ANYWHERE(u64 i) -> u64 {
        u64 row = v.k ? i / v.k : v.row_of(i), from = v.source(row, i);
        bool first = i == (v.k ? row * v.k : v.start(row));
        if (from < v.start(row) || from >= v.start(row + 1) || (!first && v.source(row, i - 1) >= v.total))
            return 1;
        return (v.out.size && v.out.bits(i) != v.in.bits(from)) ||
               !(first || v.precedes(v.source(row, i - 1), from));
    });
}

bool keys_are_sorted(View v) {
    u64 inversions = sum_of(v.total, [=] ANYWHERE(u64 i) -> u64 {
        return i != v.start(v.row_of(i)) && v.compare(v.out, i - 1, v.out, i) > 0;
    });
    return !inversions && !sum_of(v.total, [=] ANYWHERE(u64 i) {
        return (mix(v.in.bits(i)) - mix(v.out.bits(i))) * (2 * v.row_of(i) + 1);
    });
}

// Results that are in order have at least k - 1 elements before their last, so only the total need be known.
bool none_is_missed(View v) {
    return v.rows * (v.k - 1) == sum_of(v.total, [=] ANYWHERE(u64 i) -> u64 {
               u64 row = v.row_of(i);
               return v.precedes(i, v.source(row, (row + 1) * v.k - 1));
           });
}

bool is_median(View v) {
    u64 below = sum_of(v.total, [=] ANYWHERE(u64 i) -> u64 { return v.compare(v.in, i, v.out, 0) < 0; });
    u64 ties = sum_of(v.total, [=] ANYWHERE(u64 i) -> u64 { return !v.compare(v.in, i, v.out, 0); });
    return below <= v.n / 2 && v.n / 2 < below + ties;
}

bool sums_follow(View v) {
    return !sum_of(v.total, [=] ANYWHERE(u64 i) -> u64 {
        u64 before = i - v.start(v.row_of(i));
        if (!v.in.is_float)
            return v.wrapped(v.out.bits(i) - v.in.bits(i) - (before ? v.out.bits(i - 1) : 0)) != 0;
        double sum = v.in.real(i) + (before ? v.out.real(i - 1) : 0);
        return !(fabs(v.out.real(i) - sum) <= v.slack(sum, before));
    });
}

// Floats are added in fixed point. Integers are weighted by their row.
bool totals_agree(View v) {
    u64 inputs = sum_of(v.total, [=] ANYWHERE(u64 i) -> u64 {
        return v.in.is_float ? llrint(v.in.real(i) * 0x1p20) : v.in.bits(i) * (2 * v.row_of(i) + 1);
    });
    u64 totals = sum_of(v.rows, [=] ANYWHERE(u64 row) -> u64 {
        return v.in.is_float ? llrint(v.out.real(row) * 0x1p20) : v.out.bits(row) * (2 * row + 1);
    });
    if (!v.in.is_float)
        return !v.wrapped(inputs - totals);
    double error = fabs(double(int64_t(inputs - totals))) - sqrt(double(v.total)) * 4;
    return error * 0x1p-20 <= v.slack(double(int64_t(inputs)) * 0x1p-20, v.total);
}

u64 checksum(Column column, u64 count, bool ordered) {
    return sum_of(column.size ? count : 0,
                  [=] ANYWHERE(u64 i) { return mix(column.bits(i)) * (ordered ? mix(i) | 1 : 1); });
}

u64 written(const Job &job, const Buffers &b) {
    const u64 *count = b.count;
    bool compacts = job.c.op == "select" || job.c.op == "unique";
    return compacts ? std::min(sum_of(1, [=] ANYWHERE(u64) { return *count; }), job.results())
                    : job.results();
}

// Their order is left to the comparison with a rival.
bool kept_are_written(View v, u64 count) {
    return checksum(v.out, count, false) == sum_of(v.total, [=] ANYWHERE(u64 i) {
               bool kept = v.bytes ? v.bytes[i] : !i || v.compare(v.in, i - 1, v.in, i);
               return kept ? mix(v.in.bits(i)) : 0;
           });
}

bool is_right(const Job &job) {
    const Case &c = job.c;
    const Buffers &b = job.buffers;
    View v{job.keys(b.in), job.writes_keys() ? job.keys(b.out) : Column{}, job.payload(b.values_out),
           b.bytes};
    v.offsets = c.layout == "flat" || c.layout == "rows" ? nullptr : b.offsets;
    v.rows = c.layout == "flat" ? 1 : c.rows, v.n = c.total / v.rows;
    v.total = c.total, v.k = c.k, v.results = job.results();
    v.strings = c.type == "string", v.descending = c.op == "topk", v.places_in_row = c.payload != "pairs";
    if (c.op == "median")
        return is_median(v);
    if (c.op == "scan")
        return sums_follow(v);
    if (c.op == "reduce")
        return totals_agree(v);
    if (c.op == "select" || c.op == "unique")
        return kept_are_written(v, written(job, b));
    return v.places.size ? places_are_in_order(v) && (!c.k || none_is_missed(v)) : keys_are_sorted(v);
}

bool is_same(const Job &job, const Buffers &theirs) {
    const Buffers &ours = job.buffers;
    u64 count = written(job, ours);
    bool exact = job.c.op != "topk";
    auto agree = [&](Column x, Column y) { return checksum(x, count, exact) == checksum(y, count, exact); };
    return count == written(job, theirs) &&
           (!job.writes_keys() || agree(job.keys(ours.out), job.keys(theirs.out))) &&
           (!exact || agree(job.payload(ours.values_out), job.payload(theirs.values_out)));
}
