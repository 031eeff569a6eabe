// Kernels decoded for execution.
#pragma once
#include <map>

#include "ptx/syntax.h"

namespace sim {

struct Warp;
struct Inst;
struct Exchange;

constexpr u32 SHARED_BASE = 1024; // the lowest valid shared address, as on sm_90

// A row of 32 lanes (u32 for up to 4 bytes, else u64), or a 32-bit lane mask for a predicate.
struct Operand {
    u32 offset = 0;  // in the register file or constant pool; a register number before allocation
    u8 constant = 1; // the default operand is the constant `true`
    u8 bytes = 0;    // 0 for a predicate
    s8 invert = 0;   // -1 for !p
    bool written = false;
};

enum class Flow : u8 { Plain, Branch, Switch, Exit, WarpSync, Barrier };

// What a step does beyond computing outputs from inputs.
enum class Effect : u8 { None, WeakGlobalLoad, Varies, Writes };

struct Inst {
    union {
        void (*run)(Warp &, const Inst &, u32 lanes) = nullptr; // Flow::Plain
        void (*exchange)(Exchange &);                           // Flow::WarpSync
    };
    Flow flow = Flow::Plain;
    Effect effect = Effect::None;
    u8 count = 0;         // of operands
    bool counted = false; // the first of the steps that one PTX instruction decodes to
    bool first_on_line = false;
    u32 mods = 0; // modifiers, in a layout private to the handler
    Operand guard;
    s64 immediate = 0; // address offset, branch target or index of a target list
    Operand op[9];
    u32 line = 0;
    u32 tally = 0; // the Counter that each execution adds to, if any
};

// Operands of a Flow::WarpSync instruction.
enum { SYNC_MEMBERS, SYNC_RESULT, SYNC_PRED_OUT, SYNC_A, SYNC_B, SYNC_C };
// Operands and modifiers of a Flow::Barrier instruction.
enum { BAR_ID, BAR_COUNT, BAR_RESULT, BAR_PRED };
enum { BAR_SYNC, BAR_ARRIVE, BAR_POPC, BAR_AND, BAR_OR, BAR_KIND_MASK = 7, BAR_ALIGNED = 8 };

struct alignas(64) Row {
    u8 bytes[64];
};

struct Kernel {
    struct Param {
        u32 offset, size;
    };
    struct Special {
        Operand reg;
        u32 (*value)(const Warp &, u32 lane);
    };

    std::string name;
    const std::string *source = nullptr;
    std::vector<Inst> code;
    std::vector<std::vector<u32>> target_lists;
    std::vector<Row> constants;
    std::vector<Special> specials; // registers set when a warp starts
    std::vector<Param> params;
    u32 param_bytes = 0, register_bytes = 0, local_bytes = 0, static_shared = 0, dynamic_shared_offset = 0;
    u32 max_threads = 0, required_threads[3] = {};

    std::string describe_line(u32 line) const;
};

// Decodes an entry; `globals` holds the addresses of the module's .global and .const variables.
Kernel decode_kernel(const ModuleSyntax &, const FunctionSyntax &, const std::map<std::string, u64> &globals,
                     const std::string &source);

// Orders the blocks so that running the lowest PC first reconverges.
void order_blocks(Kernel &);
// Makes the weak load of any evident polling loop fault. It needs ordered blocks and virtual registers.
void trap_weak_polls(Kernel &);
// Packs the virtual registers, whose sizes are given, into a small register file.
void allocate_registers(Kernel &, const std::vector<u8> &register_bytes);

// The value of a special register that is fixed for a thread's life, or null.
decltype(Kernel::Special::value) special_register(const std::string &name);

} // namespace sim
