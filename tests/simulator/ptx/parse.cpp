// PTX text to syntax tree.

#include <map>
#include <string_view>

#include "ptx/syntax.h"

namespace sim {

void invalid_ptx(u32 line, const std::string &why) {
    throw Error{CUDA_ERROR_INVALID_PTX, format("PTX line %u: %s", line, why.c_str())};
}

std::optional<Type> type_named(const std::string &name) {
    static const auto &types = *new std::map<std::string, Type>{
        {"b8", {Type::Bits, 1}},      {"b16", {Type::Bits, 2}},     {"b32", {Type::Bits, 4}},
        {"b64", {Type::Bits, 8}},     {"u8", {Type::Unsigned, 1}},  {"u16", {Type::Unsigned, 2}},
        {"u32", {Type::Unsigned, 4}}, {"u64", {Type::Unsigned, 8}}, {"s8", {Type::Signed, 1}},
        {"s16", {Type::Signed, 2}},   {"s32", {Type::Signed, 4}},   {"s64", {Type::Signed, 8}},
        {"f32", {Type::Float, 4}},    {"f64", {Type::Float, 8}},    {"f16", {Type::Half, 2}},
        {"f16x2", {Type::Half, 4}},   {"bf16", {Type::BFloat, 2}},  {"bf16x2", {Type::BFloat, 4}},
        {"pred", {Type::Pred, 0}},    {"b128", {Type::Bits, 16}},
    };
    auto it = types.find(name);
    return it == types.end() ? std::nullopt : std::optional(it->second);
}

namespace {

struct Token {
    std::string_view text;
    u32 line;
};

bool word_char(char c) {
    return isalnum(u8(c)) || c == '_' || c == '$' || c == '%';
}

std::vector<Token> tokenize(const std::string &source) {
    std::vector<Token> tokens;
    u32 line = 1;
    for (const char *p = source.c_str(); *p;) {
        const char *start = p++;
        if (isspace(u8(*start))) {
            line += *start == '\n';
            continue;
        }
        if (*start == '/' && *p == '/') {
            p += strcspn(p, "\n");
            continue;
        }
        if (*start == '/' && *p == '*') {
            const char *end = strstr(p + 1, "*/");
            if (!end)
                invalid_ptx(line, "unterminated comment");
            for (; p < end + 2; p++)
                line += *p == '\n';
            continue;
        }
        if (*start == '"') {
            p += strcspn(p, "\"\n");
            if (*p++ != '"')
                invalid_ptx(line, "unterminated string");
        } else if (isdigit(u8(*start))) {
            bool hex = *start == '0' && *p && strchr("xXfFdD", *p);
            while (isalnum(u8(*p)) || *p == '.' ||
                   (!hex && (*p == '-' || *p == '+') && tolower(p[-1]) == 'e'))
                p++;
        } else if (*start == '.' ||
                   word_char(*start)) { // a directive ends at the next dot, an opcode does not
            while (word_char(*p) || (*p == '.' && *start != '.') || (*p == ':' && p[1] == ':'))
                p += *p == ':' ? 2 : 1;
        } else if ((*start == '<' || *start == '>') && *p == *start) {
            p++;
        }
        tokens.push_back({{start, size_t(p - start)}, line});
    }
    tokens.push_back({"", line});
    return tokens;
}

class Parser {
  public:
    explicit Parser(const std::string &text) : tokens(tokenize(text)) {
    }

    ModuleSyntax module() {
        ModuleSyntax m;
        expect(".version");
        int major = 0, minor = 0;
        if (sscanf(next().c_str(), "%d.%d", &major, &minor) != 2)
            fail("bad .version");
        m.version = major * 10 + minor;
        expect(".target");
        do
            sscanf(next().c_str(), "sm_%d%c", &m.target, &m.target_suffix);
        while (accept(","));
        if (!m.target)
            fail("missing sm_NN target");
        if (!accept(".address_size") || !accept("64"))
            fail("expected .address_size 64");
        while (!peek().empty()) {
            if (skip_annotation())
                continue;
            bool external = accept(".extern");
            while (accept(".visible") || accept(".weak") || accept(".common")) {
            }
            if (peek() == ".entry" || peek() == ".func") {
                m.functions.push_back(function());
                continue;
            }
            for (Variable &v : declaration()) {
                v.external = external;
                m.variables.push_back(std::move(v));
            }
        }
        return m;
    }

  private:
    std::vector<Token> tokens;
    size_t at = 0;

