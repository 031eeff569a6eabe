/* Ranges flow forwards from the scalars, and backwards from the conditions. Each rule gives a range no wider
 * from narrower ones, so a bound never falls as the greatest shape grows. */
#include "pipeline/bounds.h"

enum {
    MAX_ROUNDS = 4,   /* of `n > 9 && rows * n < 99`, the second round bounds the rows */
    MAX_VISITS = 4096 /* in a round, since definitions can share a node exponentially often */
};

static struct range at_least(uint64_t low) {
    return (struct range){low, UINT64_MAX};
}

static struct range at_most(uint64_t high) {
    return (struct range){0, high};
}

static struct range meet(struct range x, struct range y) {
    return (struct range){max_u64(x.low, y.low), min_u64(x.high, y.high)};
}

static uint64_t mix(uint64_t x, uint64_t y) {
    uint64_t state = random_next(&x) ^ y;
    return random_next(&state);
}

static void forget_values(struct bounds *bounds) {
    memset(bounds->evaluated, 0, sizeof bounds->evaluated);
}

void bounds_start(struct bounds *bounds, struct facts *facts) {
    bounds->facts = facts;
    bounds->depth = 0;
    bounds->frame.values[0] = (struct range){0, 0};
    bounds->symbols[0] = 0;
    for (uint32_t i = 0; i < bounds->frame.pipeline->scalar_count; i++)
        bounds->scalar_symbols[i] = mix(NODE_SCALAR, i);
    forget_values(bounds);
}

void bounds_start_call(struct bounds *callee, struct bounds *caller, const struct step *call) {
    const struct links *links = call->links;
    callee->frame.pipeline = call->callee;
    callee->frame.multiprocessors = caller->frame.multiprocessors;
    bounds_start(callee, caller->facts);
    for (uint32_t i = 0; i < call->callee->scalar_count; i++) {
        callee->frame.scalars[i] = bounds_of(caller, links->bindings[i].node);
        callee->scalar_symbols[i] = caller->symbols[links->bindings[i].node];
    }
}

static uint64_t symbol_of_pair(enum node_kind kind, uint64_t x, uint64_t y) {
    bool commutes =
        kind == NODE_ADD || kind == NODE_MUL || kind == NODE_MIN || kind == NODE_MAX || kind == NODE_EQ;
    return commutes ? mix(mix(kind, min_u64(x, y)), max_u64(x, y)) : mix(mix(kind, x), y);
}

static uint64_t symbol_of(const struct bounds *bounds, const struct node *node) {
    const uint64_t *symbols = bounds->symbols;
    switch (node->kind) {
    case NODE_NUMBER: return mix(NODE_NUMBER, node->value);
    case NODE_SCALAR: return bounds->scalar_symbols[node->value];
    case NODE_INDEX: return mix(NODE_INDEX, (uintptr_t)node);
    case NODE_SELECT:
        return mix(symbol_of_pair(NODE_SELECT, symbols[node->x], symbols[node->y]), symbols[node->z]);
    default: return symbol_of_pair(node->kind, symbols[node->x], symbols[node->y]);
    }
}

static struct range known_of(const struct fact *facts, uint32_t count, uint64_t symbol) {
    struct range range = at_least(0);
    for (const struct fact *fact = facts; fact < facts + count; fact++)
        if (fact->symbol == symbol)
            range = meet(range, fact->range);
    return range;
}

/* The tiles of all rows, rows * ceil(n, tile), are at most rows * n / tile + rows. */
static uint64_t most_tiles(const struct bounds *bounds, uint32_t rows, uint32_t tiles) {
    const struct node *quotient = &bounds->frame.pipeline->nodes[tiles];
    const struct range *values = bounds->frame.values;
    if ((quotient->kind != NODE_CEIL && quotient->kind != NODE_DIV) || !values[quotient->y].low)
        return UINT64_MAX;
    uint64_t product = symbol_of_pair(NODE_MUL, bounds->symbols[rows], bounds->symbols[quotient->x]);
    uint64_t total = known_of(bounds->facts->of, bounds->facts->count, product).high;
    return total == UINT64_MAX ? total : saturating_add(total / values[quotient->y].low, values[rows].high);
}

