"""The real server, read by real Chromium."""

import io
import os
import re
from contextlib import closing, suppress
from http.client import HTTPConnection
from urllib.parse import parse_qs, urlencode, urlsplit

import pandas as pd
import psutil
import pytest
from playwright.sync_api import TimeoutError as BrowserTimeout
from playwright.sync_api import expect, sync_playwright

from engine.store.reader import Results
from pages.widgets.links import PLACES
from tests.cubes import generated
from tests.pages.browser import CHROMIUM, OUTWARD, PATIENCE, drawn, launch, serving
from tests.pages.studies import HOSTILE, LOANS, call, import_arrays

expect.set_options(timeout=60_000)
STEADY = "--method=salun", "--by=advantage_steady", "--format=csv"
COLD = {
    "reference": ["overview"],
    "convex": ["geometry"],
    "twins": ["alignment"],
    "attribute": ["attributes"],
}
COLD["digits"] = [address for address in PLACES if [address] not in COLD.values()]
"""The pages that are loaded by their address. A study's others are reached through the menu."""


@pytest.fixture(scope="module")
def folder(studies, tmp_path_factory):
    """A user's working folder, with modules and settings of the same names as ours."""
    folder = tmp_path_factory.mktemp("user")
    for name in ("engine.py", "app.py", "pages/__init__.py", "pages/overview.py", ".streamlit/config.toml"):
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text('raise SystemExit("the user\'s own file was run")')
    (folder / "results").mkdir()
    for file in [*studies.glob("*.duckdb"), *studies.glob(".*.origin")]:
        (folder / "results" / file.name).hardlink_to(file)
    return folder


@pytest.fixture(scope="module")
def server(folder):
    with serving(folder / "results", folder) as running:
        yield running


@pytest.fixture(scope="module")
def context():
    if CHROMIUM is None:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("Chromium is not on PATH.")
    with sync_playwright() as playwright:
        yield launch(playwright).new_context(viewport={"width": 1024, "height": 800}, reduced_motion="reduce")


@pytest.fixture
def visit(server, context):
    """Open an address in a new session. Afterwards nothing may have failed, or left the machine."""
    tab, requests, faults = context.new_page(), [], []
    tab.set_default_timeout(PATIENCE)
    tab.on("request", lambda request: requests.append(request.url))
    tab.on("websocket", lambda connection: requests.append(connection.url))
    tab.on("pageerror", lambda error: faults.append(error))
    tab.on("dialog", lambda dialog: faults.append(dialog.message))

    def open_cold(address, **parameters):
        tab.goto(f"{server.url}/{address}?{urlencode({'key': server.key} | parameters)}")
        drawn(tab)
        assert not tab.get_by_test_id("stException").all_inner_texts(), address
        return tab

    yield open_cold
    exceptions = tab.get_by_test_id("stException").all_inner_texts()
    tab.close()
    assert not faults + exceptions
    assert {urlsplit(url).netloc for url in requests if not url.startswith(("data:", "blob:"))} == {
        f"127.0.0.1:{server.port}"
    }
    assert not [url for url in requests if urlsplit(url).path == "/fetched"]
    assert OUTWARD not in server.log.read_text() and "Traceback" not in server.log.read_text()


def parameters(tab):
    return {name: values[0] for name, values in parse_qs(urlsplit(tab.url).query).items()}


def download(tab, key):
    with tab.expect_download() as started:
        tab.locator(f".st-key-download-{key} button").click()
    return started.value.suggested_filename, started.value.path().read_bytes()


def click_row(tab, number):
    grid = tab.get_by_test_id("stDataFrame").last
    expect(grid.locator("canvas").first).to_be_visible()
    grid.click(position={"x": 260, "y": 33 + 32 * number + 16}, delay=50)


