"""The dashboard as a user starts it, and Chromium reading it. The benchmark uses both too."""

import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from playwright.sync_api import Browser, Page, Playwright

from engine.dashboard_key import dashboard_key

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
OUTWARD = "OUTWARD"
PATIENCE = 120_000
"""Milliseconds. Nothing here is timed, and the machine may be busy."""
_LAUNCHER = f"""
import sys

def stay_here(event, arguments):
    if event in ("socket.connect", "socket.sendto", "socket.getaddrinfo", "socket.gethostbyname"):
        if not any(name in repr(arguments[-1] if event in ("socket.connect", "socket.sendto") else arguments)
                   for name in ("127.0.0.1", "localhost")):
            print("{OUTWARD}", event, arguments, flush=True)
            raise OSError("refused by the test")

sys.addaudithook(stay_here)
from unlearn_audit.__main__ import main
main()
"""
_DRAWN = """() => document.querySelector('[data-testid=stApp]')?.dataset.testScriptState == 'notRunning'
    && document.querySelector('h1')
    && !document.querySelector('[data-testid=stSkeleton], [data-stale=true]')
    && [...document.querySelectorAll('[data-testid=stVegaLiteChart]')]
        .every(c => c.querySelector('.marks'))"""


@dataclass(frozen=True)
class Server:
    url: str
    port: int
    pid: int
    log: Path
    key: str


@contextmanager
def serving(results: Path, folder: Path) -> Iterator[Server]:
    """`unlearn-audit app`, run in `folder`. Any attempt of its to call out is refused, and logged."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    log = folder / "server.log"
    command = [
        sys.executable,
        "-c",
        _LAUNCHER,
        "app",
        f"--results={results}",
        f"--port={port}",
        "--no-browser",
    ]
    with log.open("w") as file, subprocess.Popen(command, cwd=folder, stdout=file, stderr=file) as process:
        try:
            deadline = time.monotonic() + 120
            while not _listening(port):
                assert process.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(0.1)
            yield Server(f"http://127.0.0.1:{port}", port, process.pid, log, dashboard_key(results))
        finally:
            process.terminate()


def launch(playwright: Playwright) -> Browser:
    """No name resolves, so a request that a test would catch does not get out either."""
    rules = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    return playwright.chromium.launch(executable_path=CHROMIUM, args=[rules, "--disable-gpu"])


def drawn(page: Page, polling: int = 200) -> None:
    """Wait until the script has ended and every chart is painted."""
    page.wait_for_function(_DRAWN, timeout=PATIENCE, polling=polling)


def _listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
