"""The Python API, which `unlearn_audit` exports. docs/reference/python.md has examples."""

import shutil
import tempfile
import weakref
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import fields
from pathlib import Path
from typing import Any, Self, overload

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from .charts.catalog import Subject, chart_names, draw
from .charts.theme import Chart, config
from .console import ConsoleProgress
from .data.tables import TableSource
from .design import kinds as designs
from .design.design import Design, Goal
from .errors import UserError, suggest
from .exchange.responses import as_responses
from .kinds.launch import find_runs, launch
from .kinds.surrogates.imports import import_study
from .locations import EXAMPLES, results_file, results_folder, work_folder
from .progress import SILENT
from .reading import alignment, listing, samples, tradeoff
from .reading.comparison import Question
from .reading.pooling import pool
from .reading.view import AXES, View
from .report.document import write_report
from .report.figures import write_figures
from .report.latex import to_latex
from .report.templates import check_name
from .report.verdict import canary_document, keep_check, verdict_document
from .store.attributes import AttackView, attribute_table, check_selection
from .store.catalog import open_study
from .store.reader import Results
from .study.assignments import assignments
from .study.data import DataSettings
from .tasks.imports import ImportedArrays
from .verdict.ask import ask as asking
from .verdict.ask.choice import asking_of
from .verdict.canaries import candidates, create, judge
from .verdict.certificate import Digester
from .verdict.check.check import Check, run_check
from .verdict.check.fits import Builder
from .verdict.check.pooling import list_checks
from .verdict.check.tables import check_settings
from .verdict.responses import Source
from .verdict.surrogates.deployed import Deployed, verify_model
from .verdict.surrogates.plan import Choice, agreed_plan, make_plan
from .verdict.surrogates.setup import Terms
from .wording.canaries import announce
from .wording.comparison import caveats
from .wording.findings import findings
from .workfolder.job import Job

__all__ = [
    "Study",
    "UserError",
    "ask",
    "audit",
    "canary_new",
    "canary_verdict",
    "check",
    "checks",
    "compare",
    "figures",
    "open",
    "run",
    "studies",
    "to_latex",
]

Settings = Mapping[str, Any] | None


class Study:
    """A finished study. Get one from `open`, `run` or `audit`.

    Where a method takes `**view`, that is any of `method`, `eta`, `protocol`, `budget` and `sigma`, with
    the command line's defaults.
    """

    def __init__(self, results: Results) -> None:
        self._results = results

    def __repr__(self) -> str:
        return f"<Study {self.name!r} ({self.kind}) at {self.path}>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._results.close()

    @property
    def name(self) -> str:
        return self._results.name

    @property
    def kind(self) -> str:
        return self._results.record.kind

    @property
    def path(self) -> Path:
        return self._results.path

    @property
    def settings(self) -> dict[str, Any]:
        settings: dict[str, Any] = self._results.record.model_dump()["settings"]
        return settings

    @property
    def warnings(self) -> list[str]:
        return list(self._results.record.warnings)

    @property
    def tables(self) -> list[str]:
        """The names that `table` and `sql` know."""
        return list(self._results.columns)

    @property
    def charts(self) -> list[str]:
        """The names that `chart` knows."""
        return chart_names(self._results)

    def findings(self, **view: Any) -> list[str]:
        return findings(self._results, _view(view))

    def pareto(self, *, secret: str | int | None = None, **view: Any) -> pd.DataFrame:
        """A row a method, η, protocol and budget; the mean over secrets unless one is named."""
        return tradeoff.pareto(self._results, _view(view), _text(secret))

    def samples(
        self, by: str = "advantage", percentile: float | tuple[float, float] | None = None, **view: Any
    ) -> pd.DataFrame:
        """A row a secret, highest first; those at or above a percentile, or between two."""
        band = None if percentile is None else samples.Band(*np.ravel(percentile))
        return samples.samples(self._results, _view(view), by, band)

    def alignment(self, over: str = "target", **view: Any) -> pd.DataFrame:
        """γ_Q over `target`, `queries`, `forget` or `eta`, beside its floor."""
        return alignment.alignment(self._results, over, _view(view))

    def compare(
        self, *, share: float | None = None, max_error: float | None = None, **view: Any
    ) -> pd.DataFrame:
        """A row an unlearning method: utility, forgetting, auditability and leakage."""
        return compare(self, share=share, max_error=max_error, **view)

    def attributes(self, **equal: Any) -> pd.DataFrame:
        """An attribute study's rows, optionally of one `attack`, `known`, `k` and so on."""
        check_selection(self._results, "ppv", AttackView(**equal))
        return attribute_table(self._results, "ppv", AttackView(**equal))

    def design(
        self,
        max_error: float,
        *,
        out: str | Path | None = None,
        own_data: TableSource | None = None,
        **options: Any,
    ) -> Design:
        """Accurate queries that leak little. `options` are `budget`, `method` and `eta`."""
        made = designs.design(self._results, Goal(max_error, own_data=own_data, **options))
        if out is not None:
            made.write(Path(out))
        return made

    def plan(
        self,
        out: str | Path,
        *,
        queries: TableSource | None = None,
        protocol: str | None = None,
        budget: int | None = None,
        seed: int = 0,
        study: str | Path | None = None,
        **terms: Any,
    ) -> dict[str, Any]:
        """Write a plan, and return it with its `warnings`.

        `terms` are `method`, `eta`, `level`, `train_size`, `other_data` and `cheats`.
        """
        choice = Choice(queries, protocol, budget, seed)
        made, warnings = make_plan(self._results, Terms(**terms), choice, _text(study))
        made.write(Path(out))
        return made.as_dict() | {"warnings": warnings}

    def verify(
        self,
        responses: TableSource | None = None,
        *,
        weights: str | Path | None = None,
        scale: str | None = None,
        plan: str | Path | None = None,
        hash: str | None = None,
        study: str | Path | None = None,
        report: str | Path | None = None,
        details: bool = False,
        about: str | None = None,
        **options: Any,
    ) -> dict[str, Any]:
        """The object that `unlearn-audit verify` prints. `options` are `plan`'s terms, and `ask`'s."""
        terms = Terms(**{each.name: options.pop(each.name, None) for each in fields(Terms)})
        given, saved = None if responses is None else _source(responses), _path(weights)
        model = Deployed(given, saved, asking_of(**options) if options else None, scale, _text(study))
        verdict, source = verify_model(self._results, model, terms, agreed_plan(_path(plan), hash))
        if report is not None:
            digest = Digester(results_folder() if self.path.parent == EXAMPLES else self.path.parent)
            document = verdict_document(self._results, verdict, model.name, source, digest, about)
            document.write(Path(report), details)
        return verdict.as_dict()

    def table(self, name: str) -> pd.DataFrame:
        return self._results.table(name)

    def sql(self, query: str, parameters: Sequence[Any] = ()) -> pd.DataFrame:
        """A read-only DuckDB query, with `?` for each parameter."""
        return self._results.query(query, parameters)

    def chart(self, name: str, *, secret: str | int | None = None, **view: Any) -> Chart:
        """An Altair chart, to show, restyle or save."""
        chart: Chart = draw(name, Subject(self._results, _view(view), _text(secret))).configure(**config())
        return chart

    def report(self, out: str | Path, *, content: bool = False, top: int = 20, **view: Any) -> None:
        write_report(self._results, Path(out), _view(view), content, top)


