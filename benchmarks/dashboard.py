"""How long each page takes to redraw, and whether browsers can read while a study is being written.

python -m benchmarks.dashboard [FILE.duckdb]... [--only script|browser|readers]

Without files, the bundled examples. `benchmarks.audit_scale --keep DIR` makes one of 196,000 samples.
"""

import argparse
import itertools
import logging
import os
import shutil
import statistics
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from playwright.sync_api import Page, sync_playwright
from streamlit.testing.v1 import AppTest

from engine.audit.evidence import Evidence
from engine.kinds.surrogates.auditing import audit_and_store
from engine.locations import EXAMPLES, RESULTS_VARIABLE
from engine.reading.view import choices
from engine.store.reader import Results
from engine.study.paths import portable
from engine.study.surrogates import ImportedStudy
from engine.workfolder.claim import claim
from pages.widgets.links import PLACES
from pages.widgets.studies import SECONDS_BETWEEN_LOOKS
from tests.pages.browser import PATIENCE, drawn, launch, serving

from .audit_scale import generated_cube

TRIALS, READERS, ROUNDS = 3, 10, 2
_FAULTS = "[data-testid=stException], [data-testid=stAlertContentWarning]"
_SURROGATE_PAGES = ("overview", "tradeoff", "alignment", "samples", "sample", "compare")


def script_seconds(path: Path, address: str) -> list[float]:
    """CPU time on the server: with the study not yet open, after a move to another η, and once more."""
    test = AppTest.from_string(f"from pages.frame import draw\ndraw({address!r})", default_timeout=300)
    with Results(path) as study:
        etas = choices(study)["eta"] if study.kind.audits else [0.5]
    trials = []
    for _ in range(TRIALS + 1):
        # A file with another time stamp is opened afresh.
        path.touch()
        marks = [time.process_time()]
        for eta in (etas[0], etas[-1], etas[-1]):
            test.query_params.update(study=path.stem, other=path.stem, eta=f"{eta:g}")
            assert not test.run().exception, test.exception
            marks.append(time.process_time())
        trials.append([after - before for before, after in itertools.pairwise(marks)])
    # The first trial also imports the page.
    return [statistics.median(times) for times in zip(*trials[1:], strict=True)]


def scripts(results: Path, studies: list[str]) -> None:
    os.environ[RESULTS_VARIABLE] = str(results)
    logging.disable(logging.WARNING)
    for study in studies:
        times = {address: script_seconds(results / f"{study}.duckdb", address) for address in PLACES}
        baseline = min(min(each) for each in times.values())
        print(f"\n{study}: server CPU seconds, and their ratio to the emptiest page's {baseline:.3f}.")
        print(f"  {'':<11}" + "".join(f"{title:>13}" for title in ("first", "another η", "again")))
        for address, each in times.items():
            print(f"  {address:<11}" + "".join(f"{value:7.2f} {value / baseline:4.0f}×" for value in each))


def browser(results: Path, studies: list[str]) -> None:
    with serving(results, results) as server, sync_playwright() as playwright:
        tab = launch(playwright).new_page(viewport={"width": 1440, "height": 900})
        for study in studies:
            print(f"\n{study}: seconds from a click on another η until every chart is painted.")
            for address in PLACES:
                tab.goto(f"{server.url}/{address}?study={study}&other={study}&key={server.key}")
                drawn(tab)
                if times := list(_clicks(tab)):
                    print(f"  {address:<11} {statistics.median(times):.2f}")


def _clicks(tab: Page) -> Iterator[float]:
    """Each goes to a view that was not drawn before."""
    for value in tab.locator(".st-key-address-eta button[aria-checked=false]").all_inner_texts():
        button = tab.locator(".st-key-address-eta").get_by_text(value, exact=True)
        button.hover()
        started = time.perf_counter()
        tab.mouse.down()
        tab.mouse.up()
        tab.wait_for_function(f"new URL(location).searchParams.get('eta') == '{value}'")
        drawn(tab, polling=20)
        yield time.perf_counter() - started


def readers(results: Path) -> None:
    """Each tab has its own session, and reads the very study that is being written again."""
    evidence, settings = Evidence(generated_cube(200), source="generated noise"), ImportedStudy()

    def write() -> None:
        with claim(results, "live", portable(settings), True):
            audit_and_store(results / "live.duckdb", "live", settings, evidence)

    write()
    faults = []
    with serving(results, results) as server, sync_playwright() as playwright:
        context, addresses = (
            launch(playwright).new_context(reduced_motion="reduce"),
            itertools.cycle(_SURROGATE_PAGES),
        )
        context.set_default_timeout(PATIENCE)
        tabs = [context.new_page() for _ in range(READERS)]
        for _ in range(ROUNDS):
            for tab in tabs:
                url = f"{server.url}/{next(addresses)}?study=live&other=live&key={server.key}"
                tab.goto(url, wait_until="commit")
            # Writing starts once a page is being drawn, and every page redraws when it ends.
            tabs[0].locator("h1").wait_for()
            write()
            time.sleep(SECONDS_BETWEEN_LOOKS)
            for tab in tabs:
                drawn(tab, polling=1_000)
                faults += tab.locator(_FAULTS).all_inner_texts()
        faults += ["a traceback on the server"] * server.log.read_text().count("Traceback")
    print(
        f"\n{READERS} browsers loaded {READERS * ROUNDS} pages while their study was replaced "
        f"{ROUNDS} times: {len(faults)} errors. {' '.join(faults)}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, default=sorted(EXAMPLES.glob("*.duckdb")))
    parser.add_argument("--only", choices=["script", "browser", "readers"])
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        results = Path(scratch)
        studies = [Path(shutil.copy(file, results)).stem for file in arguments.files]
        if arguments.only in (None, "script"):
            scripts(results, studies)
        if arguments.only in (None, "browser"):
            browser(results, studies)
        if arguments.only in (None, "readers"):
            readers(results)


if __name__ == "__main__":
    main()
