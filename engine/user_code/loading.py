"""Importing a user's file as a script would be, with its siblings, apart from our own modules.

Each folder becomes a package of a private name, and an `import` in one of its files looks there first.
So their `engine.py` and ours, or the `layers.py` of two folders, never meet in `sys.modules`.
"""

import builtins
import hashlib
import importlib
import sys
from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any

from ..errors import UserError, suggest
from ..study.code_files import is_sibling
from .failures import PACKAGE, blaming


@cache
def load_function(name: str) -> Callable[..., Any]:
    """What `file.py:function` names. A file is read once, so an edit cannot change a run midway."""
    file, _, wanted = name.rpartition(":")
    path = Path(file).absolute()
    if not path.is_file():
        raise UserError(f"There is no file {file}. A path in a study file is relative to that file.")
    with blaming(name, lambda: "while it was imported"):
        module = _load(path)
    function: Callable[..., Any] | None = getattr(module, wanted, None)
    if not callable(function):
        own = [key for key, value in vars(module).items() if _is_users(value) and not key.startswith("_")]
        raise UserError(f"{path.name} has no function {wanted!r}. {suggest(wanted, own)}")
    return function


def unload() -> None:
    """Make the next study read the files afresh, for a notebook in which they were edited."""
    load_function.cache_clear()
    _has.cache_clear()
    for name in [name for name in sys.modules if name.startswith(PACKAGE)]:
        del sys.modules[name]
    importlib.invalidate_caches()


def _is_users(value: object) -> bool:
    return callable(value) and str(getattr(value, "__module__", "")).startswith(PACKAGE)


def _load(path: Path) -> ModuleType:
    name = f"{_package(path.parent)}.{path.stem.replace('.', '_')}"
    if name not in sys.modules:
        spec = spec_from_file_location(name, path, loader=_Loader(name, str(path)))
        assert spec and spec.loader
        sys.modules[name] = module_from_spec(spec)
        try:
            spec.loader.exec_module(sys.modules[name])
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


def _package(folder: Path) -> str:
    name = f"{PACKAGE}_{hashlib.sha256(bytes(folder)).hexdigest()[:8]}"
    if name not in sys.modules:
        spec = ModuleSpec(name, None, is_package=True)
        spec.submodule_search_locations = [str(folder)]
        sys.modules[name] = module_from_spec(spec)
    if _Finder not in sys.meta_path:
        sys.meta_path.insert(0, _Finder)
    # `import_module` and pickle go round `__import__`. Last on the path, the folder hides nothing of ours.
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    return name


class _Finder:
    @staticmethod
    def find_spec(
        name: str, path: Sequence[str] | None = None, _target: ModuleType | None = None, /
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name.startswith(PACKAGE) else None
        if spec and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _Loader(name, spec.loader.path)
        return spec


class _Loader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        importer = partial(_import, self.name.partition(".")[0])
        vars(module)["__builtins__"] = vars(builtins) | {"__import__": importer}
        # Never from a .pyc, which takes two edits of equal length within a second for one.
        exec(self.source_to_code(self.get_data(self.path), self.path), vars(module))


@cache
def _has(package: str, name: str) -> bool:
    return package in sys.modules and is_sibling(Path(sys.modules[package].__path__[0]), name)


def _import(
    package: str,
    name: str,
    globals: Mapping[str, object] | None = None,
    locals: Mapping[str, object] | None = None,
    fromlist: Sequence[str] = (),
    level: int = 0,
) -> ModuleType:
    top = name.partition(".")[0]
    if level or not _has(package, top):
        return builtins.__import__(name, globals, locals, fromlist, level)
    module = builtins.__import__(f"{package}.{name}", globals, locals, fromlist)
    return module if fromlist else sys.modules[f"{package}.{top}"]