    u32 line() const {
        return tokens[at].line;
    }
    std::string_view peek(size_t ahead = 0) const {
        return tokens[std::min(at + ahead, tokens.size() - 1)].text;
    }
    char first() const {
        return peek().empty() ? 0 : peek()[0];
    }
    [[noreturn]] void fail(const std::string &why) {
        invalid_ptx(line(), why + " near '" + std::string(peek()) + "'");
    }
    std::string next() {
        if (peek().empty())
            fail("unexpected end of text");
        return std::string(tokens[at++].text);
    }
    bool accept(std::string_view s) {
        return peek() == s && ++at;
    }
    void expect(const char *s) {
        if (!accept(s))
            fail(format("expected '%s'", s));
    }
    std::string identifier() {
        if (!word_char(first()) || isdigit(first()))
            fail("expected a name");
        return next();
    }

    bool skip_annotation() {
        if (peek() == ".loc" || peek() == ".file") {
            for (u32 l = line(); line() == l && !peek().empty();)
                at++;
        } else if (accept(".pragma")) {
            while (next() != ";") {
            }
        } else if (accept(".section")) {
            while (next() != "}") {
            }
        } else {
            return false;
        }
        return true;
    }

    Arg literal() {
        Arg a;
        if (accept("-")) {
            a = literal();
            a.value =
                a.kind == Arg::Int ? -u64(a.value) : a.value ^ 1ull << (a.kind == Arg::Single ? 31 : 63);
            return a;
        }
        if (accept("+"))
            return literal();
        a.kind = Arg::Int;
        if (accept("~"))
            return a.value = ~literal().value, a;
        if (accept("WARP_SZ"))
            return a.value = 32, a;
        if (accept("("))
            return a.value = integer(), expect(")"), a;
        if (!isdigit(first()))
            fail("expected a number");
        std::string s = next();
        char radix = s[0] == '0' ? tolower(s[1]) : 0, *end;
        if (radix == 'f' || radix == 'd') {
            a.kind = radix == 'f' ? Arg::Single : Arg::Real;
            a.value = strtoull(&s[2], &end, 16);
        } else if (radix != 'x' && s.find_first_of(".eE") != s.npos) {
            a.kind = Arg::Real;
            a.value = bit_cast<s64>(strtod(s.c_str(), &end));
        } else {
            a.value = radix == 'b' ? strtoull(&s[2], &end, 2) : strtoull(s.c_str(), &end, 0);
            end += *end == 'U';
        }
        if (*end)
            fail("bad number '" + s + "'");
        return a;
    }

    // Applies the binary operators that bind at least as tightly as `least` to `left`.
    s64 operators(s64 left, int least = 1) {
        for (;;) {
            std::string_view op = peek();
            int level = op == "*"                  ? 6
                        : op == "+" || op == "-"   ? 5
                        : op == "<<" || op == ">>" ? 4
                        : op == "&"                ? 3
                        : op == "^"                ? 2
                        : op == "|"                ? 1
                                                   : 0;
            if (level < least)
                return left;
            at++;
            u64 right = operators(literal().value, level + 1);
            switch (op[0]) {
            case '*': left *= right; break;
            case '+': left += right; break;
            case '-': left -= right; break;
            case '<': left = u64(left) << (right & 63); break;
            case '>': left >>= right & 63; break;
            case '&': left &= right; break;
            case '^': left ^= right; break;
            default: left |= right;
            }
        }
    }
    s64 integer() {
        return operators(literal().value);
    }

    Arg list(const char *close) {
        Arg a;
        a.kind = Arg::List;
        if (accept(close))
            return a;
        do
            a.items.push_back(argument());
        while (accept(","));
        expect(close);
        return a;
    }

    Arg argument(bool in_call = false) {
        if (accept("{"))
            return list("}");
        if (in_call && accept("("))
            return list(")");
        Arg a;
        if (accept("[")) {
            a = argument();
            a.kind = Arg::Address;
            expect("]");
            return a;
        }
        a.negated = accept("!");
        if (!word_char(first()) || isdigit(first()) || peek() == "WARP_SZ") {
            bool negated = a.negated;
            a = literal();
            if (a.kind == Arg::Int)
                a.value = operators(negated ? !a.value : a.value);
            return a;
        }
        a.name = next();
        if (a.name == "generic" && accept("("))
            a.name = identifier(), expect(")");
        if (peek() == "[")
            fail("unsupported array indexing; write name+bytes");
        if (peek() == "+" || peek() == "-")
            a.value = integer();
        if (!accept("|"))
            return a;
        Arg pair;
        pair.kind = Arg::Pair;
        pair.items = {a, argument()};
        return pair;
    }

