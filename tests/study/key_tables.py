"""The tables of docs/reference/study-file.md, from the settings classes.

`python -m tests.study.key_tables` writes them into the page, between its `<!-- keys … -->` marks.
"""

import json
import re
from functools import reduce
from itertools import groupby
from pathlib import Path

from pydantic import BaseModel
from pydantic_core import PydanticUndefined, to_jsonable_python

from engine.study.loading import DEFAULT_KIND, KINDS, presets
from engine.study.problems import keys
from engine.study.surrogates import ImportedStudy

PAGE = Path(__file__).parents[2] / "docs" / "reference/study-file.md"
MARKED = re.compile(r"(?<=<!-- keys )(?P<what>\w+) -->\n(?P<text>.*?)(?=<!-- end -->)", re.DOTALL)
CLASSES = KINDS | {"imported": ImportedStudy}
_USUAL = dict(keys(CLASSES[DEFAULT_KIND]))


def entries(kind):
    """By key: its default, as TOML, and what it means. `kind` itself is explained in the page's own text."""
    found = {}
    for key, field in keys(CLASSES[kind]):
        # A kind that only changes a default inherits the meaning.
        text = field.description or getattr(_USUAL.get(key), "description", "")
        meaning = " ".join(text.split()).replace("|", "\\|")
        found[key] = _toml(_default(CLASSES[kind], key, field)), meaning
    del found["kind"]
    return found


def _default(settings, key, field):
    section, *inner = key.split(".")
    whole = settings.model_fields[section].get_default(call_default_factory=True)
    try:
        return reduce(getattr, inner, whole)
    except AttributeError:
        # The section is optional, or has no defaults of its own.
        return field.get_default(call_default_factory=True)


def _toml(value):
    if value is PydanticUndefined:
        return "required"
    if value is None or isinstance(value, BaseModel):
        return "not set"
    return f"`{json.dumps(to_jsonable_python(value), ensure_ascii=False)}`"


def _table(rows):
    lines = [f"| `{key}` | {default} | {meaning} |" for key, (default, meaning) in rows]
    return "\n".join(["| key | default | meaning |", "|---|---|---|", *lines]) + "\n"


def _section(key):
    return key.partition(".")[0] if "." in key else ""


def tables(what):
    if what == "presets":
        first_lines = {
            name: path.read_text(encoding="utf-8").splitlines()[0] for name, path in presets().items()
        }
        rows = [f"| `{name}` | {line.removeprefix('# ')} |\n" for name, line in first_lines.items()]
        return "| preset | study |\n|---|---|\n" + "".join(rows)
    own, usual = entries(what), entries(DEFAULT_KIND)
    if what == DEFAULT_KIND:
        sections = groupby(own.items(), lambda entry: _section(entry[0]))
        return "\n".join((f"### [{name}]\n\n" if name else "") + _table(rows) for name, rows in sections)
    shared = [key for key in own if own[key] == usual.get(key)]
    also = f"\nAs in a study of surrogates: {', '.join(f'`{key}`' for key in shared)}.\n" if shared else ""
    return _table((key, entry) for key, entry in own.items() if key not in shared) + also


if __name__ == "__main__":
    text = MARKED.sub(
        lambda mark: f"{mark['what']} -->\n{tables(mark['what'])}", PAGE.read_text(encoding="utf-8")
    )
    PAGE.write_text(text, encoding="utf-8")
