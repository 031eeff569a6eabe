#include "families/blocks/ports.h"

#include <inttypes.h>
#include <stdio.h>

#define IN_COLUMN(field) offsetof(accy_column, field)
#define IN_ARGS(field) offsetof(accy_args, field)

static const struct {
    const char *name;
    accy_role role;
    const char *extent;
    size_t offset;
    const char *needs; /* of a problem, in order to have it */
} ports[PORT_KINDS] = {
    [PORT_KEYS_IN] = {"keys_in", ACCY_OPERAND, "in_extent", IN_COLUMN(in)},
    [PORT_KEYS_OUT] = {"keys_out", ACCY_RESULT, "out_extent", IN_COLUMN(out),
                       "an operation that writes keys, without ACCY_NO_KEYS_OUT"},
    [PORT_VALIDITY_OUT] = {"validity_out", ACCY_RESULT, "ceil(k, 8)", IN_COLUMN(validity_out),
                           "a gather, and the key's nulls"},
    [PORT_BYTES] = {"bytes", ACCY_OPERAND, NULL, IN_COLUMN(bytes), "a key of strings"},
    [PORT_VALIDITY] = {"validity", ACCY_OPERAND, NULL, IN_COLUMN(validity), "the key's nulls"},
    [PORT_VALUES_IN] = {"values_in", ACCY_OPERAND, "in_extent", IN_ARGS(values_in), "value_bytes"},
    [PORT_VALUES_OUT] = {"values_out", ACCY_RESULT, "out_extent", IN_ARGS(values_out), "value_bytes"},
    [PORT_INDICES] = {"indices", ACCY_RESULT, "out_extent", IN_ARGS(indices), "an index_type, and no gather"},
    [PORT_BEGINS] = {"begins", ACCY_OPERAND, "rows", IN_ARGS(begins), "the layout ACCY_SEGMENTS"},
    [PORT_ENDS] = {"ends", ACCY_OPERAND, "rows", IN_ARGS(ends), "the layout ACCY_SEGMENTS"},
    [PORT_COUNT] = {"count", ACCY_OPERAND, "1", IN_ARGS(count), "a count_type"},
    [PORT_ROW_K] = {"row_k", ACCY_OPERAND, "rows", IN_ARGS(row_k), "ACCY_ROW_K"},
    [PORT_MASK] = {"mask", ACCY_OPERAND, "n", IN_ARGS(mask), "a select without a function"},
    [PORT_NEEDLES] = {"needles", ACCY_OPERAND, "k", IN_ARGS(needles), "a search"},
    [PORT_TOTALS] = {"totals", ACCY_RESULT, "rows", IN_ARGS(totals), "a reduce, or ACCY_TOTALS"},
    [PORT_COUNT_OUT] = {"count_out", ACCY_RESULT, "1", IN_ARGS(count_out), "a select or a unique"},
    [PORT_RUN_LENGTHS] = {"run_lengths", ACCY_RESULT, "n", IN_ARGS(run_lengths), "ACCY_RUN_LENGTHS"},
    [PORT_PARAMETERS] = {PARAMETERS, ACCY_OPERAND, "1", IN_ARGS(parameters),
                         "a function that calls accy_load_parameter"},
    [PORT_SECOND] = {"second_keys", ACCY_OPERAND, "k", IN_ARGS(second_keys), "a merge"},
    [PORT_SECOND_VALUES] = {"second_values", ACCY_OPERAND, "k", IN_ARGS(second_values),
                            "a merge, and value_bytes"},
    [PORT_POSITIONS] = {"positions", ACCY_OPERAND, "k", IN_ARGS(positions), "a gather"},
    [PORT_RANKS] = {"ranks", ACCY_OPERAND, "k", IN_ARGS(ranks), "the operation ACCY_NTH"},
    [PORT_STATUS] = {"status", ACCY_RESULT, "has_status", IN_ARGS(status)},
};

struct port_name numbered_name(const char *name, uint32_t key) {
    struct port_name result;
    (void)snprintf(result.text, sizeof result.text, "%s%.0u", name, key); /* prints nothing for 0 */
    return result;
}

