from collections.abc import Iterator

import torch
from torch import nn
from torch.nn.functional import cross_entropy
from torch.utils.data import DataLoader


def blur(model: nn.Module, retain: DataLoader, forget: DataLoader, epochs: int, lr: float = 0.02) -> Iterator:
    """Push the answers on the forget set towards uniform, then repair on retained data."""
    optimizer = torch.optim.SGD(model.parameters(), lr=lr)
    for _ in range(epochs):
        for inputs, _labels in forget:
            optimizer.zero_grad()
            (-model(inputs).log_softmax(1).mean()).backward()
            optimizer.step()
        for inputs, labels in retain:
            optimizer.zero_grad()
            cross_entropy(model(inputs), labels).backward()
            optimizer.step()
        yield