@pytest.mark.parametrize("study", COLD)
def test_every_page_opens_on_every_kind_of_study_and_once_cold(visit, study):
    assert {address for cold in COLD.values() for address in cold} == set(PLACES)
    for address in dict.fromkeys([*COLD[study], *PLACES]):
        place = PLACES[address]
        if address in COLD[study]:
            tab = visit(address, study=study)
        else:
            tab.get_by_test_id("stSidebar").get_by_role("link").filter(
                has_text=re.compile(rf"{place.title}( ·.*)?$")
            ).click()
            expect(tab.locator("h1")).to_have_text(place.title)
            drawn(tab)
        assert tab.locator("h1").inner_text() == place.title and parameters(tab)["study"] == study
        assert not tab.get_by_test_id("stException").all_inner_texts(), address
        says = tab.locator("[class*=st-key-headline], [data-testid=stAlert]:has-text('does not apply')")
        assert says.count(), f"{address} neither says what it shows nor why it does not apply"
        main = tab.get_by_test_id("stMain")
        assert main.evaluate("main => main.scrollWidth <= main.clientWidth"), f"{address} is too wide"


def test_the_slider_selects_the_commands_rows_and_the_address_reopens_them(visit, studies):
    tab = visit("samples", study="digits", method="salun")
    for stop in ("10", "25", "50", "75", "90"):
        tab.locator(".st-key-address-percentile").get_by_role("slider").first.press("ArrowRight")
        expect(tab.get_by_text(f"Percentile {stop} of steady advantage")).to_be_visible()
        drawn(tab)
    expected = call(studies, "samples", "digits", *STEADY, "--percentile=90")
    expected = pd.read_csv(io.StringIO(expected))
    tab.reload()
    expect(tab.get_by_text(f"the selected {len(expected)} of 350 samples")).to_be_visible()
    expect(tab.get_by_text("it replicates at")).to_be_visible()
    name, content = download(tab, "samples-csv")
    assert name == "digits-samples-salun-eta0.25-random-budget6-90.csv"
    pd.testing.assert_frame_equal(pd.read_csv(io.BytesIO(content))[expected.columns], expected)


def test_a_click_opens_the_sample_with_its_picture_and_back_returns(visit, studies):
    listed = pd.read_csv(io.StringIO(call(studies, "samples", "digits", *STEADY)))
    tab = visit("samples", study="digits", method="salun", percentile=95)
    click_row(tab, 2)
    expect(tab.get_by_text(f"Sample {listed['sample'][2]} ")).to_be_visible()
    assert parameters(tab).items() >= {"method": "salun", "sample": str(listed["sample"][2])}.items()
    expect(tab.get_by_alt_text("The sample")).to_have_js_property("naturalWidth", 8)
    drawn(tab)
    tab.go_back()
    expect(tab.get_by_text("Highest first")).to_be_visible()
    drawn(tab)
    assert parameters(tab)["percentile"] == "95" and tab.locator("h1").inner_text() == "Samples"
    for title in ("Trade-off", "Samples"):
        tab.get_by_test_id("stSidebar").get_by_role("link", name=title).click()
        expect(tab.locator("h1")).to_have_text(title)
        drawn(tab)
    assert parameters(tab)["percentile"] == "95"


def test_the_papers_estimate_is_one_click_away_and_downloads_three_ways(visit, server):
    tab = visit("", study="reference")
    tab.get_by_test_id("stSidebar").get_by_role("link", name="Trade-off").click()
    tab.get_by_text("The paper's", exact=True).click()
    expect(tab.get_by_text("is 0.67, which equals its noise floor")).to_be_visible()
    drawn(tab)
    assert parameters(tab) == {"study": "reference", "estimate": "paper", "key": server.key}
    rows = pd.read_csv(io.BytesIO(download(tab, "tradeoff-csv")[1]))
    assert rows.query("curve == 'β_ref (Eq. 57)' and budget == 30")["floor"].item() == pytest.approx(
        0.67, abs=0.01
    )
    assert "β_LB (Eq. 13)" in download(tab, "tradeoff-svg")[1].decode()
    assert download(tab, "tradeoff-png")[1].startswith(b"\x89PNG")


