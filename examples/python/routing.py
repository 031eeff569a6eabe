#!/usr/bin/env python3
"""Trains the router of a mixture of experts. Its only gradients are those that pass through the top-k."""

import torch

import accy.torch

WIDTH, EXPERTS, CHOSEN = 8, 6, 2


def mix(tokens: torch.Tensor, router: torch.Tensor, experts: torch.Tensor) -> torch.Tensor:
    scores, chosen = accy.torch.topk(tokens @ router, CHOSEN)
    return torch.einsum("tc,ti,tcio->to", scores.softmax(-1), tokens, experts[chosen])


def main() -> None:
    torch.manual_seed(1)
    with torch.device("cuda" if torch.cuda.is_available() else "cpu"):
        tokens, experts = torch.randn(128, WIDTH), torch.randn(EXPERTS, WIDTH, WIDTH)
        teacher = torch.randn(WIDTH, EXPERTS)
        router = (teacher + 0.7 * torch.randn(WIDTH, EXPERTS)).requires_grad_()
    wanted = mix(tokens, teacher, experts)

    optimizer = torch.optim.Adam([router], lr=0.05)
    for step in range(41):
        loss = torch.nn.functional.mse_loss(mix(tokens, router, experts), wanted)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        if step % 10 == 0:
            print(f"step {step}: loss {loss.item():.3f}")


if __name__ == "__main__":
    main()
