// Names, operands and control flow. Calls are inlined.
#include "ptx/decoder.h"

#include <algorithm>

namespace sim {

std::string Kernel::describe_line(u32 line) const {
    size_t at = 0;
    for (u32 l = 1; l < line; l++)
        at = source->find('\n', at) + 1;
    at = std::min(source->find_first_not_of(" \t", at), source->size());
    std::string text = source->substr(at, std::min<size_t>(source->find('\n', at) - at, 200));
    std::replace(text.begin(), text.end(), '\t', ' ');
    return format("line %u: %s", line, text.c_str());
}

Kernel decode_kernel(const ModuleSyntax &module, const FunctionSyntax &entry,
                     const std::map<std::string, u64> &globals, const std::string &source) {
    // Dynamic shared memory follows the static variables, whose size only a first pass reveals.
    std::optional<Decoder> d(std::in_place, module, globals, 0);
    Kernel k = d->decode(entry);
    u32 offset = align_up(k.static_shared, std::max(d->dynamic_align, 16u));
    if (!d->dynamic_align)
        k.dynamic_shared_offset = k.static_shared;
    else if (offset)
        k = d.emplace(module, globals, offset).decode(entry);
    k.source = &source;
    order_blocks(k);
    if (config().races)
        trap_weak_polls(k);
    allocate_registers(k, d->register_bytes);
    return k;
}

Decoder::Decoder(const ModuleSyntax &module, const std::map<std::string, u64> &globals,
                 u32 dynamic_shared_offset)
    : module(module) {
    kernel.dynamic_shared_offset = dynamic_shared_offset;
    for (const Variable &v : module.variables) {
        declare(v, module_scope);
        if (globals.count(v.name))
            module_scope[v.name].value = globals.at(v.name);
    }
    constant(1, 0); // offset 0: the default operand
}

Kernel Decoder::decode(const FunctionSyntax &f) {
    kernel.name = f.name;
    kernel.max_threads = f.max_threads;
    std::copy_n(f.required_threads, 3, kernel.required_threads);
    Scope params;
    for (const Variable &v : f.params) {
        u32 offset = align_up(kernel.param_bytes, v.align);
        params[v.name] = {Symbol::Memory, &v, Space::Param, offset};
        kernel.params.push_back({offset, u32(v.size)});
        kernel.param_bytes = offset + v.size;
    }
    body(f, params);
    guard = {};
    jump(Flow::Exit, 0);
    for (Inst &i : kernel.code)
        if (i.flow == Flow::Branch)
            i.immediate = labels[i.immediate];
    for (auto &list : kernel.target_lists)
        for (u32 &target : list)
            target = labels[target];
    kernel.local_bytes = align_up(kernel.local_bytes, 16);
    return std::move(kernel);
}

u32 Decoder::new_label() {
    labels.push_back(0);
    return labels.size() - 1;
}

void Decoder::declare(const Variable &v, Scope &scope) {
    auto kind = v.space != Space::Reg ? Symbol::Memory : v.range ? Symbol::Range : Symbol::Register;
    // The parameters of a call live in local memory.
    scope[v.range ? v.name + "<>" : v.name] = {kind, &v, v.space == Space::Param ? Space::Local : v.space};
}

void Decoder::body(const FunctionSyntax &f, Scope parameters) {
    std::vector<Scope> outer = std::exchange(scopes, {std::move(parameters)});
    for (auto s = f.body.begin(); s != f.body.end(); ++s) {
        statement = &*s;
        switch (s->kind) {
        case Statement::Open: { // labels are visible throughout their scope
            Scope &scope = scopes.emplace_back();
            int depth = 1;
            for (auto t = s + 1; depth; ++t) {
                depth += (t->kind == Statement::Open) - (t->kind == Statement::Close);
                if (depth != 1 || (t->kind != Statement::Label && t->kind != Statement::Targets))
                    continue;
                Symbol label{t->kind == Statement::Label ? Symbol::Label : Symbol::Targets, nullptr,
                             Space::Reg, new_label(), &*t};
                if (!scope.emplace(t->name, label).second)
                    invalid_ptx(t->line, "duplicate label " + t->name);
            }
            break;
        }
        case Statement::Close: scopes.pop_back(); break;
        case Statement::Declare:
            for (const Variable &v : s->variables)
                declare(v, scopes.back());
            break;
        case Statement::Label: labels[scopes.back().at(s->name).value] = kernel.code.size(); break;
        case Statement::Targets: break;
        case Statement::Instruction: instruction(*s);
        }
    }
    scopes = std::move(outer);
}

void Decoder::instruction(const Statement &s) {
    modifiers.clear();
    size_t dot = s.name.find('.');
    opcode = s.name.substr(0, dot);
    while (dot != s.name.npos) {
        size_t start = dot + 1;
        dot = s.name.find('.', start);
        modifiers.push_back(s.name.substr(start, dot - start));
    }
    guard = s.guard ? source(*s.guard, 0) : Operand{};
    starts_instruction = true;
    Decoder &d = *this;
    if (!control() && !decode_move(d) && !decode_compare(d) && !decode_memory(d) && !decode_warp(d) &&
        !decode_async(d) && !decode_packed_integer(d)) {
        Type t = take_type();
        if (!(t.is_int() || t.kind == Type::Pred ? decode_integer(d, t) : decode_float(d, t)))
            unsupported();
    }
    if (!modifiers.empty())
        unsupported("modifier ." + modifiers[0]);
}

void Decoder::jump(Flow flow, s64 target, const Operands &operands) {
    Inst &i = emit(nullptr, operands, 0);
    i.flow = flow;
    i.immediate = target;
}

bool Decoder::control() {
    if (is("bra") || is("brx") || is("ret") || is("call"))
        take("uni");
    if (is("bra")) {
        jump(Flow::Branch, lookup(arg(0).name, Symbol::Label).value);
    } else if (is("brx") && take("idx")) {
        auto &list = kernel.target_lists.emplace_back();
        for (const Arg &a : lookup(arg(1).name, Symbol::Targets).statement->args)
            list.push_back(lookup(a.name, Symbol::Label).value);
        jump(Flow::Switch, kernel.target_lists.size() - 1, {source(0, 4)});
    } else if (is("ret") && !return_labels.empty()) {
        jump(Flow::Branch, return_labels.back());
    } else if (is("ret") || is("exit")) {
        jump(Flow::Exit, 0);
    } else if (is("trap")) {
        emit([](Warp &w, const Inst &i,
                u32 lanes) { w.fault(CUDA_ERROR_LAUNCH_FAILED, i, first_lane(lanes), "trap"); },
             {}, 0);
    } else if (is("call")) {
        call();
    } else {
        return false;
    }
    return true;
}

void Decoder::call() {
    const Arg none;
    size_t k = arg(0).kind == Arg::List;
    const Arg &results = k ? arg(0) : none, &inputs = k + 1 < arg_count() ? arg(k + 1) : none;
    if (arg(k).name == "__assertfail") {
        emit([](Warp &w, const Inst &i,
                u32 lanes) { w.fault(CUDA_ERROR_ASSERT, i, first_lane(lanes), "assertion failed"); },
             {}, 0);
        return;
    }
    auto callee = std::find_if(module.functions.begin(), module.functions.end(),
                               [&](auto &f) { return f.name == arg(k).name && !f.entry && !f.body.empty(); });
    if (callee == module.functions.end())
        unsupported("indirect call, or no body for " + arg(k).name);
    if (return_labels.size() == 16)
        unsupported("recursion");
    if (callee->params.size() != inputs.items.size() || callee->results.size() != results.items.size())
        unsupported("wrong number of arguments");

    auto copy = [&](Operand to, Operand from) {
        if (!to.bytes)
            emit<convert<bool, bool>>({to, from});
        else if (to.bytes == 8)
            emit<convert<u64, u64>>({to, from});
        else
            emit<convert<u32, u32>>({to, from});
    };
    u32 back = new_label(), after = new_label();
    if (statement->guard) {
        guard.invert = ~guard.invert;
        jump(Flow::Branch, after);
        guard = {};
    }
    Scope formals;
    std::vector<std::pair<Operand, Operand>> returned;
    auto pass = [&](const Variable &formal, const Arg &actual, bool input) {
        if (formal.space == Space::Param) { // the callee uses the caller's variable
            Symbol &s = lookup(actual.name, Symbol::Memory);
            address_of(s);
            formals[formal.name] = s;
            return;
        }
        Operand reg = temporary(formal.type.bytes);
        formals[formal.name] = {Symbol::Register, &formal, Space::Reg, reg.offset};
        if (input)
            copy(reg, source(actual, reg.bytes));
        else
            returned.push_back({target(actual, reg.bytes), reg});
    };
    for (size_t p = 0; p < inputs.items.size(); p++)
        pass(callee->params[p], inputs.items[p], true);
    for (size_t p = 0; p < results.items.size(); p++)
        pass(callee->results[p], results.items[p], false);

    return_labels.push_back(back);
    body(*callee, formals);
    return_labels.pop_back();
    labels[back] = kernel.code.size();
    guard = {};
    for (auto [to, from] : returned)
        copy(to, from);
    labels[after] = kernel.code.size();
}

void Decoder::unsupported(const std::string &why) const {
    invalid_ptx(statement->line,
                "unsupported instruction '" + statement->name + "'" + (why.empty() ? "" : ": " + why));
}

bool Decoder::take(const char *modifier) {
    auto it = std::find(modifiers.begin(), modifiers.end(), modifier);
    if (it == modifiers.end())
        return false;
    modifiers.erase(it);
    return true;
}

int Decoder::take_one_of(std::initializer_list<const char *> choices) {
    for (auto &choice : choices)
        if (take(choice))
            return &choice - choices.begin();
    return -1;
}

void Decoder::drop_prefixed(const char *prefix) {
    auto matches = [&](const std::string &m) { return m.rfind(prefix, 0) == 0; };
    modifiers.erase(std::remove_if(modifiers.begin(), modifiers.end(), matches), modifiers.end());
}

Type Decoder::take_type() {
    for (auto it = modifiers.begin(); it != modifiers.end(); ++it) {
        auto type = type_named(*it);
        if (!type || type->bytes > 8)
            continue;
        modifiers.erase(it);
        return *type;
    }
    unsupported();
}

Space Decoder::take_space() {
    constexpr Space spaces[] = {Space::Generic, Space::Global, Space::Const, Space::Local, Space::Shared,
                                Space::Shared,  Space::Shared, Space::Param, Space::Param, Space::Param};
    return spaces[1 + take_one_of({"global", "const", "local", "shared", "shared::cta", "shared::cluster",
                                   "param", "param::entry", "param::func"})];
}

const Arg &Decoder::arg(size_t k) const {
    if (k >= arg_count())
        unsupported("too few operands");
    return statement->args[k];
}

Decoder::Symbol *Decoder::find(const std::string &name) {
    size_t digits = name.find_last_not_of("0123456789") + 1;
    std::string range = digits < name.size() ? name.substr(0, digits) + "<>" : "";
    for (auto scope = scopes.rbegin(); scope != scopes.rend(); ++scope) {
        if (auto it = scope->find(name); it != scope->end())
            return &it->second;
        if (auto it = scope->find(range);
            it != scope->end() && strtoul(&name[digits], nullptr, 10) < it->second.variable->range)
            return &((*scope)[name] = {Symbol::Register, it->second.variable});
    }
    auto it = module_scope.find(name);
    return it == module_scope.end() ? nullptr : &it->second;
}

Decoder::Symbol &Decoder::lookup(const std::string &name, Symbol::Kind kind) {
    Symbol *s = find(name);
    if (!s || s->kind != kind)
        unsupported("unknown or misused name '" + name + "'");
    if (kind == Symbol::Register && s->value < 0)
        s->value = temporary(s->variable->type.bytes).offset;
    return *s;
}

u64 Decoder::address_of(Symbol &s) {
    if (s.value >= 0)
        return s.value;
    const Variable &v = *s.variable;
    auto place = [&](u32 &used) {
        u32 offset = align_up(used, v.align);
        used = offset + v.size;
        return offset;
    };
    if (s.space == Space::Local)
        return s.value = place(kernel.local_bytes);
    if (s.space != Space::Shared)
        unsupported("'" + v.name + "' is not defined at module scope");
    if (v.external) {
        dynamic_align = std::max(dynamic_align, v.align);
        return s.value = SHARED_BASE + kernel.dynamic_shared_offset;
    }
    u64 &address = shared_addresses[&v]; // one copy however often its function is inlined
    if (!address)
        address = SHARED_BASE + place(kernel.static_shared);
    return s.value = address;
}

Operand Decoder::temporary(u8 bytes) {
    if (bytes > 8)
        unsupported("128-bit register");
    register_bytes.push_back(bytes);
    return {u32(register_bytes.size() - 1), 0, bytes};
}

Operand Decoder::carry() {
    if (!carry_flag)
        carry_flag = temporary(0);
    return *carry_flag;
}

Operand Decoder::constant(u64 value, u8 bytes) {
    if (!bytes)
        value = value ? ~0u : 0;
    int width = bytes == 8 ? 8 : 4;
    auto [it, fresh] = constant_offsets.insert({{value, width}, u32(kernel.constants.size() * sizeof(Row))});
    if (fresh) {
        Row row;
        for (size_t at = 0; at < sizeof row; at += width)
            memcpy(row.bytes + at, &value, width);
        kernel.constants.insert(kernel.constants.end(), 32 * width / sizeof row, row);
    }
    return {it->second, 1, bytes};
}

Operand Decoder::checked(const Arg &a, Operand o, u8 bytes, bool at_least) {
    if (at_least ? o.bytes < bytes : o.bytes != bytes)
        unsupported("'" + a.name + "' has the wrong size");
    o.invert = -a.negated;
    return o;
}

Operand Decoder::source(const Arg &a, u8 bytes, bool at_least) {
    switch (a.kind) {
    case Arg::Int: return constant(a.value, bytes);
    case Arg::Single:
        return constant(bytes == 8 ? bit_cast<u64>(double(bit_cast<float>(u32(a.value)))) : a.value, bytes);
    case Arg::Real:
        return constant(bytes == 8 ? a.value : bit_cast<u32>(float(bit_cast<double>(a.value))), bytes);
    case Arg::List:
        if (a.items.size() == 1)
            return source(a.items[0], bytes, at_least);
        [[fallthrough]];
    default: unsupported("operand form");
    case Arg::Name: break;
    }
    Symbol *s = find(a.name);
    if (s && s->kind == Symbol::Memory) {
        u64 address = address_of(*s) + a.value;
        if (bytes < 8 && address >> 32)
            unsupported("32-bit address of '" + a.name + "'");
        return constant(address, bytes);
    }
    if (auto value = s ? nullptr : special_register(a.name)) {
        if (!specials.count(a.name))
            kernel.specials.push_back({specials[a.name] = temporary(4), value});
        return checked(a, specials[a.name], bytes, bytes == 2 || at_least);
    }
    if (a.value)
        unsupported("offset on a register operand");
    u32 number = lookup(a.name, Symbol::Register).value;
    return checked(a, {number, 0, register_bytes[number]}, bytes, at_least);
}

Operand Decoder::target(const Arg &a, u8 bytes, bool at_least) {
    if (a.kind == Arg::List && a.items.size() == 1)
        return target(a.items[0], bytes, at_least);
    if (a.kind != Arg::Name)
        unsupported("destination form");
    if (a.name == "_")
        return temporary(bytes);
    u32 number = lookup(a.name, Symbol::Register).value;
    return checked(a, {number, 0, register_bytes[number]}, bytes, at_least);
}

Decoder::Address Decoder::address(const Arg &a, Space space) {
    if (a.kind != Arg::Address)
        unsupported("expected an address");
    if (a.name.empty())
        return {constant(0, 8), a.value, space};
    if (Symbol *s = find(a.name); s && s->kind == Symbol::Memory) {
        bool call_param = space == Space::Param && s->variable->space == Space::Param;
        if (space != s->space && space != Space::Generic && !call_param)
            unsupported("'" + a.name + "' is in another state space");
        return {constant(0, 8), s64(address_of(*s) + a.value), s->space};
    }
    u32 number = lookup(a.name, Symbol::Register).value;
    if (register_bytes[number] < 4)
        unsupported("address register is too narrow");
    return {{number, 0, register_bytes[number]}, a.value, space};
}

Decoder::Operands Decoder::operands_for(const std::vector<u8> &signature) {
    Operands all{target(0, signature[0])};
    for (size_t k = 1; k < signature.size() && signature[k] != 255; k++)
        all.push_back(source(k, signature[k]));
    if (all.size() != arg_count())
        unsupported("too many operands");
    return all;
}

Inst &Decoder::emit(Handler run, const Operands &operands, int outputs, u32 mods) {
    Inst &i = kernel.code.emplace_back();
    i.run = run;
    i.mods = mods;
    i.guard = guard;
    i.line = statement->line;
    i.counted = std::exchange(starts_instruction, false);
    i.first_on_line = i.counted && std::exchange(last_line, i.line) != i.line;
    for (Operand o : operands) {
        o.written = i.count < outputs;
        i.op[i.count++] = o;
    }
    return i;
}

} // namespace sim
