// The syntax tree of a PTX module.
#pragma once
#include <optional>

#include "common.h"

namespace sim {

enum class Space : u8 { Generic, Global, Const, Shared, Local, Param, Reg };

struct Type {
    enum Kind : u8 { Bits, Unsigned, Signed, Float, Half, BFloat, Pred } kind;
    u8 bytes; // 0 for a predicate; 4 for a packed pair of halves
    bool is_int() const {
        return kind <= Signed;
    }
    bool is_half() const {
        return kind == Half || kind == BFloat;
    }
};
std::optional<Type> type_named(const std::string &name); // without the dot

struct Arg {
    // Address is [name + value]; List is {a, b} or (a, b); Pair is a|b; Real keeps a double's bits,
    // and Single a float's, in `value`.
    enum Kind : u8 { Name, Int, Single, Real, Address, List, Pair } kind = Name;
    bool negated = false;
    s64 value = 0;
    std::string name;
    std::vector<Arg> items;
};

struct Variable {
    std::string name;
    Space space = Space::Reg;
    Type type{};
    u32 align = 1;
    u64 size = 0;  // bytes; 0 for an unsized array
    u32 range = 0; // N in %r<N>
    bool external = false;
    std::vector<Arg> init;
};

struct Statement {
    enum Kind : u8 { Instruction, Label, Targets, Declare, Open, Close } kind;
    u32 line;
    std::string name; // opcode with modifiers, or label
    std::optional<Arg> guard;
    std::vector<Arg> args;
    std::vector<Variable> variables;
};

struct FunctionSyntax {
    std::string name;
    bool entry = false;
    std::vector<Variable> results, params;
    std::vector<Statement> body; // with its outer braces; empty for a prototype
    u32 max_threads = 0, required_threads[3] = {}, max_registers = 0;
};

struct ModuleSyntax {
    int version = 0; // 10 * major + minor
    int target = 0;
    char target_suffix = 0; // 'a' or 'f'
    std::vector<Variable> variables;
    std::vector<FunctionSyntax> functions;
};

ModuleSyntax parse_ptx(const std::string &text);
[[noreturn]] void invalid_ptx(u32 line, const std::string &why);

} // namespace sim
