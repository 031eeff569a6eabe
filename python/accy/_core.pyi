VERSION: str
U8: int
I8: int
U16: int
I16: int
U32: int
I32: int
U64: int
I64: int
F16: int
BF16: int
F32: int
F64: int
DEVICE_AUTO: int
DEVICE_CUDA: int
DEVICE_ORACLE: int
SORT: int
TOP_K: int
SCAN: int
UNIQUE: int
SEARCH: int
NAN_GREATEST: int
NAN_LAST: int
FLAT: int
ROWS: int
IN_PLACE: int
NO_KEYS_OUT: int
UNSORTED: int
RUN_LENGTHS: int
COPY_AXES: int

class Error(RuntimeError): ...

def context_create(device: int, ordinal: int, /) -> tuple[int, str]: ...
def trim(context: int, /) -> None: ...
def synchronize(context: int, stream: int, /) -> None: ...
def allocate(context: int, size: int, /) -> int: ...
def release(context: int, address: int, /) -> None: ...
def download_count(context: int, address: int, stream: int, /) -> int: ...
def plan_create(
    context: int,
    operation: int,
    key_type: int,
    descending: bool,
    float_order: int,
    flags: int,
    layout: int,
    index_type: int,
    result_type: int,
    /,
) -> int: ...
def plan_workspace(plan: int, n: int, rows: int, k: int, /) -> int: ...
def plan_run(plan: int, on_host: bool, stream: int, **shape_and_addresses: int) -> None: ...
def copy_create(context: int, element_type: int, axes: int, /) -> int: ...
def copy_run(pipeline: int, stream: int, dst: int, src: int, scalars: tuple[int, ...], /) -> None: ...
def dlpack_read(
    capsule: object, /
) -> tuple[int, tuple[int, int, int], tuple[int, ...], tuple[int, ...] | None, bool]: ...
def dlpack_export(
    owner: object,
    address: int,
    device: tuple[int, int],
    dtype: tuple[int, int],
    shape: tuple[int, ...],
    strides: tuple[int, ...],
    versioned: bool,
    /,
) -> object: ...
