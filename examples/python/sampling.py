#!/usr/bin/env python3
"""sampling.py [BACKEND]: top-k and top-p sampling of a language model's logits, in one compiled graph."""

import sys
from typing import Any

import torch

import accy.torch


def sample(library: Any, logits: torch.Tensor, draws: torch.Tensor, k: int, p: float) -> torch.Tensor:
    """A token for each row, from the fewest of its k likeliest whose probabilities reach p."""
    top, tokens = library.topk(logits, k)
    sums = library.cumsum(top.softmax(-1), -1)
    last = library.searchsorted(sums, torch.full_like(draws, p)).clamp(max=k - 1)
    return tokens.gather(-1, library.searchsorted(sums, draws * sums.gather(-1, last)))


def main() -> None:
    device, vocabulary = ("cuda", 151936) if torch.cuda.is_available() else ("cpu", 2000)
    torch.manual_seed(1)
    logits, draws = 3 * torch.randn(4, vocabulary, device=device), torch.rand(4, 1, device=device)

    compiled = torch.compile(sample, fullgraph=True, backend=sys.argv[1] if sys.argv[1:] else "inductor")
    tokens = compiled(accy.torch, logits, draws, k=50, p=0.9)
    if not torch.equal(tokens, sample(torch, logits, draws, k=50, p=0.9)):
        sys.exit("the tokens differ from PyTorch's")
    print(*tokens.flatten().tolist(), "are the same tokens as PyTorch draws")


if __name__ == "__main__":
    main()
