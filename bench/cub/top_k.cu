#include "calls.h"

#include <cub/version.cuh>

#if CUB_VERSION >= 300200
#include <cub/device/device_topk.cuh>
#include <thrust/iterator/counting_iterator.h>

// Its results come in any order, where accy's are sorted.
int top_k(const Case &c, const Buffers &b, void *temporary, size_t &bytes) {
    namespace execution = cuda::execution;
    if (c.op != "topk" || c.rows > 1 || c.payload != "none")
        return NOT_TAKEN;
    auto any_order =
        execution::require(execution::determinism::not_guaranteed, execution::output_ordering::unsorted);
    FOR_TYPE("f32", float,
             cub::DeviceTopK::MaxPairs(temporary, bytes, in, out, thrust::counting_iterator<u32>(0),
                                       static_cast<u32 *>(b.values_out), int(c.n), int(c.k),
                                       cuda::std::execution::env{cuda::stream_ref{stream}, any_order}));
    return NOT_TAKEN;
}
#else
int top_k(const Case &, const Buffers &, void *, size_t &) {
    return NOT_TAKEN;
}
#endif