struct port_name port_name(enum port port, uint32_t key) {
    return numbered_name(ports[port].name, key);
}

accy_type value_unit(const accy_problem *problem) {
    return problem->value_bytes ? unsigned_type(problem->value_bytes & -problem->value_bytes) : ACCY_NONE;
}

uint32_t value_units(const accy_problem *problem) {
    return problem->value_bytes ? problem->value_bytes / accy_type_size(value_unit(problem)) : 0;
}

static accy_type when(bool condition, accy_type type) {
    return condition ? type : ACCY_NONE;
}

accy_type port_type(const accy_problem *problem, enum port port, uint32_t key) {
    accy_type type = storage_type(problem->keys[key].type);
    bool always = operation_of(problem)->ports & PORT_BIT(port),
         gathers = has_trait(problem, TAKES_POSITIONS);
    switch (port) {
    case PORT_KEYS_IN: return type;
    case PORT_KEYS_OUT:
        return when(always && !(problem->flags & ACCY_NO_KEYS_OUT),
                    problem->result_type ? problem->result_type : type);
    case PORT_BYTES: return when(type_in(problem->keys[key].type, STRINGS), ACCY_U8);
    case PORT_VALIDITY: return when(problem->keys[key].nulls, ACCY_U8);
    case PORT_VALUES_IN:
    case PORT_VALUES_OUT: return value_unit(problem);
    case PORT_SECOND_VALUES: return when(has_trait(problem, TAKES_SECOND), value_unit(problem));
    case PORT_VALIDITY_OUT: return when(gathers && problem->keys[key].nulls, ACCY_U8);
    case PORT_INDICES: return when(!gathers, problem->index_type);
    case PORT_POSITIONS: return when(gathers, problem->index_type);
    case PORT_BEGINS:
    case PORT_ENDS: return problem->offset_type;
    case PORT_COUNT: return problem->count_type;
    case PORT_RANKS: return when(always, ACCY_I64);
    case PORT_ROW_K: return when(problem->flags & ACCY_ROW_K, ACCY_I32);
    case PORT_MASK: return when(has_trait(problem, TAKES_PREDICATE) && !problem->function.build, ACCY_U8);
    case PORT_SECOND:
    case PORT_NEEDLES: return when(always, type);
    case PORT_TOTALS: return when(always || (problem->flags & ACCY_TOTALS), problem->result_type);
    case PORT_COUNT_OUT: return when(always, ACCY_U64);
    case PORT_RUN_LENGTHS: return when(problem->flags & ACCY_RUN_LENGTHS, ACCY_U64);
    case PORT_PARAMETERS: return when(parameter_words(problem), ACCY_U32);
    default: return ACCY_U32;
    }
}

static bool has_output_rows(const accy_problem *problem) {
    return has_trait(problem, GIVES_K)
               ? problem->layout != ACCY_FLAT
               : problem->layout == ACCY_ROWS && (operation_of(problem)->ports & PORT_BIT(PORT_KEYS_OUT));
}

bool writes_whole_results(const accy_problem *problem) {
    return problem->layout == ACCY_FLAT && !problem->count_type && !(problem->flags & ACCY_ROW_K) &&
           !port_type(problem, PORT_RANKS, 0) && !has_trait(problem, GIVES_FEWER);
}

/* A scalar that the problem lacks is defined as its `otherwise`. */
struct shape_scalar {
    const char *name;
    bool present;
    const char *otherwise;
    uint64_t value;
};
enum { SHAPE_SCALARS = 7 };

static void list_scalars(const accy_problem *problem, const accy_args *args, struct shape_scalar *scalars) {
    const struct shape_scalar list[SHAPE_SCALARS] = {
        {"n", true, NULL, args->n},
        {"rows", problem->layout != ACCY_FLAT, "1", args->rows},
        {"stride", problem->layout == ACCY_ROWS, "n", args->stride},
        {"k", has_trait(problem, HAS_K), "n", args->k},
        {"out_stride", has_output_rows(problem), "k", args->out_stride},
        {"fill_index", has_trait(problem, PICKS_K), "0", (uint64_t)args->fill_index},
        {"has_status", true, NULL, args->status != NULL}};
    memcpy(scalars, list, sizeof list);
}

