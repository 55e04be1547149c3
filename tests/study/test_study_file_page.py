import re
import tomllib

import pytest

from engine.study.loading import build_study, presets
from tests.manual import blocks
from tests.study.key_tables import CLASSES, MARKED, PAGE, entries

REMEDY = "run `python -m tests.study.key_tables`"


def marked(what):
    return {mark["what"]: mark["text"] for mark in MARKED.finditer(PAGE.read_text(encoding="utf-8"))}[what]


@pytest.mark.parametrize("kind", CLASSES)
def test_the_page_has_every_key_with_its_default_and_no_other(kind):
    text = marked(kind)
    rows = dict(re.findall(r"^\| `([\w.]+)` \| (.*?) \|", text, re.MULTILINE))
    shared = re.findall(r"`([\w.]+)`", text.partition("As in a study of surrogates:")[2])
    usual = entries("surrogates")
    shown = rows | {key: usual[key][0] for key in shared}
    assert shown == {key: default for key, (default, _) in entries(kind).items()}, REMEDY


@pytest.mark.parametrize("kind", CLASSES)
def test_every_key_is_explained(kind):
    assert [key for key, (_, meaning) in entries(kind).items() if not meaning] == []


def test_the_page_has_every_preset():
    assert re.findall(r"^\| `(.+?)`", marked("presets"), re.MULTILINE) == list(presets()), REMEDY


def test_the_example_on_the_page_is_a_valid_study():
    [example] = blocks("reference/study-file.md", "An example", "toml")
    assert build_study(tomllib.loads(example)).train.models == 128
