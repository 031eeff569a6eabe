/* The most workspace that any scalars up to some greatest ones need. A smaller run may take another path, and
 * need more. So the size is a formula, evaluated on ranges of scalars, which are halved until it is tight. */
#ifndef ACCYGEN_SIZING_1
#define ACCYGEN_SIZING_1

typedef struct accygen_range {
    uint64_t low, high;
} accygen_range;

/* Operands are earlier terms, and the last term is the size. */
typedef struct accygen_term {
    char op;
    uint32_t x, y, z;
    uint64_t value; /* of a number; of a scalar, its position */
} accygen_term;

static inline accygen_range accygen_between(uint64_t low, uint64_t high) {
    accygen_range range = {low, high};
    return range;
}

static inline uint64_t accygen_log2(uint64_t x) {
    uint64_t log = 0;
    while (x >>= 1)
        log++;
    return log;
}

/* clang-format off */
static inline accygen_range accygen_apply(char op, accygen_range x, accygen_range y, accygen_range z) {
    uint64_t divisor = accygen_max(y.low, y.high != 0);
    int points = x.low == x.high && y.low == y.high;
    switch (op) {
    case '+': return accygen_between(accygen_add(x.low, y.low), accygen_add(x.high, y.high));
    case '-': return accygen_between(accygen_sub(x.low, y.high), accygen_sub(x.high, y.low));
    case '*': return accygen_between(accygen_mul(x.low, y.low), accygen_mul(x.high, y.high));
    case '/': return accygen_between(y.low ? x.low / y.high : 0, accygen_div(x.high, divisor));
    case 'c': return accygen_between(y.low ? accygen_ceil(x.low, y.high) : 0, accygen_ceil(x.high, divisor));
    case '%': return points ? accygen_between(accygen_rem(x.low, y.low), accygen_rem(x.low, y.low))
                            : accygen_between(0, accygen_min(x.high, accygen_sub(y.high, 1)));
    case 'l': return accygen_between(accygen_log2(x.low), accygen_log2(x.high));
    case 'm': return accygen_between(accygen_min(x.low, y.low), accygen_min(x.high, y.high));
    case 'M': return accygen_between(accygen_max(x.low, y.low), accygen_max(x.high, y.high));
    case '<': return accygen_between(x.high < y.low, x.low < y.high);
    case '=': return accygen_between(points && x.low == y.low, x.low <= y.high && y.low <= x.high);
    case 'i': return accygen_between(0, accygen_sub(x.high, 1)); /* the index of a repeat */
    default: return x.low ? y : !x.high ? z : accygen_between(accygen_min(y.low, z.low), accygen_max(y.high, z.high));
    }
}
/* clang-format on */

typedef struct accygen_search {
    const accygen_term *terms;
    accygen_range *ranges; /* of the terms. Those of scalars and numbers are given, and the rest follow */
    size_t count;
    uint64_t needed; /* by some shape */
    uint64_t enough; /* for all the shapes that have been dealt with */
    uint32_t steps;
} accygen_search;

/* For the scalars' ranges, or only their high ends. */
static inline uint64_t accygen_evaluate(accygen_search *s, int at_corner) {
    for (size_t i = 0; i < s->count; i++) {
        const accygen_term *t = &s->terms[i];
        accygen_range *r = s->ranges;
        if (t->op == 's') /* a scalar's use, which comes right after it */
            r[i] = accygen_between(at_corner ? r[i - 1].high : r[i - 1].low, r[i - 1].high);
        else if (t->op != '$' && t->op != '#' && t->op != 'p')
            r[i] = accygen_apply(t->op, r[t->x], r[t->y], r[t->z]);
    }
    return s->ranges[s->count - 1].high;
}

/* The longer a search takes, the more it settles for a size that is only near the least. */
static inline void accygen_refine(accygen_search *s) {
    uint64_t most = accygen_evaluate(s, 0), ratio = 0;
    accygen_range *widest = NULL;
    s->needed = accygen_max(s->needed, accygen_evaluate(s, 1));
    for (size_t i = 0; i < s->count; i++) {
        accygen_range *r = &s->ranges[i];
        uint64_t own = accygen_mul(r->high - r->low, 1 << 20) / accygen_add(r->high, 1) + (r->low < r->high);
        if (s->terms[i].op == '$' && own > ratio) {
            widest = r;
            ratio = own;
        }
    }
    uint64_t slack = accygen_mul(s->needed / 256 + ACCYGEN_ALIGNMENT, ++s->steps / 256);
    if (!widest || s->steps > 1 << 14 || most <= accygen_max(s->enough, accygen_add(s->needed, slack))) {
        s->enough = accygen_max(s->enough, most);
        return;
    }
    accygen_range whole = *widest;
    uint64_t middle = whole.low + (whole.high - whole.low) / 2;
    *widest = accygen_between(middle + 1, whole.high);
    accygen_refine(s);
    *widest = accygen_between(whole.low, middle);
    accygen_refine(s);
    *widest = whole;
}

static inline uint64_t accygen_size_up_to(const accygen_term *terms, accygen_range *ranges, size_t count,
                                          const accygen_host *host, const uint64_t *greatest) {
    accygen_search search = {terms, ranges, count, 0, 0, 0};
    for (size_t i = 0; i < count; i++) {
        uint64_t value = terms[i].op == 'p' ? accygen_min(host->multiprocessors, ACCYGEN_MAX_MULTIPROCESSORS)
                                            : terms[i].value;
        ranges[i] = terms[i].op == '$' ? accygen_between(0, greatest[value]) : accygen_between(value, value);
    }
    accygen_refine(&search);
    return search.enough ? accygen_add(search.enough, ACCYGEN_ALIGNMENT - 1) : 0;
}

#endif