Studies = Study | str | Path | list[Any] | tuple[Any, ...]
"""A study or its name, or a list of those."""


def open(name: str | Path, *, results: str | Path | None = None) -> Study:
    """A study by its name, a bundled `example-…`, or the path of a results file."""
    return Study(open_study(results_folder(results), str(name)))


def studies(*, results: str | Path | None = None) -> pd.DataFrame:
    """What `unlearn-audit list` shows."""
    return listing.studies(results_folder(results))


@overload
def run(study: str | Path, settings: Settings = None, *, seeds: None = None, **options: Any) -> Study: ...
@overload
def run(
    study: str | Path, settings: Settings = None, *, seeds: Iterable[int], **options: Any
) -> list[Study]: ...
def run(  # type: ignore[misc]
    study: str | Path,
    settings: Settings = None,
    *,
    seeds: Iterable[int] | None = None,
    name: str | None = None,
    results: str | Path | None = None,
    device: str = "auto",
    replace: bool = False,
    progress: bool = True,
) -> Study | list[Study]:
    """Run or resume a preset or a study file. `settings` overrides keys, as `{"train.models": 64}`.

    With `seeds`, return a list with one study a seed, for `compare`.
    """
    if device not in (devices := ("auto", "cpu", "cuda")):
        raise UserError(f"{device!r} is no device. {suggest(device, devices)}")
    listed, done = None if seeds is None else list(seeds), []
    for found, own, folder in find_runs(
        str(study), _overrides(settings), results_folder(results), name, listed, replace
    ):
        path, work = results_file(folder, own), work_folder(folder, own)
        with ConsoleProgress() as shown:
            launch(found, Job(own, path, work, device, shown if progress else SILENT, replace=replace))
        done.append(open(path))
    return done[0] if seeds is None else done


def compare(
    *studies: Studies,
    results: str | Path | None = None,
    share: float | None = None,
    max_error: float | None = None,
    **view: Any,
) -> pd.DataFrame:
    """The mean of studies' comparisons, with intervals over them. `attrs["notes"]` has the caveats."""
    with _opened(studies, results) as opened:
        pooled = pool(opened, Question(_view(view), share, max_error))
    pooled.rows.attrs["notes"] = caveats(pooled)
    return pooled.rows


def figures(
    *studies: Studies,
    out: str | Path = "figures",
    format: str = "pdf",
    results: str | Path | None = None,
    secret: str | int | None = None,
    content: bool = False,
    **view: Any,
) -> list[Path]:
    """One study's figures, or several studies' pooled comparison. Returns the pictures' paths."""
    with _opened(studies, results) as opened:
        written = write_figures(opened, Path(out), format, _view(view), _text(secret), content)
        return [each for each in written if isinstance(each, Path)]


