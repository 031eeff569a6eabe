#include "job.h"

#include <accy/ir.h>
#include <climits>
#include <map>
#include <sstream>

namespace {
accy_error error;

void succeed(accy_status status) {
    if (status)
        throw std::runtime_error(error.message);
}

template <class T>
T named(const char *what, const std::string &name, const std::map<std::string, T> &choices) {
    if (!choices.count(name))
        throw std::runtime_error(std::string("there is no ") + what + " '" + name + "'");
    return choices.at(name);
}

u64 number(const std::string &text) {
    size_t start = text.rfind("2^", 0) ? 0 : 2;
    if (text.size() == start || text.size() > 13 || text.find_first_not_of("0123456789", start) < text.size())
        throw std::runtime_error("'" + text + "' is not a size");
    return start ? u64(1) << std::min<u64>(std::stoull(text.substr(start)), 63) : std::stoull(text);
}

accy_val less(accy_builder *b, const accy_val *pair, void *) {
    return accy_lt(b, pair[0], pair[1]);
}

bool has_segments(const Case &c) {
    return named<bool>(
        "layout", c.layout,
        {{"flat", false}, {"rows", false}, {"segments", true}, {"ragged", true}, {"onebig", true}});
}
} // namespace

Case parse_case(const std::string &line) {
    std::istringstream words(line);
    std::string rows, n, k = "0", prefix = "0";
    Case c;
    words >> c.op >> c.type >> rows >> n;
    c.rows = number(rows), c.n = number(n);
    if (c.rows > 1 && c.op != "merge")
        c.layout = "rows";
    for (std::string word; words >> word;)
        *named<std::string *>("option", word.substr(0, word.find('=')),
                              {{"k", &k},
                               {"prefix", &prefix},
                               {"keys", &c.keys},
                               {"payload", &c.payload},
                               {"layout", &c.layout},
                               {"structure", &c.structure}}) = word.substr(word.find('=') + 1);
    c.k = c.op == "median" ? 1 : number(k), c.prefix = number(prefix), c.total = c.rows * c.n;
    if (!c.rows || !c.n || c.n > (u64(1) << 40) / c.rows)
        throw std::runtime_error("a case has 1 to 2^40 elements");
    if ((has_segments(c) && c.total > INT_MAX) || (c.type == "string" && string_bytes(c) > INT_MAX))
        throw std::runtime_error("offsets have 31 bits");
    if (c.layout == "flat" && c.rows != (c.op == "merge" ? 2 : 1))
        throw std::runtime_error("a merge has two rows, and any other flat case one");
    return c;
}

accy_context *context() {
    static accy_context *opened;
    accy_context_options options{sizeof options, DEVICE};
    options.oracle_unchecked = 1;
    if (!opened)
        succeed(accy_context_create(&options, &opened, &error));
    return opened;
}

void *stream() {
    static void *made = make_stream();
    return made;
}

Job::Job(const Case &given) : c(given) {
    type = named<accy_type>("type", c.type,
                            {{"u8", ACCY_U8},
                             {"u16", ACCY_U16},
                             {"u32", ACCY_U32},
                             {"u64", ACCY_U64},
                             {"f32", ACCY_F32},
                             {"f64", ACCY_F64},
                             {"string", ACCY_STRING}});
    payload_bytes =
        named<u32>("payload", c.payload,
                   {{"none", c.op == "topk" ? 4 : 0}, {"pairs", 4}, {"index32", 4}, {"index64", 8}});
    accy_key key{sizeof key, type, c.op == "topk"};
    accy_problem problem{sizeof problem, 0, &key};
    problem.operation = named<accy_operation>("operation", c.op,
                                              {{"sort", ACCY_SORT},
                                               {"comparator", ACCY_SORT},
                                               {"merge", ACCY_MERGE},
                                               {"topk", ACCY_TOP_K},
                                               {"median", ACCY_NTH},
                                               {"scan", ACCY_SCAN},
                                               {"reduce", ACCY_REDUCE},
                                               {"select", ACCY_SELECT},
                                               {"unique", ACCY_UNIQUE}});
    problem.flags = writes_keys() ? 0 : ACCY_NO_KEYS_OUT;
    if (c.payload == "pairs")
        problem.value_bytes = payload_bytes;
    else if (payload_bytes)
        problem.index_type = payload_bytes == 8 ? ACCY_I64 : ACCY_U32;
    problem.layout = has_segments(c) ? ACCY_SEGMENTS : c.layout == "rows" ? ACCY_ROWS : ACCY_FLAT;
    problem.offset_type = has_segments(c) ? ACCY_I32 : ACCY_NONE;
    problem.function.build = c.op == "comparator" ? less : nullptr;
    problem.structure = c.structure.empty() ? nullptr : c.structure.c_str();
    accy_plan *made = nullptr;
    succeed(accy_plan_create(context(), &problem, &made, &error));
    plan.reset(made, accy_plan_destroy);
}

