"""Settings written out as KEY = VALUE."""

import json
from collections.abc import Iterator, Mapping
from typing import Any


def assignments(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    """Dotted keys with their values in TOML, as a study file and `--set` take them. None is unset."""
    for key, value in settings.items():
        if isinstance(value, Mapping) and any(":" in name for name in value):
            # `file.py:function` is no bare key.
            pairs = (f"{_toml(name)} = {_toml(item)}" for name, item in value.items())
            yield prefix + key, f"{{{', '.join(pairs)}}}"
        elif isinstance(value, Mapping):
            yield from assignments(value, f"{prefix}{key}.")
        elif value is not None:
            yield prefix + key, _toml(value)


def _toml(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=_plain)


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)
