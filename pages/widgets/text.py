"""Words on a page. Users' text stays text: every function here but `explain` escapes what it is given."""

import re
from collections.abc import Iterable, Sequence
from typing import NoReturn
from zlib import crc32

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from engine.errors import UserError
from engine.wording.answers import Answer
from engine.wording.key_figures import KeyFigure

# Streamlit finds links, emoji, icons and arrows after it has read the escapes. An empty span hides them.
_AFTER_ESCAPES = re.compile(r"(?i)(:(?=[\w+/-])|@|www(?=\.)|(?<!\S)[-<>~](?=(?:[->=]|->)(?!\S)))")
SPACER = ":gray[]"
_PUNCTUATION = re.compile(r"([!-/:-@\[-`{-~])")
_CODE = re.compile(r"`(unlearn-audit[\w .=/-]*|[a-z_]{3,}|\w+\.\w+(?: = \w+)?)`")
_CONTROLS = {
    "--cheats work": "Test the work alone",
    "--protocol forget": "Queries: forget",
    "--budget": "Most queries",
    "--max-error": "Error to reach",
    "--eta": "Work done η",
    "--method": "Method",
    "--protocol": "Queries",
    "--share": "Equal effect",
    "--train-size": "Owner's training size",
    "--scale probability": "Responses are: Probability",
    "--scale margin": "Responses are: Margin",
    "--scale label": "Responses are: Label",
    "--scale": "Responses are",
    "--level": "Error rate",
    "--hash": "Agreed hash",
    "--other-data": "The owner has other data",
}
_OF_COMMANDS = re.compile(
    r" \(--(train-size|report|before)\)|, so nothing was written| to `plan` or `verify`|`canary verdict` "
)
_FLAG = re.compile(rf"`unlearn-audit[^`]*`|`?({'|'.join(_CONTROLS)})\b(?!-)`?")


def plain(text: object) -> str:
    """Markdown that shows the text as it is, on one line. For labels, captions, metrics and options."""
    return _escaped(" ".join(str(text).split()))


def prose(text: object) -> str:
    """As `plain`, but a command or a key in backticks is set as code. For the engine's sentences."""
    parts = _CODE.split(" ".join(str(text).split()))
    return "".join(f"`{part}`" if place % 2 else _escaped(part) for place, part in enumerate(parts))


def _for_a_page(text: object) -> str:
    """As `prose`, with the page's control in place of each option that the engine's advice names."""
    said = _OF_COMMANDS.sub("", str(text)).replace("an --eta", "a --eta")
    return prose(_FLAG.sub(lambda found: f"“{_CONTROLS[found[1]]}”" if found[1] else found[0], said))


def _escaped(text: str) -> str:
    escaped = _PUNCTUATION.sub(r"\\\1", _AFTER_ESCAPES.sub("\\1\0", text.replace("\0", "")))
    return escaped.replace("\0", SPACER)


def headline(sentence: str, place: DeltaGenerator | None = None) -> None:
    """What the page's chart says, in one sentence. `place` is a container kept for it above the controls."""
    with (place or st).container(key=f"headline-{crc32(sentence.encode())}"):
        st.markdown(prose(sentence))


def answer(found: Answer, side: str = "") -> None:
    with st.container(key=f"headline-answer-{side}{crc32(found.question.encode())}", gap=None):
        st.caption(plain(found.question))
        st.markdown(prose(found.lead))
        if found.caveats:
            st.caption(prose(" ".join(found.caveats)))


def sentences(lines: Iterable[object]) -> None:
    """A list of findings or remarks. None is skipped."""
    if items := [f"- {_for_a_page(line)}" for line in lines if line]:
        st.markdown("\n".join(items))


def caption(text: object) -> None:
    st.caption(prose(text))


def warn(text: object) -> None:
    st.warning(_for_a_page(text), icon=":material/warning:")


def alarm(text: object) -> None:
    st.error(prose(text), icon=":material/error:")


def inform(text: object) -> None:
    st.info(prose(text), icon=":material/info:")


def section(title: str) -> None:
    st.subheader(plain(title), anchor=False)


def explain(terms: dict[str, str]) -> None:
    """A chart's symbols and what they mean, in small print beneath it. Both are our own Markdown."""
    st.caption("  \n".join(f"**{term}** {meaning}" for term, meaning in terms.items()))


class NotApplicable(UserError):
    def __init__(self, because: str, command: str) -> None:
        super().__init__(because)
        self.command = command


def does_not_apply(because: str, command: str) -> NoReturn:
    """End the page with the reason, a whole sentence, and the command that makes a study it applies to."""
    raise NotApplicable(because, command)


def problem(error: UserError) -> None:
    if isinstance(error, NotApplicable):
        inform(f"This page does not apply here. {error} To make a study that it applies to:")
        st.code(error.command, language="bash", wrap_lines=True)
    else:
        warn(error)


def welcome() -> None:
    headline("There are no finished studies here yet.")
    st.markdown("This one trains 512 small models on handwritten digits. It appears here when it is done.")
    st.code("unlearn-audit run quick", language="bash")


def cards(figures: Sequence[KeyFigure], columns: int | None = None) -> None:
    width = columns or max(len(figures), 1)
    for start in range(0, len(figures), width):
        for place, figure in zip(
            st.columns(width, gap="xsmall"), figures[start : start + width], strict=False
        ):
            with place.container(border=True, gap=None, height="stretch"):
                st.metric(plain(figure.title), plain(figure.value), help=plain(figure.meaning))
                st.caption(plain(figure.beside))
