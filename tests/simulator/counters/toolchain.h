// What NVIDIA's ptxas and nvdisasm say about a module, when they are on PATH.
#pragma once
#include <map>
#include <optional>

#include "common.h"

namespace sim {

struct Resources {
    int registers = 0, stack_bytes = 0, spill_store_bytes = 0, spill_load_bytes = 0;
};

struct Assembly {
    std::string stem; // of the cached files
    std::map<std::string, Resources> kernels;
};

// Empty without ptxas; throws if ptxas refuses the text.
std::optional<Assembly> assemble(const std::string &ptx, char target_suffix, int max_registers);
// SASS with PTX line numbers; empty without nvdisasm.
std::string disassemble(const Assembly &);

} // namespace sim
