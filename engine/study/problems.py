"""Turn pydantic's validation errors into one message about the keys of a study file."""

import json
from collections.abc import Iterator
from typing import Any, get_args

from pydantic import BaseModel, ValidationError
from pydantic.fields import FieldInfo
from pydantic_core import ErrorDetails

from ..errors import suggest

_PLAIN_WORDS = {
    "tuple_type": "should be a list, in square brackets",
    "list_type": "should be a list, in square brackets",
    "model_type": "should be a section of keys, not a value",
    "int_type": "should be a whole number",
    "int_from_float": "should be a whole number",
    "int_parsing": "should be a whole number",
    "float_type": "should be a number",
    "float_parsing": "should be a number",
    "string_type": "should be text, in quotes",
    "bool_type": "should be true or false",
    "bool_parsing": "should be true or false",
}


def keys(settings: type[BaseModel], prefix: str = "") -> Iterator[tuple[str, FieldInfo]]:
    """Every key that takes a value, dotted, with its field."""
    for name, field in settings.model_fields.items():
        options = (field.annotation, *get_args(field.annotation))
        sections = [kind for kind in options if isinstance(kind, type) and issubclass(kind, BaseModel)]
        if sections:
            yield from keys(sections[0], f"{prefix}{name}.")
        else:
            yield prefix + name, field


def problems(error: ValidationError, settings: type[BaseModel]) -> list[str]:
    """One sentence for each wrong key."""
    known = [key for key, _ in keys(settings)]
    lines: list[str] = []
    reasons: dict[str, list[ErrorDetails]] = {}
    for detail in error.errors():
        place = ".".join(str(part) for part in detail["loc"])
        if detail["type"] == "extra_forbidden":
            lines += [_unknown(key, known) for key in _leaves(place, detail["input"])]
        else:
            # Beyond the key, a location holds list positions and the alternatives of a union.
            key = next((key for key in known if f"{place}.".startswith(f"{key}.")), place)
            reasons.setdefault(key, []).append(detail)
    return lines + [_wrong(key, details, key in known) for key, details in reasons.items()]


def _leaves(key: str, value: Any) -> list[str]:
    if isinstance(value, dict) and value:
        return [leaf for name, item in value.items() for leaf in _leaves(f"{key}.{name}", item)]
    return [key]


def _unknown(key: str, known: list[str]) -> str:
    section, _, last = key.rpartition(".")
    elsewhere = [other for other in known if other.rpartition(".")[2] == last]
    if elsewhere:
        nearest = suggest(key, elsewhere) if len(elsewhere) > 1 else f"Did you mean {elsewhere[0]!r}?"
    else:
        nearest = suggest(key, [other for other in known if other.rpartition(".")[0] == section] or known)
    return f"{key} is not a key of this kind of study. {nearest}"


def _wrong(key: str, details: list[ErrorDetails], takes_value: bool) -> str:
    # A validator's own sentence says more than the type errors of a union's other alternatives.
    own = [
        detail["msg"].removeprefix("Value error, ") for detail in details if detail["type"] == "value_error"
    ]
    if own:
        text = " ".join(dict.fromkeys(own))
        return text if not key or key in text or (not takes_value and f"{key}." in text) else f"{key}: {text}"
    if details[0]["type"] == "missing":
        return f"{key} is missing. Add it to the study file, or give it with --set."
    # A list whose only item is wrong is also reported as too short.
    details = [detail for detail in details if detail["type"] != "too_short"] or details
    given = json.dumps(details[0]["input"], default=str, ensure_ascii=False)
    wanted = ", or ".join(dict.fromkeys(_reason(detail) for detail in details))
    return f"{key} {wanted}; got {given}."


def _reason(detail: ErrorDetails) -> str:
    if detail["type"] == "too_short":
        return f"should have at least {detail['ctx']['min_length']} item(s)"
    message = _PLAIN_WORDS.get(detail["type"], detail["msg"])
    return message[message.index("should") :] if "should" in message else f"is not valid ({message})"