def test_markup_in_ids_and_labels_is_shown_as_text(visit):
    tab = visit("sample", study="hostile", sample=HOSTILE[-1])
    main = tab.get_by_test_id("stMain")
    for secret in reversed(HOSTILE):
        if secret != HOSTILE[-1]:
            tab.get_by_label("Look up any id").fill(secret)
            tab.keyboard.press("Enter")
            tab.wait_for_url(lambda _, secret=secret: parameters(tab)["sample"] == secret)
            drawn(tab)
        assert f"Sample {secret} leaks" in main.inner_text()
        assert main.locator("img, a, .katex").count() == 0


def test_quick_arrow_keys_on_the_slider_end_at_the_top_percent(visit):
    tab = visit("samples", study="reference")
    slider = tab.locator(".st-key-address-percentile").get_by_role("slider").first
    for _ in range(8):
        slider.press("ArrowRight")
        tab.wait_for_timeout(120)
    tab.wait_for_url("**percentile=99")
    expect(tab.get_by_text("Over the selected")).to_be_visible()
    drawn(tab)
    assert "ForwardMsg" not in tab.locator("body").inner_text()


def test_a_forgotten_person_is_looked_up_by_a_loosely_typed_id(visit, studies):
    with Results(studies / "groups.duckdb") as study:
        person = study.table("samples", role="forget").iloc[0]
    tab = visit("sample", study="groups")
    tab.get_by_label("Look up any id").fill(f" {person['sample'].swapcase()} ")
    tab.get_by_label("Look up any id").press("Enter")
    expect(tab.get_by_text(f"Sample {person['sample']} is in the forget set")).to_be_visible()
    expect(tab.get_by_text("After honest unlearning, the models' confidence")).to_be_visible()
    assert tab.locator("dl.row dt").all_inner_texts() == list(pd.read_csv(LOANS))


@pytest.mark.parametrize(
    ("chosen", "column", "stored"),
    [
        ({"level": "p99"}, "advantage_p99", {"Held out": "advantage_p99"}),
        (
            {"estimate": "paper"},
            "advantage",
            {"β_ref (Eq. 57)": "advantage_in_sample", "β_LB (Eq. 13)": "trial_bound"},
        ),
    ],
)
def test_the_table_the_chart_and_their_downloads_agree(visit, studies, chosen, column, stored):
    tab = visit("tradeoff", study="digits", method="salun", **chosen)
    tab.get_by_text("The numbers").click()
    (name, drawing), (_, numbers) = (download(tab, f"{key}-csv") for key in ("tradeoff", "tradeoff-numbers"))
    plotted, listed = (pd.read_csv(io.BytesIO(each)).dropna(subset="curve") for each in (drawing, numbers))
    assert name.startswith("digits-tradeoff-") and all(each in name for each in ("salun", *chosen.values()))
    assert plotted[column].tolist() == listed[column].tolist()
    assert listed[["study", "method", "eta", "protocol"]].iloc[0].tolist() == [
        "digits",
        "salun",
        0.25,
        "random",
    ]
    audit = ["--method=salun", "--eta=0.25", "--protocol=random", "--format=csv"]
    expected = pd.read_csv(io.StringIO(call(studies, "pareto", "digits", *audit)))
    for curve, source in stored.items():
        assert listed.loc[listed["curve"] == curve, column].tolist() == pytest.approx(
            expected[source].tolist()
        )
    table = tab.get_by_test_id("stDataFrame").last
    table.scroll_into_view_if_needed()
    table.locator("td").first.wait_for(state="attached")  # The grid writes its cells after it has painted.
    cells = table.locator("td").all_text_contents()
    assert any(
        cell and cell[-1].isdigit() and float(cell) == pytest.approx(listed[column].iloc[0], abs=6e-4)
        for cell in cells
    )
    picture = download(tab, "tradeoff-svg")[1].decode()
    assert "method salun" in picture and ("99th percentile" in picture) == ("level" in chosen)