static void declare_scalars(accy_pipeline *p, const accy_problem *problem) {
    struct shape_scalar scalars[SHAPE_SCALARS];
    list_scalars(problem, &(accy_args){0}, scalars);
    for (uint32_t i = 0; i < SHAPE_SCALARS; i++) {
        if (scalars[i].present)
            accy_pipeline_scalar(p, scalars[i].name);
        else
            accy_pipeline_define(p, scalars[i].name, "%s", scalars[i].otherwise);
    }
    for (uint32_t key = 0; key < problem->key_count; key++)
        if (problem->keys[key].nulls)
            accy_pipeline_scalar(p, numbered_name("validity_offset", key).text);
        else
            pipeline_optional_name(p, numbered_name("validity_offset", key).text);
    for (uint32_t key = 0; key < problem->key_count; key++)
        if (port_type(problem, PORT_BYTES, key))
            accy_pipeline_scalar(p, numbered_name("byte_count", key).text);
    bool rows = problem->layout == ACCY_ROWS, joins = has_trait(problem, TAKES_SECOND);
    accy_pipeline_define(p, "total", rows ? "rows * n" : joins ? "n + k" : "n");
    accy_pipeline_define(p, "in_extent", rows ? "total ? (rows - 1) * stride + n : 0" : "n");
    accy_pipeline_define(p, "out_extent",
                         has_output_rows(problem) ? "rows * k ? (rows - 1) * out_stride + k : 0"
                         : joins                  ? "total"
                                                  : "k");
}

/* The units of its type in each element. */
static uint32_t port_width(const accy_problem *problem, enum port port, uint32_t key) {
    switch (port) {
    case PORT_KEYS_IN:
    case PORT_KEYS_OUT:
    case PORT_NEEDLES:
    case PORT_SECOND: return accy_type_size(problem->keys[key].type) > 8 ? 2 : problem->keys[key].fields;
    case PORT_VALUES_IN:
    case PORT_VALUES_OUT:
    case PORT_SECOND_VALUES: return value_units(problem);
    case PORT_PARAMETERS: return parameter_words(problem);
    default: return 1;
    }
}

static void declare_port(accy_pipeline *p, const accy_problem *problem, enum port port, uint32_t key) {
    accy_type type = port_type(problem, port, key);
    struct port_name name = port_name(port, key);
    uint32_t width = port_width(problem, port, key);
    if (port == PORT_VALIDITY)
        accy_pipeline_buffer(p, ACCY_OPERAND, name.text, type, "in_extent ? ceil(in_extent + %s, 8) : 0",
                             numbered_name("validity_offset", key).text);
    else if (port == PORT_BYTES)
        accy_pipeline_buffer(p, ACCY_OPERAND, name.text, type, "%s", numbered_name("byte_count", key).text);
    else if (port == PORT_KEYS_IN && port_type(problem, PORT_BYTES, key))
        accy_pipeline_buffer(p, ACCY_OPERAND, name.text, type, "in_extent ? in_extent + 1 : 0");
    else if (port == PORT_INDICES && (problem->flags & ACCY_RUN_OFFSETS))
        accy_pipeline_buffer(p, ACCY_RESULT, name.text, type, "n + 1");
    else if (port == PORT_RANKS && (problem->flags & ACCY_ROW_RANKS))
        accy_pipeline_buffer(p, ACCY_OPERAND, name.text, type, "rows * k");
    else
        accy_pipeline_buffer(p, ports[port].role, name.text, type, width > 1 ? "%s * %u" : "%s",
                             ports[port].extent, width);
    if (pipeline_failed(p))
        return;
    struct buffer *buffer = &p->buffers[p->buffer_count - 1];
    buffer->optional = port == PORT_STATUS;
    buffer->collects = buffer->optional && (problem->flags & ACCY_KEEP_STATUS);
    if ((problem->flags & ACCY_IN_PLACE) && (port == PORT_KEYS_OUT || port == PORT_VALUES_OUT))
        buffer->twin = buffer[-(int)port_copies(problem, port)].name;
}

