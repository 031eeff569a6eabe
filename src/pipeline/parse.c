/* Expressions and argument lists, by precedence climbing. Logic and comparisons become a few node kinds. */
#include "pipeline/pipeline.h"

#include <errno.h>
#include <locale.h>
#include <math.h>
#include <stdlib.h>

enum { MAX_PARSE_DEPTH = 64 };

struct parser {
    accy_pipeline *p;
    const char *text, *at;
    const char *target; /* of the stage whose arguments these are, or NULL */
    uint32_t depth;
    bool lenient;        /* an optional argument may have unknown names, */
    const char *unknown; /* and this is its first */
};

static uint16_t expression(struct parser *s);

static uint16_t syntax_error(struct parser *s, const char *cause) {
    accy_pipeline *p = s->p;
    if (!pipeline_failed(p))
        set_error(&p->error, ACCY_ERR_PIPELINE, "%s: %s, at column %u of \"%s\"",
                  s->target ? stage_text_at(p, p->step_count, s->target).text : p->target, cause,
                  (unsigned)(s->at - s->text + 1), s->text);
    return 0;
}

/* An unknown name might have been a buffer or a number, so types mean nothing after one. */
static uint16_t type_error(struct parser *s, const char *cause) {
    return s->unknown ? 0 : syntax_error(s, cause);
}

/* Nearly every call fails on the first character, and a plan makes tens of thousands. */
static bool accept(struct parser *s, const char *token) {
    while (*s->at == ' ' || *s->at == '\t' || *s->at == '\n')
        s->at++;
    if ((*token && *s->at != *token) || pipeline_failed(s->p) || strncmp(s->at, token, strlen(token)) != 0)
        return false;
    s->at += strlen(token);
    return true;
}

static void expect(struct parser *s, const char *token, const char *cause) {
    if (!accept(s, token))
        syntax_error(s, cause);
}

static size_t word_length(struct parser *s) {
    accept(s, "");
    const char *end = s->at;
    while (((*end | ' ') >= 'a' && (*end | ' ') <= 'z') || (*end >= '0' && *end <= '9') || *end == '_')
        end++;
    return (size_t)(end - s->at);
}

const struct name *find_name(const struct name *scope, const char *text, size_t length) {
    while (scope && (*scope->text != *text || strncmp(scope->text, text, length) != 0 || scope->text[length]))
        scope = scope->next;
    return scope;
}

static uint16_t number(struct parser *s, uint64_t value) {
    return pipeline_node(s->p, (struct node){NODE_NUMBER, .value = value});
}

static uint16_t combine(struct parser *s, enum node_kind kind, uint16_t x, uint16_t y) {
    const struct node left = s->p->nodes[x];
    if (s->p->nodes[y].roots || (left.roots && kind != NODE_ADD))
        return type_error(s, "a buffer stands where a number should");
    if (left.roots && !left.type)
        return type_error(s, "slice a buffer before taking its view");
    return pipeline_node(s->p,
                         (struct node){left.roots ? NODE_SLICE : kind, left.type, x, y, .roots = left.roots});
}

static uint16_t negate(struct parser *s, uint16_t x) {
    return combine(s, NODE_EQ, x, 0);
}

static uint16_t choose(struct parser *s, uint16_t condition, uint16_t x, uint16_t y) {
    const struct node *nodes = s->p->nodes;
    if (nodes[condition].roots || !nodes[x].roots != !nodes[y].roots || nodes[x].type != nodes[y].type)
        return type_error(s, "a choice needs a number, and two numbers or two buffers of one type");
    return pipeline_node(s->p, (struct node){NODE_SELECT, nodes[x].type, condition, x, y,
                                             .roots = nodes[x].roots | nodes[y].roots});
}