    // The state space, alignment and type that start a declaration.
    Variable attributes() {
        static const auto &spaces = *new std::map<std::string, Space>{
            {".reg", Space::Reg},       {".global", Space::Global}, {".const", Space::Const},
            {".shared", Space::Shared}, {".local", Space::Local},   {".param", Space::Param}};
        auto space = spaces.find(std::string(peek()));
        if (space == spaces.end())
            fail("unsupported directive");
        at++;
        Variable v;
        v.space = space->second;
        u32 lanes = 1, align = 0;
        bool typed = false, pointer = false;
        while (first() == '.') {
            std::string s = next();
            if (s == ".align") {
                u32 value = integer();
                if (!pointer)
                    align = value;
            } else if (auto type = type_named(s.substr(1))) {
                v.type = *type, typed = true;
            } else if (s == ".ptr" || (pointer && spaces.count(s))) {
                pointer = true;
            } else if ((s == ".v2" || s == ".v4") && v.space != Space::Reg) {
                lanes = s[2] - '0';
            } else {
                fail("unsupported attribute " + s);
            }
        }
        if (!typed)
            fail("expected a type");
        v.size = v.type.bytes * lanes;
        v.align = align ? align : std::max<u32>(v.size, 1);
        return v;
    }

    static void flatten(const Arg &a, std::vector<Arg> &out) {
        if (a.kind != Arg::List)
            out.push_back(a);
        for (const Arg &item : a.items)
            flatten(item, out);
    }

    Variable declarator(Variable v) {
        v.name = identifier();
        if (accept("<"))
            v.range = integer(), expect(">");
        for (; accept("["); expect("]"))
            v.size *= peek() == "]" ? 0 : integer();
        if (accept("="))
            flatten(argument(), v.init);
        if (!v.size)
            v.size = v.init.size() * v.type.bytes;
        return v;
    }

    std::vector<Variable> declaration() {
        std::vector<Variable> all;
        Variable common = attributes();
        do
            all.push_back(declarator(common));
        while (accept(","));
        expect(";");
        return all;
    }

    std::vector<Variable> parameters() {
        std::vector<Variable> all;
        if (!accept("(") || accept(")"))
            return all;
        do
            all.push_back(declarator(attributes()));
        while (accept(","));
        expect(")");
        return all;
    }

    FunctionSyntax function() {
        FunctionSyntax f;
        f.entry = next() == ".entry";
        f.results = parameters();
        f.name = identifier();
        f.params = parameters();
        while (first() == '.') {
            if (skip_annotation() || accept(".noreturn"))
                continue;
            std::string s = next();
            u32 v[3] = {1, 1, 1}, n = 0;
            if (s != ".maxntid" && s != ".reqntid" && s != ".maxnreg" && s != ".minnctapersm" &&
                s != ".maxnctapersm")
                fail("unsupported directive " + s);
            do
                v[n++] = integer();
            while (n < 3 && accept(","));
            if (s == ".maxntid")
                f.max_threads = v[0] * v[1] * v[2];
            if (s == ".reqntid")
                memcpy(f.required_threads, v, sizeof v);
            if (s == ".maxnreg")
                f.max_registers = v[0];
        }
        if (accept(";"))
            return f;
        if (peek() != "{")
            fail("expected '{'");
        int depth = 0;
        do {
            if (skip_annotation())
                continue;
            f.body.push_back(statement());
            depth += (f.body.back().kind == Statement::Open) - (f.body.back().kind == Statement::Close);
        } while (depth);
        return f;
    }

    Statement statement() {
        Statement s{};
        s.line = line();
        if (accept("{"))
            return s.kind = Statement::Open, s;
        if (accept("}"))
            return s.kind = Statement::Close, s;
        if (first() == '.') {
            s.kind = Statement::Declare;
            s.variables = declaration();
        } else if (peek(1) == ":") {
            s.name = identifier();
            at++;
            s.kind = accept(".branchtargets") ? Statement::Targets : Statement::Label;
            if (s.kind == Statement::Targets)
                s.args = list(";").items;
        } else {
            s.kind = Statement::Instruction;
            if (accept("@")) {
                s.guard.emplace().negated = accept("!");
                s.guard->name = identifier();
            }
            for (s.name = identifier(); first() == '.';)
                s.name += next();
            if (accept(";"))
                return s;
            do
                s.args.push_back(argument(s.name.compare(0, 4, "call") == 0));
            while (accept(","));
            expect(";");
        }
        return s;
    }
};

} // namespace

ModuleSyntax parse_ptx(const std::string &text) {
    return Parser(text).module();
}

} // namespace sim