accy_pipeline *problem_pipeline(accy_registry *registry, const accy_problem *problem, const char *name) {
    char target[ACCY_MAX_NAME];
    (void)snprintf(target, sizeof target, "accy.%s.%s", operation_of(problem)->word, name);
    accy_pipeline *p = accy_pipeline_create(registry, target, 1);
    declare_scalars(p, problem);
    for (enum port port = 0; port < PORT_KINDS; port++)
        for (uint32_t key = 0; key < port_copies(problem, port); key++)
            if (port_type(problem, port, key))
                declare_port(p, problem, port, key);
            else
                pipeline_optional_name(p, port_name(port, key).text);
    return p;
}

static void require_argument(accy_pipeline *p, const char *message, const char *condition) {
    accy_pipeline_require(p, message, "%s", condition);
    if (!pipeline_failed(p))
        p->steps[p->step_count - 1].refusal = ACCY_ERR_ARGUMENT;
}

void require_shape(accy_pipeline *p, const accy_problem *problem) {
    accy_pipeline_require(p, "a run takes at most 2^40 elements, rows and results",
                          "max(max(%s, rows), %s) <= %" PRIu64,
                          problem->layout == ACCY_ROWS ? "max(total, n)" : "total",
                          has_trait(problem, GIVES_K) ? "max(rows, 1) * k" : "0", MAX_ELEMENTS);
    if (problem->operation == ACCY_TOP_K && problem->layout != ACCY_SEGMENTS &&
        !(problem->flags & ACCY_CLAMP_K))
        require_argument(p, "k is more than a row's elements", "k <= n");
    if (problem->layout == ACCY_ROWS)
        require_argument(p, "the stride is less than a row's elements", "rows < 2 || stride >= n");
    if (has_output_rows(problem))
        require_argument(p, "out_stride is less than a row's results", "rows < 2 || out_stride >= k");
    if (problem->layout == ACCY_ROWS && (problem->flags & ACCY_IN_PLACE))
        require_argument(p, "in place, out_stride must equal the stride", "rows < 2 || out_stride == stride");
    if (accy_type_size(port_type(problem, PORT_INDICES, 0)) == sizeof(uint32_t))
        accy_pipeline_require(p, "the index type cannot hold the indices of so many elements",
                              "%s <= %" PRIu64, has_trait(problem, TAKES_SECOND) ? "total" : "n",
                              (value_mask(problem->index_type) >> type_in(problem->index_type, SIGNED)) +
                                  !(has_trait(problem, GIVES_GAPS) || (problem->flags & ACCY_RUN_OFFSETS)));
}

void *port_field(const accy_args *args, const accy_column *columns, enum port port, uint32_t key) {
    return (port <= PORT_VALIDITY ? (char *)&columns[key] : (char *)args) + ports[port].offset;
}

accy_status port_values(const accy_problem *problem, const accy_args *args, const accy_column *columns,
                        struct port_values *values, accy_error *error) {
    struct shape_scalar scalars[SHAPE_SCALARS];
    uint16_t scalar_count = 0, buffer_count = 0;
    list_scalars(problem, args, scalars);
    for (uint32_t i = 0; i < SHAPE_SCALARS; i++)
        if (scalars[i].present)
            values->scalars[scalar_count++] = scalars[i].value;
    for (uint32_t key = 0; key < problem->key_count; key++)
        if (problem->keys[key].nulls)
            values->scalars[scalar_count++] = columns ? columns[key].validity_offset : UINT32_MAX;
    for (uint32_t key = 0; key < problem->key_count; key++)
        if (port_type(problem, PORT_BYTES, key))
            values->scalars[scalar_count++] = columns ? columns[key].byte_count : MAX_ELEMENTS;
    for (enum port port = 0; columns && port < PORT_KINDS; port++) {
        for (uint32_t key = 0; key < port_copies(problem, port); key++) {

            void *buffer = NULL;
            memcpy(&buffer, port_field(args, columns, port, key), sizeof buffer);
            if (port_type(problem, port, key))
                values->buffers[buffer_count++] = buffer;
            else if (buffer)
                return fail(error, ACCY_ERR_ARGUMENT, "%s is given, and the problem has none: it needs %s",
                            port_name(port, key).text, ports[port].needs);
        }
    }
    values->args =
        (accy_pipeline_args){sizeof values->args, scalar_count,    buffer_count,          values->scalars,
                             values->buffers,     args->workspace, args->workspace_bytes, args->stream};
    return ACCY_OK;
}

