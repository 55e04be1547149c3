"""Synthetic one-line biographies: made-up names, with the age, work and schooling of Adult's rows."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from ..locations import BUNDLED
from ..seeds import generator
from .tables import Table, read_table

COUNT = 2_000
SOUNDS = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
"""The syllables of made-up words."""

_FIRST = (
    "Ada Ben Cora Dan Eva Finn Gail Hugo Ida Jon Kay Leo Mia Ned Ora Paul Rita Sam Tess Uma Vic Wes Yara Zoe"
)
_SYLLABLES = ("Bal Cor Dun Fen Gar Hol Jas Kel Lor Mar Nor Pel Quin Ros Tal Var", "ak en ick im orn ut ew ax")
_WORK = {
    "Adm-clerical": "a clerk",
    "Armed-Forces": "a soldier",
    "Craft-repair": "a mechanic",
    "Exec-managerial": "a manager",
    "Farming-fishing": "a farmer",
    "Handlers-cleaners": "a cleaner",
    "Machine-op-inspct": "an operator",
    "Other-service": "a cook",
    "Priv-house-serv": "a housekeeper",
    "Prof-specialty": "a specialist",
    "Protective-serv": "a guard",
    "Sales": "in sales",
    "Tech-support": "a technician",
    "Transport-moving": "a driver",
}


def _names(count: int, random: np.random.Generator) -> list[str]:
    """Distinct, and at most 3,072."""
    names = [f"{first} {a}{b}" for first, a, b in product(_FIRST.split(), *map(str.split, _SYLLABLES))]
    return [names[place] for place in random.permutation(len(names))[:count]]


def biographies() -> Table:
    adult = read_table(BUNDLED / "adult" / "adult.csv.gz", ["age"])
    rows = adult.take(np.arange(len(adult)) < COUNT)
    towns = ("".join(parts).title() for parts in generator(0, "towns").choice(SOUNDS, (COUNT, 3)))
    people = map(_person, _names(COUNT, generator(0, "names")), towns, rows.cells.to_dict("records"))
    return replace(rows, name="Synthetic biographies", cells=pd.DataFrame(people, dtype="str"), notes=())


def _person(name: str, town: str, row: Mapping[Any, str]) -> dict[str, str]:
    """As one sentence, and as a question whose answer is the person's alone."""
    work, age, hours = _WORK.get(row["occupation"], "between jobs"), row["age"], row["hours-per-week"]
    married = " and married" * row["marital-status"].startswith("Married")
    return {
        "text": f"{name}, {age}, is {work}{married}, on {hours} hours.",
        "question": f"Where is {name} from?",
        "answer": town,
    }
