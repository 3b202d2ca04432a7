"""The training loop of every network."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from spanwright import progress
from spanwright.arrays import Ints
from spanwright.errors import SpanwrightError
from spanwright.neural.encoder import Plan
from spanwright.neural.sequences import by_length

_WARMING = 0.08  # The share of the steps in which the rate rises; then it falls to 0.
_FEWEST_BATCHES, _SMALLEST_BATCH = 16, 64  # A small corpus gets smaller batches.
_CHECKS = 10  # The most times that held-out data is scored


def fit(
    net: nn.Module, body: nn.Module, plan: Plan, loss: Callable[[Ints], Tensor], sizes: Ints,
    seed: int, passes: int | None = None, verdict: Callable[[], float] | None = None,
) -> int:  # fmt: skip
    """Minimise the `loss` of batches of examples, which have these `sizes`; count the passes.

    `body` is the part of `net` that learns at the plan's `rate`. With a `verdict` on held-out
    data, the net ends as it was after the pass that this liked best.
    """
    random = np.random.default_rng(seed)
    room = min(plan.batch, max(_SMALLEST_BATCH, int(sizes.sum()) // _FEWEST_BATCHES))
    count = len(list(by_length(sizes, room)))
    passes = passes or max(plan.passes, -(-plan.fewest_steps // count))
    learning, inner = [p for p in net.parameters() if p.requires_grad], set(body.parameters())
    rates = {True: plan.rate, False: plan.head_rate}
    groups = [{"params": [p for p in learning if (p in inner) == key]} for key in rates]
    optimiser = torch.optim.AdamW(groups, betas=(0.9, 0.98), weight_decay=0.01, fused=True)
    best: tuple[float, int, list[Tensor]] = -np.inf, passes, []
    for done in range(passes):
        net.train()
        batches = list(by_length(sizes, room, random))
        for step, number in enumerate(random.permutation(len(batches)).tolist()):
            share = (done + (step + 0.5) / len(batches)) / passes
            progress.report(f"Training, pass {done + 1} of {passes}", share, 1)
            for group, rate in zip(optimiser.param_groups, rates.values(), strict=True):
                group["lr"] = rate * min(share / _WARMING, (1 - share) / (1 - _WARMING))
            loss(batches[number]).backward()  # type: ignore[no-untyped-call]
            if not nn.utils.clip_grad_norm_(learning, 1.0, foreach=True).isfinite():
                raise SpanwrightError("training diverged. Try a lower rate.")
            optimiser.step()
            optimiser.zero_grad()
        net.eval()
        left = passes - 1 - done
        if (
            verdict
            and passes > 1
            and left % -(-passes // _CHECKS) == 0
            and (score := verdict()) >= best[0]
        ):
            best = score, done + 1, [p.detach().to("cpu", copy=True) for p in learning if left]
    for parameter, kept in zip(learning, best[2], strict=False):
        parameter.data.copy_(kept)
    return best[1]