def audit(
    *,
    responses: str | None = None,
    settings: Mapping[str, Any] | None = None,
    name: str | None = None,
    results: str | Path | None = None,
    replace: bool = False,
    progress: bool = True,
    **arrays: ArrayLike,
) -> Study:
    """Audit the arrays of an import file: `honest`, `dishonest`, `eta`, `member` and the optional ones.

    Without a `name` or `results`, the study is kept only as long as the returned object.
    """
    imported = as_responses(ImportedArrays({key: _array(value) for key, value in arrays.items()}), responses)
    kept = name is not None or results is not None
    folder = results_folder(results) if kept else Path(tempfile.mkdtemp())
    try:
        with ConsoleProgress() as shown:
            reporting = shown if progress else SILENT
            study = open(
                import_study(
                    imported, "arrays", folder, name or "arrays", _overrides(settings), replace, reporting
                )
            )
    except BaseException:
        if not kept:
            shutil.rmtree(folder)
        raise
    if not kept:
        weakref.finalize(study, shutil.rmtree, folder, ignore_errors=True)
    return study


def check(
    table: TableSource,
    erased: TableSource,
    *,
    label: str,
    id: str,
    validation: TableSource,
    model: Builder,
    report: str | Path | None = None,
    results: str | Path | None = None,
    progress: bool = False,
    **options: Any,
) -> dict[str, Any]:
    """The object that `unlearn-audit check` prints. It takes that command's options, and keys of [data]."""
    columns = {key: options.pop(key) for key in DataSettings.model_fields if key in options}
    terms = {each.name: options.pop(each.name) for each in fields(Check) if each.name in options}
    if report is not None:
        check_name(Path(report))
    data = check_settings(columns | {"label": label, "id": id})
    asked = Check(table, erased, validation, data, model, asking_of(**options), **terms)
    with ConsoleProgress() as bars:
        found, certificate, history = run_check(asked, results_folder(results), bars if progress else SILENT)
    keep_check(history, certificate, _path(report))
    return found.as_dict()


def checks(name: str | None = None, *, results: str | Path | None = None) -> pd.DataFrame:
    """The checks' certificates, oldest first, as `unlearn-audit checks` lists them."""
    return list_checks(results_folder(results), name)


def canary_new(
    rows: TableSource, out: str | Path, *, controls: TableSource | None = None, **options: Any
) -> dict[str, Any]:
    """As `unlearn-audit canary new`, with its options. Returns the `hash` to hand over, and `notes`."""
    made = create.new_canaries(rows, Path(out), candidates.CanaryOptions(controls=controls, **options))
    return {"hash": made.coins.hash, "notes": announce(made, Path(out))}


def canary_verdict(
    folder: str | Path,
    after: TableSource,
    before: TableSource | None = None,
    *,
    scale: str | None = None,
    hash: str | None = None,
    report: str | Path | None = None,
    details: bool = False,
    about: str | None = None,
    results: str | Path | None = None,
) -> dict[str, Any]:
    """The object that `unlearn-audit canary verdict` prints."""
    later, earlier = _source(after), None if before is None else _source(before)
    verdict = judge.canary_verdict(Path(folder), later, earlier, scale, hash)
    if report is not None:
        document = canary_document(verdict, later, earlier, Digester(results_folder(results)), about)
        document.write(Path(report), details)
    return verdict.as_dict()


def ask(source: str | Path, out: str | Path, **options: Any) -> pd.DataFrame:
    """Ask a model a plan's or canaries' queries, by `url`, `function` or `checkpoint`, as `ask` does."""
    return asking.ask(Path(source), Path(out), asking_of(**options))


def _source(rows: TableSource) -> Source:
    return rows if isinstance(rows, pd.DataFrame) else Path(rows)


def _path(given: str | Path | None) -> Path | None:
    return None if given is None else Path(given)


@contextmanager
def _opened(studies: Iterable[Studies], results: str | Path | None) -> Iterator[list[Results]]:
    """Closes only those that it opened."""
    named = [one for each in studies for one in (each if isinstance(each, list | tuple) else [each])]
    if not named:
        raise UserError("Name one study, or one for each seed.")
    with ExitStack() as stack:
        yield [
            (each if isinstance(each, Study) else stack.enter_context(open(each, results=results)))._results
            for each in named
        ]


def _view(given: Mapping[str, Any]) -> View:
    for axis in given:
        if axis not in AXES:
            raise TypeError(f"{axis!r} is no argument. {suggest(axis, AXES)}")
    return View(
        **{axis: value.item() if isinstance(value, np.generic) else value for axis, value in given.items()}
    )


def _text(value: object) -> str | None:
    return None if value is None else str(value)


def _overrides(settings: Mapping[str, Any] | None) -> list[str]:
    return [f"{key}={value}" for key, value in assignments(settings or {})]


def _array(value: ArrayLike) -> np.ndarray:
    """pandas hands text over as Python objects."""
    array = np.asarray(value)
    return array.astype(str) if array.dtype == object else array
