"""A network's parameters as plain arrays of bfloat16: the upper halves of float32 numbers."""

from collections.abc import Callable

import numpy as np
import torch
from torch import nn

from spanwright.modelfile import Folder, require
from spanwright.neural.hardware import M, placed


def settle(net: M) -> M:
    """Ready it for use. It is rounded as a file would round it, so both give the same scores."""
    for parameter in net.requires_grad_(False).parameters():
        parameter.data = parameter.data.bfloat16().float()
    return placed(net.eval())


def save(net: nn.Module, folder: Folder) -> None:
    for name, parameter in net.named_parameters():
        halves = parameter.detach().bfloat16().cpu().view(torch.int16)
        folder.put(f"parameters/{name}.i16", halves.numpy(), packed=False)


def load(build: Callable[[], M], folder: Folder) -> M:
    """The net is first built without memory, so that wrong sizes are found before they cost any."""
    with torch.device("meta"):
        shapes = {name: parameter.shape for name, parameter in build().named_parameters()}
    stored = {name: folder.get(f"parameters/{name}.i16", *shape) for name, shape in shapes.items()}
    require(all((x & 0x7F80 < 0x4E00).all() for x in stored.values()), "a parameter is too large")
    with torch.random.fork_rng([]):
        net = build()
    for name, parameter in net.named_parameters():
        halves = torch.from_numpy(np.reshape(stored.pop(name), parameter.shape))
        parameter.data = halves.view(torch.bfloat16)
    return settle(net)
