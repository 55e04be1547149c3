"""Where the project's folders are: in here in a wheel, at the repository's root in a checkout."""

from pathlib import Path

_HERE = Path(__file__).resolve().parent
ROOT = _HERE if (_HERE / "engine").is_dir() else _HERE.parents[1]
__path__ = [str(ROOT)]
