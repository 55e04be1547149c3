"""The files that a user's code consists of. Finding them runs none of it."""

import ast
import hashlib
from collections.abc import Iterator
from pathlib import Path


def is_sibling(folder: Path, name: str) -> bool:
    """Whether `import name` means something in `folder`. A folder of logs called `wandb` does not."""
    return (folder / f"{name}.py").is_file() or any((folder / name).glob("*.py"))


def sources(file: Path) -> dict[str, bytes]:
    """`file` first, then all that it imports from its folder, however indirectly; by relative path."""
    found, waiting = {}, [file]
    while waiting:
        path = waiting.pop()
        name = path.relative_to(file.parent).as_posix()
        if name not in found:
            found[name] = path.read_bytes()
            waiting += sorted(_imported(found[name], Path(name).parent.parts, file.parent))
    return found


def sources_hash(file: Path) -> str | None:
    """SHA-256 of the file, and of its siblings if it imports any; None if one cannot be read."""
    try:
        own, *others = sources(file).items()
    except (OSError, ValueError):
        return None
    digest = hashlib.sha256(own[1])
    for name, content in sorted(others):
        digest.update(name.encode(errors="replace") + hashlib.sha256(content).digest())
    return digest.hexdigest()


def _imported(source: bytes, package: tuple[str, ...], folder: Path) -> Iterator[Path]:
    for parts in _modules(source, package):
        for depth in range(1, len(parts) + 1):
            stem = folder.joinpath(*parts[:depth])
            yield from (path for path in (stem / "__init__.py", stem.with_suffix(".py")) if path.is_file())


def _modules(source: bytes, package: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError):  # Loading it will show where.
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (tuple(alias.name.split(".")) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = package[: max(0, len(package) + 1 - node.level)] if node.level else ()
            module = (*base, *(node.module.split(".") if node.module else ()))
            yield from ((*module, alias.name) for alias in node.names)
