// The device address space.
#pragma once
#include <map>

#include "common.h"

namespace sim {

// Windows of the generic address space. None is a valid host address.
constexpr u64 DEVICE_BASE = 0x0200'0000'0000'0000, SHARED_WINDOW = 0x0300'0000'7e00'0000,
              LOCAL_WINDOW = 0x0400'0000'7d00'0000, PARAM_WINDOW = 0x0500'0000'7c00'0000,
              WINDOW_SIZE = 1 << 24;

struct Allocation {
    enum Kind { Device, Pool, Variable, Constant, Pinned, Registered, Managed } kind;
    u64 base, size, id;
    u8 *host;
    void *context;
    std::vector<u8> touched; // per 32-byte sector, during a launch that keeps statistics

    bool on_device() const {
        return kind <= Constant;
    }
    bool contains(u64 address, u64 bytes) const {
        return address - base < size && bytes <= size - (address - base);
    }
};

class Memory {
  public:
    Allocation &allocate(Allocation::Kind, u64 size, void *context, void *registered = nullptr);
    void release(u64 base);
    Allocation *find(u64 address);
    std::string describe(u64 address) const; // where a bad address lies
    std::map<u64, Allocation> all;

  private:
    u64 next = DEVICE_BASE + 0xfff0'0000, ids = 0;
};
Memory &memory();

} // namespace sim