def test_a_new_study_appears_in_an_open_page_and_a_deleted_one_is_said_to_be(visit, folder):
    tab = visit("overview", study="later")
    expect(tab.get_by_text("There is no study")).to_be_visible()
    import_arrays(folder / "results", "later", generated(secrets=20))
    expect(tab.get_by_text("of 20 samples")).to_be_visible()
    (folder / "results" / "later.duckdb").unlink()
    expect(tab.get_by_text("The results file of 'later' was removed")).to_be_visible()


def test_own_data_takes_the_key_which_then_follows_the_reader(visit, server):
    assert f"{server.url}/?key={server.key}" in server.log.read_text()
    assert visit("samples", study="digits", key="").get_by_text("Highest first").count()
    tab = visit("sample", study="groups", key="")
    expect(tab.get_by_text("needs the key")).to_be_visible()
    assert "loans" not in tab.content() and not tab.locator("dl.row").count()
    tab.get_by_label("Some studies need the key", exact=True).fill(server.key)
    tab.keyboard.press("Enter")
    expect(tab.locator("dl.row")).to_contain_text("household")
    drawn(tab)
    tab.get_by_test_id("stSidebar").get_by_role("link", name="Overview").click()
    expect(tab.get_by_text("All studies")).to_be_visible()
    drawn(tab)
    click_row(tab, 0)
    tab.wait_for_url(lambda _: parameters(tab).get("study") != "groups")
    assert parameters(tab)["key"] == server.key


def test_the_server_listens_on_loopback_alone(server):
    listening = [
        each.laddr for each in psutil.Process(server.pid).net_connections() if each.status == "LISTEN"
    ]
    assert [tuple(address) for address in listening] == [("127.0.0.1", server.port)]


@pytest.mark.parametrize(
    ("host", "origin", "status"),
    [
        ("localhost", "localhost", 101),
        ("other.invalid", "other.invalid", 403),
        ("localhost", "other.invalid", 403),
    ],
)
def test_only_its_own_pages_may_connect_and_a_stranger_causes_no_lookup(server, host, origin, status):
    headers = {"Host": host, "Origin": f"http://{origin}", "Upgrade": "websocket", "Connection": "Upgrade"}
    headers |= {"Sec-WebSocket-Version": "13", "Sec-WebSocket-Key": "A" * 22 + "=="}
    with closing(HTTPConnection("127.0.0.1", server.port)) as connection:
        connection.request("GET", "/_stcore/stream", headers=headers)
        assert connection.getresponse().status == status
    assert OUTWARD not in server.log.read_text()


def test_a_click_on_the_decision_surface_makes_that_sample_the_target(visit, studies):
    ranked = pd.read_csv(io.StringIO(call(studies, "samples", "convex", "--by=gamma", "--format=csv")))
    tab = visit("geometry", study="convex")
    # The layers of points are queries, D_u and the retained samples, the highest γ_Q last.
    retained = tab.get_by_test_id("stVegaLiteChart").first.locator("g.mark-symbol.role-mark").nth(2)
    # A chart is painted a moment before it listens, and nothing shows when that is.
    for _ in range(6):
        retained.locator("path").last.click()
        with suppress(BrowserTimeout):
            tab.wait_for_url("**sample=*", timeout=5_000)
            break
    expect(tab.get_by_text(f"about sample {ranked['sample'][0]},")).to_be_visible()
    tab.wait_for_url(f"**sample={ranked['sample'][0]}")
    drawn(tab)
    forgotten = tab.get_by_test_id("stVegaLiteChart").first.locator("g.mark-symbol.role-mark").nth(1)
    forgotten.locator("path").last.dispatch_event("click")
    tab.get_by_test_id("stSidebar").get_by_role("link", name="Alignment").click()
    expect(tab.get_by_text(f"For sample {ranked['sample'][0]}, γ_Q runs").first).to_be_visible()
