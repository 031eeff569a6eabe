#include "machine/memory.h"

#include <sys/mman.h>

namespace sim {

Memory &memory() {
    static Memory &m = *new Memory;
    return m;
}

Allocation &Memory::allocate(Allocation::Kind kind, u64 size, void *context, void *registered) {
    Allocation a{kind, 0, size, ++ids, static_cast<u8 *>(registered), context, {}};
    if (!registered) {
        void *p =
            mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        if (p == MAP_FAILED)
            throw Error{CUDA_ERROR_OUT_OF_MEMORY, "the host cannot back this allocation"};
        a.host = static_cast<u8 *>(p);
        if (!config().idle) // The rest of a huge allocation stays uncommitted.
            fill_garbage(p, std::min<u64>(size, 256 << 20));
    }
    a.base = u64(a.host);
    if (a.on_device()) { // aligned to 256 bytes and no more, with a gap; addresses are never reused
        a.base = next + 256;
        next = align_up(a.base + size + 65536, 4096);
    }
    return all[a.base] = a;
}

void Memory::release(u64 base) {
    Allocation &a = all.at(base);
    if (a.kind != Allocation::Registered)
        munmap(a.host, a.size);
    all.erase(base);
}

Allocation *Memory::find(u64 address) {
    auto it = all.upper_bound(address);
    return it != all.begin() && (--it)->second.contains(address, 1) ? &it->second : nullptr;
}

std::string Memory::describe(u64 address) const {
    for (auto &[base, a] : all)
        if (address + 32768 >= base && address < base + a.size + 32768)
            return format("offset %ld in the %lu-byte allocation at 0x%lx", s64(address - base), a.size,
                          base);
    return address >= DEVICE_BASE && address < next ? "freed or never allocated" : "not device memory";
}

} // namespace sim