accy_val key_port(accy_builder *b, const accy_problem *problem, enum port port, uint32_t key) {
    return accy_param(b, port_name(port, key).text, port_type(problem, port, key),
                      ports[port].role == ACCY_OPERAND ? ACCY_READ : ACCY_WRITE);
}

accy_val scalar(accy_builder *b, const char *name) {
    return accy_param(b, name, ACCY_U64, ACCY_SCALAR);
}

accy_ordering input_ordering(const accy_problem *problem) {
    return problem->flags & ACCY_IN_PLACE ? ACCY_PLAIN : ACCY_READ_ONLY;
}

void flag_status(accy_builder *b, accy_val condition, uint32_t bits) {
    ACCY_GUARD_DO (b, accy_and(b, condition, accy_ne(b, scalar(b, "has_status"), 0))) {
        accy_atomic(b, ACCY_ATOMIC_OR, accy_param(b, ports[PORT_STATUS].name, ACCY_U32, ACCY_WRITE), 0, bits);
    }
}

/* A negative number becomes one far above any count. */
static accy_val load_position(accy_builder *b, const accy_problem *problem, enum port which, accy_val index) {
    return accy_cast(b, ACCY_U64, accy_load_as(b, port(b, problem, which), index, ACCY_READ_ONLY));
}

accy_val validity_bit(accy_builder *b, uint32_t key, accy_val position) {
    accy_val bit = accy_add(b, position, scalar(b, numbered_name("validity_offset", key).text));
    accy_val byte = accy_load_as(b, accy_param(b, port_name(PORT_VALIDITY, key).text, ACCY_U8, ACCY_READ),
                                 accy_shr(b, bit, 3), ACCY_READ_ONLY);
    return accy_ne(b, accy_and(b, accy_shr(b, byte, accy_and(b, accy_cast(b, ACCY_U32, bit), 7)), 1), 0);
}

accy_val live_count(accy_builder *b, const accy_problem *problem, accy_val capacity) {
    if (!problem->count_type)
        return capacity;
    accy_val count = load_position(b, problem, PORT_COUNT, accy_u32(b, 0));
    accy_val negative = type_in(problem->count_type, SIGNED) ? accy_lt(b, accy_bitcast(b, ACCY_I64, count), 0)
                                                             : accy_const(b, ACCY_PRED, 0);
    flag_status(b, accy_gt(b, count, capacity), ACCY_BAD_COUNT);
    return accy_select(b, negative, 0, accy_min(b, count, capacity));
}

struct row row_at(accy_builder *b, const accy_problem *problem, accy_val index) {
    struct row row = {accy_u64(b, 0), accy_u64(b, 0), scalar(b, "n")};
    if (problem->layout == ACCY_FLAT) {
        row.length = live_count(b, problem, row.length);
    } else if (problem->layout == ACCY_ROWS) {
        row.in = accy_mul(b, index, scalar(b, "stride"));
    } else {
        accy_val begin = load_position(b, problem, PORT_BEGINS, index);
        accy_val end = load_position(b, problem, PORT_ENDS, index);
        accy_val bad = accy_or(b, accy_gt(b, begin, end), accy_gt(b, end, row.length));
        flag_status(b, bad, ACCY_BAD_OFFSETS);
        row.in = row.out = accy_select(b, bad, 0, begin);
        row.length = accy_select(b, bad, 0, accy_sub(b, end, begin));
    }
    if (has_output_rows(problem))
        row.out = accy_mul(b, index, scalar(b, "out_stride"));
    return row;
}
