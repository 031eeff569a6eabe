"""Sort and top-k of one array whose parts are the ranks' tensors, end to end, on torch.distributed.

Every rank of the group makes the same call, on a tensor of one axis, of any length and of the same type.
Indices count through all the parts. Results carry no gradients. CPU tensors run on the oracle.
"""

import operator
import zlib
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor

import accy

from ._call import OWN_DEVICE

__all__ = ["sort", "topk"]

_PROBES = 1 << 16  # About as many as a round of the search sends to each rank.


def _bytes(x: Tensor) -> Tensor:
    """The backends move bytes of any type, but not elements."""
    return x.contiguous().reshape(-1).view(torch.uint8) if x.numel() else x.new_empty(0, dtype=torch.uint8)


def _gather_all(x: Tensor, group: Any) -> Tensor:
    whole = x.new_empty(dist.get_world_size(group), *x.shape)
    dist.all_gather([_bytes(part) for part in whole], _bytes(x), group)
    return whole


def _exchange(x: Tensor, sent: list[int], received: list[int], group: Any) -> Tensor:
    result, size = x.new_empty(sum(received)), x.element_size()
    dist.all_to_all_single(
        _bytes(result), _bytes(x), [n * size for n in received], [n * size for n in sent], group
    )
    return result


def _lengths(x: Tensor, group: Any, *options: Any) -> list[int]:
    """Every rank learns of a mistake on any, so that none is left waiting."""
    call = zlib.crc32(repr((x.dtype, options)).encode())
    facts = _gather_all(torch.tensor([x.numel(), x.dim(), call], device=x.device), group).tolist()
    if any(axes != 1 for _, axes, _ in facts):
        raise ValueError("each rank's tensor must have one axis")
    if any(theirs != call for _, _, theirs in facts):
        raise ValueError("the ranks differ in their function, their tensor's type or their options")
    return [n for n, _, _ in facts]


def _take(x: Tensor, indices: Tensor) -> Tensor:
    taken: Tensor = accy.take(x, indices, check=False, device=OWN_DEVICE)
    return taken


def _cuts(ordered: Tensor, lengths: list[int], descending: bool, group: Any) -> Tensor:
    """How many of this rank's sorted elements belong before each later rank's slice.

    An element's place in the whole is its own position plus a search in every other rank's elements, which
    ties favour by rank. Each rank narrows down its cuts by asking for the places of evenly spaced elements.
    """
    me, ranks, n = dist.get_rank(group), len(lengths), len(ordered)
    probes = max(2, min(_PROBES // ranks**2, max(lengths) + 1))
    starts = torch.tensor(lengths, device=ordered.device).cumsum(0)[:-1, None]
    low, step = torch.zeros_like(starts), 1
    while step <= max(lengths):
        step *= probes
    while step := step // probes:
        positions = low + step * torch.arange(1, probes, device=ordered.device) - 1
        mine = _take(ordered, positions.clamp(max=n - 1)) if n else ordered.new_zeros(positions.shape)
        asked = _gather_all(mine, group)
        options: dict[str, Any] = {"descending": descending, "device": OWN_DEVICE}
        earlier = accy.searchsorted(ordered, asked[:me], "left", **options)
        later = accy.searchsorted(ordered, asked[me + 1 :], "right", **options)
        places = torch.cat([earlier, positions[None], later])
        dist.all_reduce(places, group=group)
        low += step * ((places[me] < starts) & (positions < n)).sum(1, keepdim=True)
    return low[:, 0]


def sort(x: Tensor, *, descending: bool = False, return_indices: bool = False, group: Any = None) -> Any:
    """This rank's slice of the stable sort of the whole, as long as its input, and if asked its indices."""
    lengths = _lengths(x, group, "sort", bool(descending), bool(return_indices))
    me, options = dist.get_rank(group), {"descending": descending, "return_indices": return_indices}
    local = accy.sort(x.detach(), device=OWN_DEVICE, **options)  # type: ignore[arg-type]
    if len(lengths) == 1 or not sum(lengths):
        return local
    ordered = local[0] if return_indices else local
    cuts = _cuts(ordered, lengths, descending, group)
    counts = _gather_all(
        cuts.diff(prepend=cuts.new_zeros(1), append=cuts.new_full((1,), len(x))), group
    ).cpu()
    sent, received = counts[me].tolist(), counts[:, me].tolist()
    # The runs arrive in the order of their ranks, which a stable sort keeps among ties.
    result = accy.sort(_exchange(ordered, sent, received, group), device=OWN_DEVICE, **options)  # type: ignore[arg-type]
    if not return_indices:
        return result
    return result[0], _take(_exchange(local[1] + sum(lengths[:me]), sent, received, group), result[1])


def topk(x: Tensor, k: int, *, largest: bool = True, group: Any = None) -> tuple[Tensor, Tensor]:
    """On every rank, the values and indices of the first k of the stable sort of the whole."""
    lengths = _lengths(x, group, "topk", operator.index(k), bool(largest))
    if not 0 <= k <= sum(lengths):
        raise ValueError(f"k is {k}; it must be from 0 to {sum(lengths)}, the length of all the parts")
    me, counts = dist.get_rank(group), [min(k, n) for n in lengths]
    values, indices = accy.topk(x.detach(), counts[me], largest=largest, device=OWN_DEVICE)
    if not k:
        return values, indices

    def from_all(part: Tensor) -> Tensor:
        padded = _gather_all(torch.cat([part, part.new_zeros(max(counts) - len(part))]), group)
        return torch.cat([row[:count] for row, count in zip(padded, counts, strict=True)])

    values, chosen = accy.topk(from_all(values), k, largest=largest, device=OWN_DEVICE)
    return values, _take(from_all(indices + sum(lengths[:me])), chosen)
