"""What on_gpu.torchrun starts on each rank, which knows the whole array and checks its own slice."""

import sys

import torch
import torch.distributed as dist

import accy.distributed


def check(whole, lengths, device):
    me = dist.get_rank()
    x = whole.split(lengths)[me].to(device)
    for descending in (False, True):
        wide = whole.double()
        order = wide.sort(descending=descending, stable=True).indices
        values, indices = accy.distributed.sort(x, descending=descending, return_indices=True)
        assert torch.equal(indices.cpu(), order.split(lengths)[me])
        assert (values.dtype, values.device) == (x.dtype, x.device)
        for got in (values, accy.distributed.sort(x, descending=descending)):
            torch.testing.assert_close(
                got.cpu().double(), wide[indices.cpu()], rtol=0, atol=0, equal_nan=True
            )
        for k in {0, min(5, len(whole)), len(whole)}:
            values, indices = accy.distributed.topk(x, k, largest=descending)
            assert torch.equal(indices.cpu(), order[:k])
            torch.testing.assert_close(values.cpu().double(), wide[order[:k]], rtol=0, atol=0, equal_nan=True)


def refused(function, *args):
    try:
        function(*args)
    except ValueError:
        return True
    return False


def main(backend):
    dist.init_process_group(backend)
    me, ranks = dist.get_rank(), dist.get_world_size()
    device = torch.device("cuda", me) if backend == "nccl" else torch.device("cpu")
    if backend == "nccl":
        torch.cuda.set_device(device)
    torch.manual_seed(1)
    ties = torch.randint(-3, 4, (90 * ranks,))
    for probes in (1 << 16, 3 * ranks**2):  # One round, and several.
        accy.distributed._PROBES = probes
        check(ties, [90] * ranks, device)
        check(torch.zeros(40 * ranks, dtype=torch.uint8), [1] * (ranks - 1) + [39 * ranks + 1], device)
    check((ties / ties.roll(1)).bfloat16(), [*[0, 90][: ranks - 1], 90 * min(ranks, 2)], device)
    check(torch.arange(7.0).flip(0), [7] + [0] * (ranks - 1), device)
    check(torch.zeros(0), [0] * ranks, device)
    x = torch.zeros(2, device=device)
    assert refused(accy.distributed.sort, x[None] if me == 0 else x)
    assert refused(accy.distributed.topk, x, 2 * ranks + 1)
    assert ranks == 1 or refused(accy.distributed.sort, x.int() if me == 0 else x)
    dist.destroy_process_group()
    print(f"rank {me} is right\n", end="")


if __name__ == "__main__":
    main(sys.argv[1])
