from torch import nn


def network(features: int, classes: int) -> nn.Module:
    return nn.Sequential(
        nn.Flatten(),
        nn.Linear(features, 48),
        nn.BatchNorm1d(48),
        nn.GELU(),
        nn.Linear(48, classes),
    )