accy_args Job::shape() const {
    accy_args sizes{sizeof sizes, 0, has_segments(c) ? c.total : c.n, c.layout == "flat" ? 0 : c.rows};
    sizes.k = c.op == "merge" ? c.n : c.k;
    return sizes;
}

void Job::prepare() const {
    accy_args sizes = shape();
    succeed(accy_plan_prepare(plan.get(), &sizes, &error));
}

Column Job::keys(void *data) const {
    return {data, accy_type_size(type), type == ACCY_F32 || type == ACCY_F64};
}

Column Job::payload(void *data) const {
    return {data, payload_bytes};
}

u64 Job::results() const {
    return c.op == "reduce" ? c.rows : c.k ? c.rows * c.k : c.total;
}

bool Job::writes_keys() const {
    return c.payload != "index32";
}

void *Job::allocate(u64 bytes) {
    void *block = nullptr;
    succeed(accy_alloc(context(), bytes, &block, &error));
    memory.emplace_back(block, [](void *freed) { accy_free(context(), freed); });
    return block;
}

// New memory may hold the right results of an earlier case, so it is spoiled.
Buffers Job::with_outputs() {
    Buffers b = buffers;
    b.out = allocate(results() * accy_type_size(type));
    b.values_out = allocate(results() * payload_bytes);
    b.count = static_cast<u64 *>(allocate(sizeof(u64)));
    make_keys(keys(b.out), results(), "runs");
    make_keys(payload(b.values_out), payload_bytes ? results() : 0, "runs");
    make_ramp({b.count, sizeof(u64)}, 1, 0);
    return b;
}

void Job::sort_halves() {
    Job halves(parse_case("sort " + c.type + " 2 " + std::to_string(c.n) + " keys=" + c.keys));
    halves.load();
    halves.column.out = buffers.in;
    halves.run();
    succeed(accy_synchronize(context(), stream(), &error));
}

void Job::load() {
    Buffers &b = buffers;
    bool has_rivals = c.total <= INT_MAX;
    b.stream = stream();
    b.in = allocate((c.total + 1) * accy_type_size(type));
    b.bytes = static_cast<u8 *>(allocate(type == ACCY_STRING ? string_bytes(c) : c.op == "select" ? c.n : 0));
    if (type == ACCY_STRING)
        make_strings(c, b);
    else if (c.op == "merge")
        sort_halves();
    else
        make_keys(keys(b.in), c.total, c.keys);
    if (c.op == "select")
        make_keys({b.bytes, 1}, c.n, "and3");
    if (c.payload == "pairs" || (c.payload != "none" && has_rivals)) {
        b.values_in = allocate(c.total * payload_bytes);
        make_ramp(payload(b.values_in), c.total, 1);
    }
    b.offsets = static_cast<int *>(allocate(has_rivals ? (c.rows + 1) * sizeof(int) : 0));
    if (c.layout == "ragged" || c.layout == "onebig")
        succeed(accy_upload(context(), b.offsets, segment_offsets(c).data(), (c.rows + 1) * sizeof(int),
                            nullptr, &error));
    else if (has_rivals)
        make_ramp({b.offsets, sizeof(int)}, c.rows + 1, c.n);
    b = with_outputs();

    args = shape();
    column = {sizeof column, 0, b.in};
    args.keys = &column;
    (c.op == "reduce" ? args.totals : column.out) = writes_keys() ? b.out : nullptr;
    (c.payload == "pairs" ? args.values_out : args.indices) = b.values_out;
    args.values_in = c.payload == "pairs" ? b.values_in : nullptr;
    if (type == ACCY_STRING)
        column.bytes = b.bytes, column.byte_count = string_bytes(c);
    if (has_segments(c))
        args.begins = b.offsets, args.ends = b.offsets + 1;
    args.mask = c.op == "select" ? b.bytes : nullptr;
    args.count_out = c.op == "select" || c.op == "unique" ? b.count : nullptr;
    args.second_keys = c.op == "merge" ? static_cast<u8 *>(b.in) + c.n * accy_type_size(type) : nullptr;
    if (c.op == "median") {
        auto *ranks = static_cast<int64_t *>(allocate(2 * sizeof(int64_t)));
        make_ramp({ranks, sizeof *ranks}, 2, c.n / 2);
        args.ranks = ranks + 1;
    }
    succeed(accy_plan_workspace(plan.get(), &args, &args.workspace_bytes, &error));
    args.workspace = allocate(args.workspace_bytes);
    args.stream = b.stream;
}

void Job::run() const {
    succeed(accy_plan_run(plan.get(), &args, &error));
}
