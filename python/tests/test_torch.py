"""accy.torch against PyTorch's own functions, and the operators under its transforms."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.autograd import forward_ad, gradcheck, gradgradcheck
from torch.fx.experimental.proxy_tensor import make_fx
from torch.testing import assert_close

import accy
import accy.torch

pytestmark = pytest.mark.filterwarnings("ignore:`torch.jit", "ignore:.*non-contiguous")

NUMBERS = [torch.uint8, torch.int16, torch.int64, torch.float16, torch.bfloat16, torch.float32, torch.float64]


def same(got, want):
    assert type(got) is type(want)
    assert_close(got, want, rtol=0, atol=0, equal_nan=True)


@st.composite
def tensors(draw, dtypes=NUMBERS, least=0):
    """A strided view with ties, and perhaps NaN, and one of its dimensions."""
    shape = draw(st.lists(st.integers(least, 5), max_size=3))
    generator = torch.Generator().manual_seed(draw(st.integers(0, 9)))
    x = torch.randint(6, [2 * n for n in shape], generator=generator).to(draw(st.sampled_from(dtypes)))
    if x.is_floating_point() and draw(st.booleans()):
        x = x.masked_fill(x == 5, torch.nan)
    x = x[tuple(draw(st.sampled_from([slice(n), slice(0, None, 2), slice(None)])) for n in shape)]
    return x.permute(draw(st.permutations(range(len(shape))))), draw(st.integers(-1, max(len(shape) - 1, 0)))


@given(tensors([*NUMBERS, torch.bool]), st.booleans())
def test_sort(case, descending):
    x, dim = case
    want = torch.sort(x, dim=dim, descending=descending, stable=True)
    same(accy.torch.sort(x, dim, descending), want)
    same(accy.torch.argsort(x, dim, descending), want.indices)


def check_selection(got, want, x, dim, keepdim=True):
    """PyTorch leaves the indices of ties open."""
    assert (type(got), got.indices.shape, got.indices.dtype) == (type(want), want.indices.shape, torch.int64)
    same(got.values, want.values)
    indices = got.indices if keepdim or not x.dim() else got.indices.unsqueeze(dim)
    same(x.gather(dim, indices).view(want.values.shape), want.values)


@given(tensors(), st.booleans(), st.data())
def test_topk(case, largest, data):
    x, dim = case
    k = data.draw(st.integers(0, x.size(dim))) if x.dim() else 1
    check_selection(accy.torch.topk(x, k, dim, largest), torch.topk(x, k, dim, largest), x, dim)


@given(tensors(least=1), st.booleans(), st.data())
def test_kthvalue_and_median(case, keepdim, data):
    x, dim = case
    k = data.draw(st.integers(1, x.size(dim) if x.dim() else 1))
    check_selection(
        accy.torch.kthvalue(x, k, dim, keepdim), torch.kthvalue(x, k, dim, keepdim), x, dim, keepdim
    )
    check_selection(accy.torch.median(x, dim, keepdim), torch.median(x, dim, keepdim), x, dim, keepdim)
    same(accy.torch.median(x), torch.median(x))


@given(
    tensors([*NUMBERS, torch.bool, torch.complex64]),
    st.sampled_from([None, None, torch.float64, torch.float16, torch.complex128]),
)
def test_cumsum(case, dtype):
    x, dim = case
    dtype = None if x.is_complex() else dtype
    sums = accy.torch.cumsum(x, dim, dtype=dtype)
    same(sums.nan_to_num(-1).real, torch.cumsum(x, dim, dtype=dtype).nan_to_num(-1).real)
    assert sums.is_contiguous()


@given(tensors([*NUMBERS, torch.bool], least=1))
def test_unique(case):
    x, dim = case
    same(accy.torch.unique(x), torch.unique(x))
    x = x.nan_to_num(9)
    for along in (None, dim) if x.dim() else (None,):
        same(accy.torch.unique(x, True, True, True, along), torch.unique(x, True, True, True, along))


@pytest.mark.parametrize("options", [{}, {"right": True, "out_int32": True}, {"side": "right"}])
def test_searchsorted(options):
    x = torch.tensor([[7, 1, 3, 3], [2, 2, 9, 0]])
    ordered, sorter = x.sort()
    for rows, values, more in [
        (ordered, x[:, 1:] + 0.5, {}),
        (ordered[0], x.t().contiguous().to(torch.int8), {}),
        (ordered[0].float(), torch.tensor(3.0, dtype=torch.float64), {}),
        (ordered[0], 2.5, {}),
        (ordered[0], 3, {}),
        (x, x, {"sorter": sorter}),
        (x[:, :0], x, {}),
    ]:
        same(*[each.searchsorted(rows, values, **options, **more) for each in (accy.torch, torch)])


def test_axis_is_another_name_for_dim():
    x = distinct(3, 4)
    for name, *k in [("sort",), ("argsort",), ("topk", 2), ("kthvalue", 2), ("median",), ("cumsum",)]:
        same(*[getattr(m, name)(x, *k, axis=0) for m in (accy.torch, torch)])


def test_integers_of_other_types():
    for k in (np.int64(2), torch.tensor(2)):
        same(*[m.topk(distinct(3, 4), k, np.int64(0)) for m in (accy.torch, torch)])


def test_out_is_resized_and_filled():
    x, values, indices = torch.tensor([3.0, 1, 2]), torch.empty(0), torch.empty(0, dtype=torch.int64)
    assert accy.torch.topk(x, 2, out=(values, indices)).values is values
    assert (values.tolist(), indices.tolist()) == ([3, 2], [0, 2])
    assert accy.torch.cumsum(x, 0, out=indices).tolist() == [3, 4, 6]
    same(accy.torch.median(x[:0]), torch.median(x[:0]))


@pytest.mark.parametrize(
    "call",
    [
        lambda m, x: m.sort(x, 2),
        lambda m, x: m.topk(x, 4),
        lambda m, x: m.topk(x, -1),
        lambda m, x: m.kthvalue(x, 0),
        lambda m, x: m.median(x[:0], 0),
        lambda m, x: m.cumsum(x, -3),
        lambda m, x: m.sort(x, out=(x.int(), x.long())),
        lambda m, x: m.cumsum(x.requires_grad_(), 0, out=torch.empty(0)),
        lambda m, x: m.searchsorted(x, x[0]),
        lambda m, x: m.searchsorted(x, x, side="left", right=True),
        lambda m, x: m.unique(x.requires_grad_()).sum().backward(),
    ],
)
def test_errors_have_pytorchs_types(call):
    with pytest.raises((RuntimeError, IndexError)) as theirs:
        call(torch, torch.zeros(2, 3))
    with pytest.raises(theirs.type):
        call(accy.torch, torch.zeros(2, 3))


def distinct(*shape):
    order = torch.randperm(torch.Size(shape).numel(), generator=torch.Generator().manual_seed(1))
    return order.double().view(shape)


@pytest.mark.parametrize(
    ("name", "args"),
    [
        ("sort", (0, True, False)),
        ("argsort", (0, False, False)),
        ("topk", (1, 2, True, True, False)),
        ("kthvalue", (0, 2)),
        ("median", (1,)),
        ("cumsum", (0, torch.float64)),
        ("unique", (None, True, True, True, False)),
        ("unique", (1, False, True, False, False)),
        ("searchsorted", (distinct(4, 2), False, False, torch.int32)),
    ],
)
def test_opcheck(name, args):
    x = distinct(3, 4).t().requires_grad_(name != "unique")
    torch.library.opcheck(getattr(torch.ops.accy, name), (x, *args))


DIFFERENTIABLE = {
    "sort": lambda m, x: m.sort(x, 0, True)[0],
    "topk": lambda m, x: m.topk(x, 2)[0],
    "kthvalue": lambda m, x: m.kthvalue(x, 2, 0)[0],
    "median": lambda m, x: m.median(x, -1)[0],
    "median of all": lambda m, x: m.median(x),
    "cumsum": lambda m, x: m.cumsum(x, 0),
    "no dimensions": lambda m, x: m.cumsum(m.sort(m.topk(x.sum(), 1)[0])[0], 0),
}


@pytest.mark.parametrize("function", DIFFERENTIABLE.values(), ids=DIFFERENTIABLE)
def test_derivatives(function):
    x = distinct(2, 3).requires_grad_()
    assert gradcheck(lambda x: function(accy.torch, x), x, check_forward_ad=True)
    assert gradgradcheck(lambda x: function(accy.torch, x), x)
    for transform in (torch.func.jacrev, torch.func.jacfwd):
        same(*[transform(lambda x, m=m: function(m, x))(x.detach()) for m in (accy.torch, torch)])


def test_torch_func_compiles():
    ours, theirs = (
        torch.func.grad(lambda x, m=m: m.cumsum(m.sort(x)[0], 0).sum()) for m in (accy.torch, torch)
    )
    same(torch.compile(ours, fullgraph=True, backend="aot_eager")(distinct(5)), theirs(distinct(5)))


def test_the_median_shares_its_gradient_among_ties():
    x = torch.tensor([1.0, 2, 2, 5], requires_grad=True)
    same(*[torch.autograd.grad(m.median(x), x) for m in (accy.torch, torch)])


def everything(m, x):
    ordered = m.sort(x).values
    searches = m.searchsorted(ordered, x), m.searchsorted(ordered[0], x), m.searchsorted(torch.arange(5.0), x)
    return *[function(m, x) for function in DIFFERENTIABLE.values()], m.argsort(x, 0), *searches


def test_vmap():
    x = distinct(3, 5, 4)
    want = [
        torch.stack(each) for each in zip(*[everything(torch, each) for each in x.unbind(1)], strict=True)
    ]
    same(list(torch.vmap(lambda x: everything(accy.torch, x), 1)(x)), want)


class Everything(torch.nn.Module):
    def forward(self, x):
        return everything(accy.torch, x)


@pytest.mark.parametrize(
    "capture",
    [
        lambda x: torch.compile(Everything(), fullgraph=True, dynamic=True, backend="aot_eager"),
        lambda x: torch.export.export(Everything(), (x,)).module(),
        lambda x: torch.jit.trace(Everything(), x),
        lambda x: make_fx(Everything())(x),
    ],
    ids=["compile", "export", "trace", "make_fx"],
)
def test_graphs_follow_new_inputs(capture):
    x = distinct(3, 4)
    same(capture(x)(-x), everything(torch, -x))


def test_meta_tensors():
    x = distinct(3, 4)
    for got, want in zip(accy.torch.topk(x.to("meta"), 2), accy.topk(x.to("meta"), 2), strict=True):
        assert (got.shape, got.is_meta) == (want.shape, True) == ((3, 2), True)


def top_two(x):
    return accy.topk(x, 2)[0] + 0


def test_a_traced_plain_function_follows_new_inputs():
    traced = torch.jit.trace(top_two, torch.tensor([1.0, 2, 3]))
    assert traced(torch.tensor([30.0, 10, 20])).tolist() == [30, 20]


def plain(x):
    return (
        top_two(x),
        *accy.sort(x, 0, descending=True, return_indices=True, index_dtype="int32"),
        accy.argsort(x, None),
        accy.cumsum(x > 3),
        accy.lexsort([x, x // 4], descending=[True, False]),
        accy.searchsorted(accy.sort(x), x, "right"),
        *accy.unique(x // 4, return_index=True, return_counts=True),
    )


def test_plain_functions_compile_to_one_graph():
    x = distinct(3, 4)
    same(torch.compile(plain, fullgraph=True, backend="eager")(x), plain(x))


def test_other_calls_break_the_graph_and_refuse_gradients():
    def middle(x):
        return accy.median(accy.sort(x + 1, key=abs)) * 2

    assert torch.compile(middle, backend="eager")(torch.tensor([3.0, 1, 2])) == 6
    with pytest.raises(TypeError, match="detach"):
        middle(torch.ones(3, requires_grad=True))
    with forward_ad.dual_level(), pytest.raises(TypeError, match="detach"):
        middle(forward_ad.make_dual(torch.ones(3), torch.ones(3)))


def test_plain_functions_pass_gradients():
    x = torch.tensor([3.0, 1, 2], requires_grad=True)
    accy.cumsum(accy.sort(x)).sum().backward()
    assert x.grad.tolist() == [1, 3, 2]


def test_autograd_sees_a_change_through_out():
    w, a = torch.ones(3, requires_grad=True), torch.tensor([3.0, 1, 2])
    loss = (w * a).sum()
    accy.sort(a, out=a)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_a_pending_negation_counts():
    x = (torch.tensor([3.0]) * 1j).conj().imag
    assert accy.torch.cumsum(torch.tensor([2j]).conj(), 0).tolist() == [-2j]
    assert accy.sort(x).tolist() == accy.sort(x, key=abs).tolist() == accy.torch.cumsum(x, 0).tolist() == [-3]


def test_fp8():
    x = torch.tensor([1.5, -2, 0.25])
    for dtype in (torch.float8_e4m3fn, torch.float8_e5m2):
        values, indices = accy.torch.sort(x.to(dtype))
        assert (values.dtype, values.float().tolist(), indices.tolist()) == (
            dtype,
            [-2, 0.25, 1.5],
            [1, 2, 0],
        )
