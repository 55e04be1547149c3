"""The JSON that model servers speak. A format is one file here, and a line in `WIRES`."""

from typing import Any, Protocol

from ..queries import Rows
from .completions import Completions
from .instances import Instances
from .mlflow import MLflow


class Wire(Protocol):
    def serves(self, path: str) -> bool:
        """Whether an address with this path speaks the format, unless the user names another."""

    def request(self, rows: Rows) -> dict[str, Any]:
        """The body that asks about these rows."""

    def replies(self, body: Any, rows: Rows) -> Any:
        """What the server's body holds for each row, unchecked."""


WIRES: dict[str, Wire] = {
    "mlflow": MLflow(),
    "instances": Instances(named=True),
    "lists": Instances(named=False),
    "completions": Completions(),
}
"""By the name that `--api` takes."""
