"""What attacks and target models are called in results."""

from dataclasses import dataclass

from ...study.attribute import IMPUTERS

NEURON = "neuron"
BLACKBOX = "blackbox"
CONTROL = "neuron_untrained"
"""The neuron attack on a network that saw no data: what the known set and random features give alone."""
MOST_COMMON = "most_common"
IMPUTER_PREFIX = "impute_"
PAPERS_IMPUTER = f"{IMPUTER_PREFIX}mlp"
IMPUTER_NAMES = tuple(IMPUTER_PREFIX + imputer for imputer in IMPUTERS)


def role(attack: str) -> str:
    """`attack` if it uses the trained model, else `imputer` or `control`."""
    if attack in IMPUTER_NAMES:
        return "imputer"
    return "control" if attack in (CONTROL, MOST_COMMON) else "attack"


def within_paper(attack: str) -> bool:
    """Whether it is one of the paper's attacks. One that is joined with a stronger imputer than the paper's
    would beat that imputer without any help from the model."""
    return attack in (NEURON, BLACKBOX) or (role(attack) == "attack" and attack.endswith("_mlp"))


@dataclass(frozen=True)
class Target:
    """A kind of model under attack."""

    private: bool = False
    method: str | None = None
    """How it unlearned the rows with the sensitive value, if it did."""
    eta: float | None = None


PLAIN = Target()
PRIVATE = Target(private=True)
