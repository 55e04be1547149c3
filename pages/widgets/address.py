"""Controls whose values live in the page's address, so that the address reopens the same view."""

import math
from collections.abc import Callable, Sequence
from typing import Any, Literal, TypeVar

import streamlit as st

from engine.reading.view import AXES

from .text import plain

Value = TypeVar("Value")
_MOST_BUTTONS = 4
_MOST_LETTERS = 30


def spelled(value: object) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value)


def remember(name: str, value: object) -> None:
    """Note what a control is set to, for the downloads of all that is drawn after it."""
    if name in AXES or name in st.query_params:
        controls()[name] = value


def controls() -> dict[str, object]:
    found: dict[str, object] = st.session_state.setdefault("controls", {})
    return found


def choice(
    name: str,
    label: str,
    options: Sequence[Value],
    default: Value | None = None,
    *,
    shown: Callable[[Value], str] = spelled,
    form: Literal["auto", "buttons", "list", "slider"] = "auto",
    help: str | None = None,
    width: int = 170,
    elsewhere: Sequence[Value] = (),
) -> Value:
    """One of `options`, by default the first. With one option there is no control.

    A value that is on offer `elsewhere` gives the default here, and stays in the address.
    """
    by_text = {spelled(option): option for option in options}
    fallback = spelled(options[0] if default is None else default)
    text = parsed(
        name, lambda given: _among(given, {spelled(each): each for each in elsewhere} | by_text), fallback
    )
    text = text if text in by_text else fallback
    remember(name, by_text[text])
    if len(options) == 1:
        return options[0]
    if form == "auto":
        few = len(options) <= _MOST_BUTTONS and sum(len(shown(each)) for each in options) <= _MOST_LETTERS
        form = "buttons" if few else "list"
    texts = list(by_text)
    bound: dict[str, Any] = binding(name, text) | {"help": help}
    if form == "buttons":
        st.segmented_control(
            label, texts, required=True, format_func=lambda t: plain(shown(by_text[t])), **bound
        )
    elif form == "slider":
        st.select_slider(label, texts, format_func=lambda t: plain(shown(by_text[t])), width=width, **bound)
    else:
        st.selectbox(label, texts, format_func=lambda t: shown(by_text[t]), width=width, **bound)
    return by_text[text]


def several(name: str, label: str, options: Sequence[str], *, width: int = 220) -> list[str]:
    """Any of `options`, as a repeated parameter."""
    given = st.query_params.get_all(name)
    chosen = [each for each in dict.fromkeys(given) if each in options]
    for unknown in set(given) - set(chosen):
        _stale(name, unknown)
        st.query_params[name] = chosen
    if chosen:
        remember(name, "+".join(chosen))
    st.multiselect(label, options, placeholder="All", width=width, **binding(name, chosen, list))
    return chosen


def switch(name: str, label: str, default: bool = False, *, help: str | None = None) -> bool:
    on = parsed(name, lambda given: _among(given, {"0": 0, "1": 1}) == "1", default)
    st.toggle(label, help=help, **binding(name, on, lambda value: str(int(value))))
    remember(name, on)
    return on


def number(
    name: str,
    label: str,
    low: float,
    high: float,
    default: float,
    step: float,
    *,
    help: str | None = None,
    width: int = 220,
) -> float:
    """A slider from `low` to `high`. It gives an int if `default` is one."""

    def read(given: str) -> float:
        value = type(default)(given)
        if not low <= value <= high:
            raise ValueError(given)
        return value

    value = parsed(name, read, default)
    st.slider(label, low, high, step=step, format="%g", help=help, width=width, **binding(name, value))
    remember(name, value)
    return value


def count(name: str, label: str, placeholder: str, most: int = 10**9) -> int | None:
    """A whole number from 1 up, which may be left empty."""

    def read(given: str) -> int | None:
        if given and not 1 <= int(given) <= most:
            raise ValueError(given)
        return int(given) if given else None

    value = parsed(name, read, None)
    bound = binding(name, value, lambda new: str(new or ""))
    st.number_input(label, 1, most, None, placeholder=placeholder, width=170, **bound)
    return value


def typed(name: str, label: str) -> str | None:
    value = st.query_params.get(name, "")
    st.text_input(label, width=200, **binding(name, value))
    return value.strip() or None


def parsed(name: str, read: Callable[[str], Value], default: Value) -> Value:
    """The address's value. One that `read` refuses with a ValueError is dropped, and the reader is told."""
    if (given := st.query_params.get(name)) is None:
        return default
    try:
        return read(given)
    except ValueError:
        _stale(name, given)
        del st.query_params[name]
        return default


def binding(name: str, value: object, write: Callable[[Any], str | list[str]] = spelled) -> dict[str, Any]:
    """The `key` and `on_change` that make a Streamlit widget show `value` and write to the address."""
    key, moved = f"address-{name}", f"moved-{name}"
    # Sending a widget the value that it has just sent would undo any move made since.
    if not (st.session_state.pop(moved, False) and st.session_state.get(key) == value):
        st.session_state[key] = value

    def changed() -> None:
        st.query_params[name] = write(st.session_state[key])
        st.session_state[moved] = True

    return {"key": key, "on_change": changed}


def row() -> Any:
    """`with row():` sets controls side by side, wrapping on a narrow screen."""
    return st.container(horizontal=True, gap="medium", vertical_alignment="top")


def _among(given: str, options: dict[str, Any]) -> str:
    if given in options:
        return given
    for text, option in options.items():
        if isinstance(option, int | float) and math.isclose(option, float(given), rel_tol=1e-5):
            return text
    raise ValueError(given)


def _stale(name: str, given: str) -> None:
    st.toast(plain(f"There is no {name} “{given[:80]}” here, so the default is shown."), duration="long")