static uint16_t word(struct parser *s) {
    size_t length = word_length(s);
    const char *start = s->at;
    if (!length)
        return syntax_error(s, "expected a name or a number");
    if (strspn(start, "0123456789") == length) {
        uint64_t value = 0;
        for (; s->at < start + length; s->at++)
            value = saturating_add(saturating_mul(value, 10), (uint64_t)(*s->at - '0'));
        return number(s, value);
    }
    const struct name *name = find_name(s->p->scope, start, length);
    bool is_limit = length == strlen("multiprocessors") && !strncmp(start, "multiprocessors", length);
    if (!name && !is_limit && !s->lenient)
        syntax_error(s, "unknown name");
    else if (!name && !is_limit && !s->unknown)
        s->unknown = pipeline_text(s->p, "%.*s", (int)length, start);
    s->at += length;
    return name ? name->node : is_limit ? pipeline_node(s->p, (struct node){NODE_MULTIPROCESSORS}) : 0;
}

static uint16_t primary(struct parser *s) {
    static const struct {
        const char *opening;
        enum node_kind kind;
    } functions[] = {{"min(", NODE_MIN}, {"max(", NODE_MAX}, {"ceil(", NODE_CEIL}, {"log2(", NODE_LOG2}};
    for (size_t i = 0; i < COUNT(functions); i++) {
        if (accept(s, functions[i].opening)) {
            uint16_t x = expression(s), y = 0;
            if (functions[i].kind != NODE_LOG2) {
                expect(s, ",", "expected a comma");
                y = expression(s);
            }
            expect(s, ")", "expected )");
            return combine(s, functions[i].kind, x, y);
        }
    }
    bool is_view = accept(s, "view(");
    if (!is_view && !accept(s, "("))
        return word(s);
    uint16_t x = expression(s);
    expect(s, ")", "expected )");
    if (is_view && !s->p->nodes[x].roots)
        return type_error(s, "only a buffer has a view");
    return is_view ? pipeline_node(s->p, (struct node){NODE_VIEW, .x = x, .roots = s->p->nodes[x].roots}) : x;
}

static uint16_t unary(struct parser *s) {
    uint32_t negations = 0;
    while (accept(s, "!"))
        negations++;
    uint16_t x = primary(s);
    while (negations--)
        x = negate(s, x);
    return x;
}

/* Longer tokens come before those that they start with. */
static const struct infix {
    const char *token;
    uint8_t level, kind;
    bool swaps, negates, logical;
} infixes[] = {
    {"||", 0, NODE_MAX, .logical = true},
    {"&&", 1, NODE_MIN, .logical = true},
    {"==", 2, NODE_EQ},
    {"!=", 2, NODE_EQ, .negates = true},
    {"<=", 3, NODE_LT, true, true},
    {">=", 3, NODE_LT, .negates = true},
    {"<", 3, NODE_LT},
    {">", 3, NODE_LT, true},
    {"+", 4, NODE_ADD},
    {"-", 4, NODE_SUB},
    {"*", 5, NODE_MUL},
    {"/", 5, NODE_DIV},
    {"%", 5, NODE_REM},
};

static uint16_t binary(struct parser *s, uint32_t level) {
    uint16_t x = unary(s);
    for (const struct infix *infix = infixes; infix < infixes + COUNT(infixes);) {
        if (infix->level < level || !accept(s, infix->token)) {
            infix++;
            continue;
        }
        uint16_t y = binary(s, infix->level + 1u);
        x = combine(s, infix->kind, infix->swaps ? y : x, infix->swaps ? x : y);
        x = infix->negates ? negate(s, x) : infix->logical ? combine(s, NODE_LT, 0, x) : x;
        infix = infixes;
    }
    return x;
}

static uint16_t expression(struct parser *s) {
    if (++s->depth > MAX_PARSE_DEPTH)
        pipeline_fail(s->p, ACCY_ERR_LIMIT, "an expression nests at most %u deep", MAX_PARSE_DEPTH);
    uint16_t x = pipeline_failed(s->p) ? 0 : binary(s, 0);
    if (accept(s, "?")) {
        uint16_t taken = expression(s);
        expect(s, ":", "expected :");
        x = choose(s, x, taken, expression(s));
    }
    s->depth--;
    return x;
}

static void expect_end(struct parser *s) {
    if (accept(s, "") && *s->at)
        syntax_error(s, "unexpected text");
}