static struct range from_operands(struct bounds *bounds, const struct node *node) {
    if (node->kind == NODE_NUMBER)
        return (struct range){node->value, node->value};
    if (node->kind == NODE_INDEX) {
        uint64_t trips = bounds_of(bounds, bounds->frame.pipeline->steps[node->value].node).high;
        return at_most(saturating_sub(trips, 1));
    }
    bounds_of(bounds, node->x);
    bounds_of(bounds, node->y);
    bounds_of(bounds, node->z);
    struct range range = frame_apply(&bounds->frame, node);
    if (node->kind == NODE_MUL)
        range.high = min_u64(
            range.high, min_u64(most_tiles(bounds, node->x, node->y), most_tiles(bounds, node->y, node->x)));
    return range;
}

struct range bounds_of(struct bounds *bounds, uint32_t id) {
    if (!id || bounds->evaluated[id / 64] >> id % 64 & 1)
        return bounds->frame.values[id];
    struct facts *facts = bounds->facts;
    const struct node *node = &bounds->frame.pipeline->nodes[id];
    struct range range = from_operands(bounds, node);
    bounds->symbols[id] = symbol_of(bounds, node);
    range = meet(range, known_of(facts->of, facts->count, bounds->symbols[id]));
    facts->contradict |= range.low > range.high;
    range.low = min_u64(range.low, range.high);
    bounds->evaluated[id / 64] |= UINT64_C(1) << id % 64;
    return bounds->frame.values[id] = range;
}

/* ---- Backwards. Each function adds the facts that follow, and gives false if it cannot be so. ---- */

struct inference {
    const struct bounds *bounds;
    struct facts *facts;
    uint32_t visits;
};

/* That one node lies in a range, and a second too. Node 0 with the range {0, 0} claims nothing. */
struct claim {
    uint32_t x;
    struct range of_x;
    uint32_t y;
    struct range of_y;
};

static bool narrow(struct inference *in, uint32_t id, struct range range);

static bool assume(struct inference *in, struct claim claim) {
    return narrow(in, claim.x, claim.of_x) && narrow(in, claim.y, claim.of_y);
}

/* Keeps of the facts what follows from each claim that can hold. */
static bool assume_either(struct inference *in, struct claim one, struct claim other) {
    struct facts *facts = in->facts;
    uint32_t first = facts->count;
    if (!assume(in, one)) {
        facts->count = first;
        return assume(in, other);
    }
    uint32_t middle = facts->count;
    if (assume(in, other)) {
        uint32_t kept = first;
        for (uint32_t i = first; i < middle; i++) {
            struct fact fact = facts->of[i];
            fact.range = join(fact.range, known_of(facts->of + middle, facts->count - middle, fact.symbol));
            if (fact.range.low || fact.range.high < UINT64_MAX)
                facts->of[kept++] = fact;
        }
        middle = kept;
    }
    facts->count = middle;
    return true;
}

/* In these three a result of 2^64 - 1 may have saturated, and so sets no upper bound. */
static struct range addend(struct range sum, struct range other) {
    return (struct range){saturating_sub(sum.low, other.high),
                          sum.high == UINT64_MAX ? sum.high : saturating_sub(sum.high, other.low)};
}

static struct range factor(struct range product, struct range other) {
    return (struct range){ceil_div(product.low, max_u64(other.high, 1)),
                          product.high == UINT64_MAX || !other.low ? UINT64_MAX : product.high / other.low};
}

static struct range dividend(struct range quotient, struct range divisor, bool rounds_up) {
    uint64_t least = max_u64(divisor.low, 1), high = saturating_mul(quotient.high, divisor.high);
    uint64_t low = rounds_up && quotient.low ? saturating_add(saturating_mul(quotient.low - 1, least), 1)
                                             : saturating_mul(quotient.low, least);
    return (struct range){low, !divisor.low ? UINT64_MAX
                               : rounds_up  ? high
                                            : saturating_add(high, divisor.high - 1)};
}

static struct range other_than(struct range x, struct range y) {
    if (y.low != y.high || x.low == x.high)
        return x;
    return (struct range){x.low + (x.low == y.low), x.high - (x.high == y.low)};
}

