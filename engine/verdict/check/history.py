"""What is kept of the checks under one name: their certificates, and a register of the erased people.

The register holds a keyed digest of each id, and no id. Whoever has the key can still test guesses, so both
files are private.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count
from pathlib import Path
from tempfile import TemporaryFile
from typing import Self

import numpy as np
import pandas as pd
from filelock import FileLock
from pydantic import ValidationError

from ...arrays import Bools, Strings
from ...errors import UserError
from ...files import PRIVATE_FILE, atomic, make_folder
from ...locations import is_file_name
from ..certificate import KEY_FILE, Certificate, Digester
from ..envelope import Part
from .tables import plain_id

FOLDER, REGISTER = "checks", "register.json"


class Register(Part):
    key: str
    """The digest of nothing, which tells one key from another."""
    people: dict[str, str]
    """For each person's digest, that of the first request that named them."""


@dataclass(frozen=True)
class History:
    results: Path
    name: str
    erased: frozenset[str] = frozenset()
    readmitted: frozenset[str] = frozenset()
    """Both are digests, from a check that has not been added yet."""

    def __post_init__(self) -> None:
        if not is_file_name(self.name):
            raise UserError(
                f"{self.name!r} cannot name a model's checks. Give --name with up to 100 letters, digits, "
                "spaces and . _ - + =, starting with a letter or a digit."
            )

    @property
    def folder(self) -> Path:
        return self.results / FOLDER / self.name

    def erasing(self, people: Iterable[str], readmitted: Iterable[str]) -> Self:
        erased, readmitted = frozenset(map(self._keyed, people)), frozenset(map(self._keyed, readmitted))
        if erased & readmitted:
            raise UserError("--erased and --readmit name some of the same people. Keep each in one.")
        return replace(self, erased=erased, readmitted=readmitted)

    @property
    def request(self) -> str:
        return f"HMAC-SHA-256 {self._digest(''.join(sorted(self.erased)).encode())}"

    @property
    def counts(self) -> dict[str, int]:
        known, request = self._register().people, self.request[-16:]
        return {
            "readmitted": len(self.readmitted & known.keys()),
            "erased_earlier": sum(known.get(person, request) != request for person in self.erased),
        }

    def registered(self, ids: Strings) -> Bools:
        """Which of these people an earlier check erased."""
        if not (known := self._register().people.keys() - self.readmitted):
            return np.zeros(len(ids), bool)
        codes, people = pd.factorize(ids)
        return np.asarray(np.array([self._keyed(each) in known for each in people])[codes])

    def add(self, certificate: Certificate) -> Path:
        """Returns the certificate's file."""
        make_folder(self.folder)
        with FileLock(self.folder / ".lock", mode=PRIVATE_FILE):
            register = self._register()
            kept = {
                person: first for person, first in register.people.items() if person not in self.readmitted
            }
            people = dict.fromkeys(self.erased, self.request[-16:]) | kept
            with atomic(self.folder / REGISTER) as partial:
                partial.write_text(
                    Register(key=register.key, people=dict(sorted(people.items()))).model_dump_json()
                )
            stamp = certificate.made[:19].replace(":", "-")
            files = (self.folder / f"{stamp}-{number:03}.json" for number in count(1))
            with atomic(file := next(each for each in files if not each.exists())) as partial:
                partial.write_text(certificate.model_dump_json(indent=1), encoding="utf-8")
        return file

    @cached_property
    def _digest(self) -> Digester:
        return Digester(self.results)

    def _keyed(self, person: str) -> str:
        return self._digest(f"person {plain_id(person)}".encode())[:32]

    def _register(self) -> Register:
        file, key = self.folder / REGISTER, self._digest(b"")
        if not file.exists():
            return Register(key=key, people={})
        remedy = (
            "Restore it from a backup, or use another --name, which will not notice people who come back."
        )
        try:
            register = Register.model_validate_json(file.read_bytes())
        except (OSError, ValidationError) as error:
            raise UserError(f"{file} cannot be read as a register of erased people. {remedy}") from error
        if register.key != key:
            raise UserError(f"{self.results / KEY_FILE} is not the key that {file} was made with. {remedy}")
        return register


def require_writable(folder: Path) -> None:
    """Before the fits, and without making it."""
    try:
        TemporaryFile(dir=next(each for each in (folder, *folder.parents) if each.exists())).close()
    except OSError as error:
        raise UserError(
            f"Cannot write in {folder}: {error.strerror}. Choose a folder that you can write to."
        ) from error


def certificates(results: Path, name: str | None = None) -> dict[Path, Certificate]:
    """Oldest first."""
    found = {}
    for file in sorted((results / FOLDER).glob("*/[0-9]*.json"), key=lambda file: file.name):
        if name in (None, file.parent.name):
            try:
                found[file] = Certificate.model_validate_json(file.read_bytes())
            except (OSError, ValidationError) as error:
                raise UserError(
                    f"{file} is not a certificate that this release can read. Restore it, or move it away."
                ) from error
    return found