uint16_t parse_any(accy_pipeline *p, const char *text) {
    struct parser s = {.p = p, .text = text, .at = text};
    uint16_t node = expression(&s);
    expect_end(&s);
    return node;
}

uint16_t parse_expression(accy_pipeline *p, const char *text, bool of_buffer) {
    uint16_t node = parse_any(p, text);
    if (!pipeline_failed(p) && (p->nodes[node].roots != 0) != of_buffer)
        pipeline_fail(p, ACCY_ERR_PIPELINE, "\"%s\" is not a %s", text, of_buffer ? "buffer" : "number");
    return node;
}

bool parse_float(const char *literal, accy_type type, uint64_t *bits) {
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0), theirs = uselocale(plain);
    fenv_t hosts = enter_default_float_mode();
    char *end = NULL;
    float narrow = 0;
    double wide = 0;
    errno = 0;
    if (type == ACCY_F32)
        narrow = strtof(literal, &end);
    else
        wide = strtod(literal, &end);
    *bits = 0;
    memcpy(bits, type == ACCY_F32 ? (void *)&narrow : (void *)&wide, accy_type_size(type));
    bool fits = !*end && (!errno || fpclassify(narrow) == FP_SUBNORMAL || fpclassify(wide) == FP_SUBNORMAL);
    (void)fesetenv(&hosts);
    uselocale(theirs);
    if (plain)
        freelocale(plain);
    return fits;
}

/* The argument's value if it is one number, which alone may have a sign, a point or an exponent. */
static const char *literal(struct parser *s) {
    accept(s, "");
    const char *digits = s->at + (*s->at == '-'), *end = digits + strspn(digits, "0123456789.");
    if (end > digits && (*end == 'e' || *end == 'E')) {
        end += 1 + (end[1] == '-' || end[1] == '+');
        end += strspn(end, "0123456789");
    }
    char next = end[strspn(end, " \t\n")];
    if (end == digits || (next && next != ','))
        return NULL;
    const char *text = pipeline_text(s->p, "%.*s", (int)(end - s->at), s->at);
    s->at = end;
    return text;
}

static uint16_t integer(struct parser *s, const char *literal) {
    errno = 0;
    uint64_t value = *literal == '-' ? (uint64_t)strtoll(literal, NULL, 10) : strtoull(literal, NULL, 10);
    return errno && *literal == '-' ? syntax_error(s, "the number is below -2^63") : number(s, value);
}

static const struct argument *argument(struct parser *s, const struct argument *earlier) {
    size_t length = word_length(s);
    const char *start = s->at;
    struct argument *parsed = pipeline_alloc(s->p, sizeof *parsed);
    char *name = pipeline_alloc(s->p, length + 1);
    if (!name || !parsed)
        return NULL;
    if (!length)
        syntax_error(s, "expected a parameter's name");
    s->at += length;
    s->lenient = accept(s, "?");
    s->unknown = NULL;
    bool is_bare = !accept(s, "=");
    const char *end = s->at;
    s->at = is_bare ? start : s->at;
    const char *spelt = is_bare ? NULL : literal(s);
    uint16_t node = is_bare ? word(s) : spelt ? integer(s, spelt) : expression(s);
    s->at = is_bare ? end : s->at;
    *parsed = (struct argument){
        earlier, memcpy(name, start, length), s->unknown ? 0 : node, s->lenient, is_bare, spelt, s->unknown};
    for (const struct argument *other = earlier; other && !s->unknown; other = other->next)
        if (!other->unknown && same_text(other->name, name))
            syntax_error(s, "the parameter is given twice");
    return parsed;
}

const struct argument *parse_arguments(accy_pipeline *p, const char *target, const char *text) {
    struct parser s = {.p = p, .text = text, .at = text, .target = target};
    const struct argument *arguments = NULL;
    while (accept(&s, "") && *s.at) {
        arguments = argument(&s, arguments);
        if (!accept(&s, ","))
            expect_end(&s);
    }
    return arguments;
}
