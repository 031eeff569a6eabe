// Turns statements into executable steps. The ops_*.cpp files each decode one family of opcodes.
#pragma once
#include <unordered_map>
#include <utility>

#include "machine/machine.h"

namespace sim {

// As a parameter of a lane function: the step's modifiers, not an operand.
struct Mods {
    u32 bits;
};

namespace lanewise {

template <class T>
using Slot = std::conditional_t<std::is_floating_point_v<T>, T, std::conditional_t<sizeof(T) == 8, u64, u32>>;
template <class T> constexpr u8 bytes = std::is_same_v<T, bool> ? 0 : sizeof(T);

template <class T> struct Reader {
    const Slot<T> *row;
    Reader(const Warp &w, const Inst &i, int k) : row(w.row<Slot<T>>(i.op[k])) {
    }
    T operator[](int l) const {
        return T(row[l]);
    }
};
template <> struct Reader<bool> {
    u32 mask;
    Reader(const Warp &w, const Inst &i, int k) : mask(w.pred(i.op[k])) {
    }
    bool operator[](int l) const {
        return mask & LANE[l];
    }
};
template <> struct Reader<Mods> {
    Mods mods;
    Reader(const Warp &, const Inst &i, int) : mods{i.mods} {
    }
    Mods operator[](int) const {
        return mods;
    }
};

template <auto F, class R, class... In> void apply(Warp &w, const Inst &i, u32 lanes, In... in) {
    if constexpr (std::is_same_v<R, bool>) {
        u32 mask = 0;
        for (int l = 0; l < 32; l++)
            mask |= -u32(F(in[l]...)) & LANE[l];
        w.set_pred(i.op[0], mask, lanes);
    } else {
        using Raw = std::conditional_t<sizeof(R) == 8, u64, u32>;
        alignas(64) Raw out[32];
        for (int l = 0; l < 32; l++)
            out[l] = bit_cast<Raw>(Slot<R>(F(in[l]...)));
        blend(w.row<Raw>(i.op[0]), out, lanes);
    }
}

// The handler that applies the scalar function F to all 32 lanes and keeps the active ones.
template <auto F, class R, class... A, size_t... K> auto handler(R (*)(A...), std::index_sequence<K...>) {
    return +[](Warp &w, const Inst &i, u32 lanes) { apply<F, R>(w, i, lanes, Reader<A>(w, i, K + 1)...); };
}
template <auto F, class R, class... A> auto handler(R (*f)(A...)) {
    return handler<F>(f, std::index_sequence_for<A...>());
}

template <class R, class... A> std::vector<u8> signature(R (*)(A...)) {
    return {bytes<R>, (std::is_same_v<A, Mods> ? u8(255) : bytes<A>)...};
}

} // namespace lanewise

class Decoder {
  public:
    using Handler = void (*)(Warp &, const Inst &, u32);
    using Operands = std::vector<Operand>;

    Decoder(const ModuleSyntax &, const std::map<std::string, u64> &globals, u32 dynamic_shared_offset);
    Kernel decode(const FunctionSyntax &);
    std::vector<u8> register_bytes;
    u32 dynamic_align = 0; // non-zero if the kernel names an .extern .shared array

    // The current instruction. Every modifier must be taken, or it is refused.
    std::string opcode;
    bool is(const char *name) const {
        return opcode == name;
    }
    bool take(const char *modifier);
    int take_one_of(std::initializer_list<const char *>); // its index, or -1
    void drop_prefixed(const char *prefix);
    Type take_type();
    Space take_space();
    size_t arg_count() const {
        return statement->args.size();
    }
    const Arg &arg(size_t k) const;
    [[noreturn]] void unsupported(const std::string &why = "") const;

    // Operands. `at_least` admits a wider register, as ld, st and cvt do.
    Operand source(const Arg &, u8 bytes, bool at_least = false);
    Operand source(size_t k, u8 bytes) {
        return source(arg(k), bytes);
    }
    Operand target(const Arg &, u8 bytes, bool at_least = false);
    Operand target(size_t k, u8 bytes) {
        return target(arg(k), bytes);
    }
    Operand temporary(u8 bytes);
    Operand constant(u64 value, u8 bytes);
    Operand carry();
    struct Address {
        Operand base;
        s64 offset;
        Space space;
    };
    Address address(const Arg &, Space);

    // Appends a step whose first `outputs` operands are written.
    Inst &emit(Handler, const Operands &, int outputs, u32 mods = 0);
    // Appends `out = F(in...)`.
    template <auto F> void emit(const Operands &operands, u32 mods = 0) {
        emit(lanewise::handler<F>(F), operands, 1, mods);
    }
    // The same, with the instruction's own operands in order.
    template <auto F> void bind(u32 mods = 0) {
        emit<F>(operands_for(lanewise::signature(F)), mods);
    }

  private:
    struct Symbol {
        enum Kind { Register, Range, Memory, Label, Targets } kind;
        const Variable *variable = nullptr;
        Space space = Space::Reg;
        s64 value = -1; // register number, address or label number; -1 until first used
        const Statement *statement = nullptr;
    };
    using Scope = std::unordered_map<std::string, Symbol>;

    void body(const FunctionSyntax &, Scope parameters);
    void declare(const Variable &, Scope &);
    void instruction(const Statement &);
    bool control();
    void call();
    Symbol *find(const std::string &);
    Symbol &lookup(const std::string &, Symbol::Kind);
    u64 address_of(Symbol &);
    Operand checked(const Arg &, Operand, u8 bytes, bool at_least);
    Operands operands_for(const std::vector<u8> &signature);
    void jump(Flow, s64 target, const Operands & = {});
    u32 new_label();

    const ModuleSyntax &module;
    Kernel kernel;
    Scope module_scope;
    std::vector<Scope> scopes;
    std::vector<u32> labels, return_labels;
    std::map<const Variable *, u64> shared_addresses;
    std::map<std::pair<u64, int>, u32> constant_offsets;
    std::map<std::string, Operand> specials;
    std::optional<Operand> carry_flag;
    const Statement *statement = nullptr;
    std::vector<std::string> modifiers;
    Operand guard;
    bool starts_instruction = false;
    u32 last_line = 0;
};

// Each returns false if the opcode is not of its family.
bool decode_integer(Decoder &, Type);
bool decode_packed_integer(Decoder &);
bool decode_float(Decoder &, Type);
bool decode_compare(Decoder &);
bool decode_move(Decoder &);
bool decode_memory(Decoder &);
bool decode_async(Decoder &);
bool decode_warp(Decoder &);

// Calls `f(T())` with the C++ type of a 16-, 32- or 64-bit integer; bit types are unsigned.
template <class F> void with_int(Decoder &d, Type t, F f) {
    bool s = t.kind == Type::Signed;
    if (t.bytes == 2)
        s ? f(s16()) : f(u16());
    else if (t.bytes == 4)
        s ? f(s32()) : f(u32());
    else if (t.bytes == 8)
        s ? f(s64()) : f(u64());
    else
        d.unsupported();
}

template <class To, class From> To convert(From x) {
    return To(x);
}

} // namespace sim