/* Of a minimum both operands are at least its low end, and one is at most its high end. */
static bool narrow_extreme(struct inference *in, const struct node *node, struct range z) {
    bool is_min = node->kind == NODE_MIN;
    struct range both = is_min ? at_least(z.low) : at_most(z.high);
    struct range one = is_min ? at_most(z.high) : at_least(z.low);
    struct range free = frame_apply(&in->bounds->frame, node);
    return assume(in, (struct claim){node->x, both, node->y, both}) &&
           ((is_min ? free.high <= z.high : free.low >= z.low) ||
            assume_either(in, (struct claim){node->x, one}, (struct claim){node->y, one}));
}

static bool narrow_operands(struct inference *in, const struct node *node, struct range z) {
    struct range x = in->bounds->frame.values[node->x], y = in->bounds->frame.values[node->y];
    struct claim claim = {node->x, x, node->y, y};
    switch (node->kind) {
    case NODE_ADD: claim = (struct claim){node->x, addend(z, y), node->y, addend(z, x)}; break;
    case NODE_MUL: claim = (struct claim){node->x, factor(z, y), node->y, factor(z, x)}; break;
    case NODE_SUB:
        claim.of_x = (struct range){z.low ? saturating_add(z.low, y.low) : 0, saturating_add(z.high, y.high)};
        claim.of_y = (struct range){saturating_sub(x.low, z.high), z.low ? x.high - z.low : UINT64_MAX};
        break;
    case NODE_DIV:
    case NODE_CEIL: claim.of_x = dividend(z, y, node->kind == NODE_CEIL); break;
    case NODE_LOG2:
        claim.of_x = (struct range){z.low ? UINT64_C(1) << z.low : 0, low_bits((uint32_t)z.high + 1)};
        break;
    case NODE_LT:
        if (z.low)
            claim = (struct claim){node->x, at_most(y.high - 1), node->y, at_least(x.low + 1)};
        else if (!z.high)
            claim = (struct claim){node->x, at_least(y.low), node->y, at_most(x.high)};
        break;
    case NODE_EQ:
        if (z.low == z.high)
            claim =
                (struct claim){node->x, z.low ? y : other_than(x, y), node->y, z.low ? x : other_than(y, x)};
        break;
    case NODE_MIN:
    case NODE_MAX: return narrow_extreme(in, node, z);
    case NODE_SELECT:
        return assume_either(in, (struct claim){node->x, at_least(1), node->y, z},
                             (struct claim){node->x, at_most(0), node->z, z});
    default: return true;
    }
    return assume(in, claim);
}

static bool narrow(struct inference *in, uint32_t id, struct range range) {
    struct range known = in->bounds->frame.values[id];
    struct facts *facts = in->facts;
    range = meet(range, known);
    if (range.low > range.high)
        return false;
    if ((range.low > known.low || range.high < known.high) && facts->count < MAX_FACTS)
        facts->of[facts->count++] = (struct fact){in->bounds->symbols[id], range};
    return ++in->visits > MAX_VISITS || narrow_operands(in, &in->bounds->frame.pipeline->nodes[id], range);
}

/* The enclosing conditions take part again, since this one may make more follow from them. */
uint32_t bounds_enter(struct bounds *bounds, const struct step *step) {
    struct facts *facts = bounds->facts;
    uint32_t mark = facts->count, before = UINT32_MAX;
    bounds->conditions[bounds->depth++] = step->node;
    for (uint32_t round = 0; round < MAX_ROUNDS && facts->count != before && !facts->contradict; round++) {
        struct inference in = {bounds, facts};
        before = facts->count;
        for (uint32_t i = 0; i < bounds->depth; i++)
            bounds_of(bounds, bounds->conditions[i]);
        for (uint32_t i = 0; i < bounds->depth && !facts->contradict; i++)
            facts->contradict = !narrow(&in, bounds->conditions[i], at_least(1));
        if (facts->count != before)
            forget_values(bounds);
    }
    return mark;
}

void bounds_leave(struct bounds *bounds, uint32_t mark) {
    if (bounds->facts->count != mark)
        forget_values(bounds);
    bounds->facts->count = mark;
    bounds->facts->contradict = false;
    bounds->depth--;
}
