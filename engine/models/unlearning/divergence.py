"""The loss of the methods that distil from a teacher."""

from torch import Tensor


def divergence(student: Tensor, teacher: Tensor, temperature: float = 1.0) -> Tensor:
    """KL(teacher ‖ student) for each sample, G × B, from G × B × C logits.

    It is scaled by temperature², which keeps its gradient's size (Hinton et al., arXiv:1503.02531).
    """
    taught, learnt = ((logits.float() / temperature).log_softmax(2) for logits in (teacher, student))
    return (taught.exp() * (taught - learnt)).sum(2) * temperature**2
