"""Synthetic one-line biographies: made-up names, with the age, work and schooling of Adult's rows."""

from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd

from ..locations import BUNDLED
from ..seeds import generator
from .tables import Table, read_table

COUNT = 2_000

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
    texts = [
        f"{name}, {row['age']}, is {_WORK.get(row['occupation'], 'between jobs')}"
        f"{' and married' * row['marital-status'].startswith('Married')}, on {row['hours-per-week']} hours."
        for name, row in zip(_names(COUNT, generator(0, "names")), rows.cells.to_dict("records"), strict=True)
    ]
    return replace(
        rows, name="Synthetic biographies", cells=pd.DataFrame({"text": texts}, dtype="str"), notes=()
    )
