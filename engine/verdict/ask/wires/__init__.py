"""The JSON that model servers speak. A format is one class here, and a line in `WIRES`."""

from .base import Wire
from .chat import Chat
from .completions import Completions
from .open_inference import OpenInference
from .predictions import Instances, KServe, Lists, MLflow, TensorFlow

WIRES: dict[str, Wire] = {
    "mlflow": MLflow(),
    "instances": Instances(),
    "kserve": KServe(),
    "tensorflow": TensorFlow(),
    "lists": Lists(),
    "v2": OpenInference(),
    "chat": Chat(),
    "completions": Completions(),
}
"""By the name that `--api` takes."""
