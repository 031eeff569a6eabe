/* IR to PTX text. */
#ifndef ACCY_PTX_H
#define ACCY_PTX_H

#include "ir/ir.h"

enum { STATIC_SHARED_LIMIT = 48 << 10, ORACLE_ARCH = 90 /* unless it is told to stand in for another */ };

struct ptx_target {
    uint32_t arch;
    uint32_t version;          /* the lowest that has the target, as 10 * major + minor */
    uint32_t driver;           /* the first that loads that version, as cuDriverGetVersion gives it */
    uint32_t resident_threads; /* on one multiprocessor */
    uint32_t shared_kib;       /* that one block may have */
};

/* The highest known target that is not above `arch` and that `driver` (0 for any) can load. */
accy_status ptx_target_for(uint32_t arch, uint32_t driver, const struct ptx_target **target,
                           accy_error *error);

/* The shared memory that a block can count on, even on a GPU that is not known. */
uint32_t shared_bytes_of(uint32_t arch);

/* What the launch must ask for: all of the kernel's shared memory, if it is too much to declare. */
static inline uint32_t ptx_dynamic_shared_bytes(const accy_kernel *kernel) {
    return kernel->shared_bytes > STATIC_SHARED_LIMIT ? kernel->shared_bytes : 0;
}

/* One module with an entry for each kernel. The caller frees the text. */
accy_status ptx_module(const accy_kernel *const *kernels, uint32_t count, const struct ptx_target *target,
                       char **text, accy_error *error);

#endif
