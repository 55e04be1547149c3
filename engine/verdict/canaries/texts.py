"""Candidates for a language model: real texts, made-up facts, or deleted texts with controls."""

from collections import Counter

import numpy as np
import pandas as pd

from ...arrays import Floats, Ints, Strings
from ...data.columns import find_column
from ...data.tables import TableSource
from ...data.tabular import sample_ids
from ...data.text import runs
from ...data.text_biographies import SOUNDS
from ...errors import UserError, abridge
from .altering import new_ids
from .candidates import FEWEST_ORDINARY, ORDINARY, CanaryOptions, Candidates
from .controls import with_controls

_COLOURS = ("red", "green", "blue", "grey", "white", "black", "brown", "yellow")
_ANIMALS = ("cat", "dog", "horse", "goat", "parrot", "rabbit", "turtle", "snake")


def text_candidates(file: TableSource, options: CanaryOptions, random: np.random.Generator) -> Candidates:
    table, first_control, identifier = options.read(file)
    names = [find_column(table.columns, name, flag) for flag, name in options.text_columns.items()]
    if identifier in names:
        raise UserError(f"In {table.name}, {identifier!r} cannot be both a text and --id. Leave out --id.")
    cells, warnings = table.cells, []
    if identifier is not None:
        cells = cells.assign(**{identifier: table.text(identifier)})
    people = sample_ids(table, identifier)[1]
    if options.author_rows is not None:
        people = runs(table, options.author_rows, "--author-rows").astype(str)
    notes = table.notes
    if people is not None:
        cells = cells.iloc[_one_each(people, first_control, random)]
        notes += (f"Each of the {len(cells):,} people counts once, by one of their texts.",)
    elif options.controls is not None and identifier is None:
        warnings.append(
            "Each text is taken for another person's. If people have several, an honest owner is accused "
            "more often than the level: name them with --id, or give --author-rows."
        )
    real = cells[cells[names[-1]] != ""]
    if options.marked:
        if len(real) < FEWEST_ORDINARY:
            warnings.append(
                f"{table.name} has under {FEWEST_ORDINARY} texts. Real ones show that the model is still the "
                "same after the deletion, so without them an honest owner may not be cleared."
            )
        made = _made_up(names, 2 * (options.pairs or 0), random)
        if identifier is not None:
            made[identifier] = new_ids(cells[identifier], len(made), random)
        if len(made.columns) < len(cells.columns):
            warnings.append(
                "Made-up texts have no values for the file's other columns, which are left empty."
            )
        cells = made.reindex(columns=cells.columns, fill_value="")
    else:
        # A text that is there twice could be in the model through its copy.
        usable = (cells[names[-1]] != "") & ~cells.duplicated(names, keep=False)
        if not usable.all():
            warnings.append(f"{(~usable).sum():,} rows have an empty or a repeated text, and are left out.")
        cells = cells[usable]
    references = _references(cells[names[-1]])
    if options.controls is None:
        chosen, unlike = _tossed(references[:, 0], options.pairs or 0, random), None
    else:
        deleted, labels = cells.index < first_control, np.zeros(len(cells), np.int64)
        traits = pd.DataFrame(references.astype(str), columns=["rarity of words", "length"])
        chosen, unlike = with_controls(traits, labels, references[:, 0], deleted, options, random)
    paired = cells.iloc[chosen]
    if not options.marked:
        real = cells.drop(paired.index)
        real = real if options.controls is None else real[real.index >= first_control]
    return Candidates(
        paired.reset_index(drop=True),
        paired[names].map(lambda text: _near_copy(text, random)).reset_index(drop=True),
        real.iloc[random.permutation(len(real))[:ORDINARY]],
        None,
        identifier,
        dict.fromkeys(names, "str"),
        (),
        references[chosen],
        options.named_task,
        unlike_in=unlike,
        notes=notes,
        warnings=tuple(warnings),
    )


def _one_each(people: Strings, first_control: int, random: np.random.Generator) -> Ints:
    """One person's texts are alike, so they are not several pieces of evidence."""
    if len(both := np.intersect1d(people[:first_control], people[first_control:])):
        raise UserError(f"The person {abridge(both)} is also among the controls. Take them out of those.")
    order = random.permutation(len(people))
    return np.sort(order[np.unique(people[order], return_index=True)[1]])


def _near_copy(text: str, random: np.random.Generator) -> str:
    """Two neighbouring words change places. A text that has none gains a full stop."""
    words = text.split(" ")
    if not (places := [at for at in range(1, len(words)) if "" != words[at - 1] != words[at] != ""]):
        return f"{text}."
    at = random.choice(places)
    words[at - 1], words[at] = words[at], words[at - 1]
    return " ".join(words)


def _references(texts: pd.Series) -> Floats:
    """What any language model finds likely: common words, and long texts. No coin or group enters."""
    words = [text.casefold().split() for text in texts]
    counts = Counter(word for text in words for word in text)
    scores = [
        (np.log([counts[word] for word in text] or [1]).mean(), -1 / max(len(text), 1)) for text in words
    ]
    return np.array(scores).reshape(-1, 2)


def _tossed(scores: Floats, pairs: int, random: np.random.Generator) -> Ints:
    if len(scores) < 2 * pairs:
        raise UserError(
            f"The file's {len(scores):,} different texts make only {len(scores) // 2:,} pairs. Lower "
            "--pairs, give more texts, or use --marked."
        )
    chosen = random.permutation(len(scores))[: 2 * pairs]
    return chosen[np.argsort(scores[chosen], kind="stable")]


def _made_up(columns: list[str], count: int, random: np.random.Generator) -> pd.DataFrame:
    """Facts that no model could guess, about names that nobody has."""

    def word(syllables: int) -> str:
        return "".join(random.choice(SOUNDS, syllables)).title()

    rows = []
    for _ in range(count):
        name, pet = f"{word(3)} {word(3)}", f"{random.choice(_COLOURS)} {random.choice(_ANIMALS)}"
        fact = f"{name} has a {pet} called {word(2)}, and locker {random.integers(1000, 10_000)}."
        rows.append([f"What is known about {name}?", fact][-len(columns) :])
    return pd.DataFrame(rows, columns=columns)
