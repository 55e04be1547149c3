"""`app`."""

import os
import socket
import sys
import threading
import time
import webbrowser
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address
from pathlib import Path

import click

from engine.dashboard_key import KEY, dashboard_key
from engine.errors import UserError
from engine.files import atomic
from engine.locations import RESULTS_VARIABLE
from unlearn_audit._source import ROOT

from .options import results_option

_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_USUAL_PORTS = range(8501, 8601)
_OPENING_PAGE = "open-dashboard.html"
_TRIES = 600


@click.command()
@click.option("--port", type=click.IntRange(1, 65535), help="[default: the first free one from 8501]")
@click.option(
    "--host",
    default="127.0.0.1",
    show_default=True,
    metavar="ADDRESS",
    help="The IP address to listen on. The dashboard has no encryption, and shows personal data.",
)
@click.option(
    "--allow-host",
    "names",
    multiple=True,
    metavar="NAME",
    help="A further name that browsers may reach it by, such as a proxy's; repeatable.",
)
@click.option("--no-browser", is_flag=True, help="Do not open a browser.")
@results_option
def app(port: int | None, host: str, names: tuple[str, ...], no_browser: bool, results: Path) -> None:
    """Open the dashboard."""
    address = _address(host)
    port = _free_port(address, port)
    own = "localhost" if address.is_unspecified else str(address)
    allowed = list(dict.fromkeys([*_LOOPBACK, own, *names]))
    site = f"[{own}]" if ":" in own else own
    url = f"http://{site}:{port}/?{KEY}={dashboard_key(results)}"
    click.echo(f"The dashboard of the studies in {results} is at\n\n  {url}\n")
    click.echo("Whoever has the key in that address can see your data. Ctrl-C stops the dashboard.")
    if not address.is_loopback:
        click.echo(
            "Warning: other machines can reach it. It has no login but the key, and no encryption, so put "
            f"a proxy with TLS in front. It answers to {', '.join(allowed)}; --allow-host adds a name.",
            err=True,
        )
    flags = [f"--server.address={address}", f"--server.port={port}", "--logger.hideWelcomeMessage=true"]
    flags += [f"--server.allowedHosts={name}" for name in allowed]
    flags += [f"--server.corsAllowedOrigins=https://{name}" for name in names]
    # As flags too, because a STREAMLIT_… variable would outrank the shipped settings.
    flags += ["--browser.gatherUsageStats=false", "--server.headless=true"]
    if not no_browser and _has_screen():
        threading.Thread(
            target=_open_browser, args=(url, (own, port), results.absolute()), daemon=True
        ).start()
    _serve(flags, results)


def _has_screen() -> bool:
    """Without one, a text browser would take over the terminal."""
    return sys.platform != "linux" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")))


def _open_browser(url: str, server: tuple[str, int], results: Path) -> None:
    """By way of a private file, because every user of the machine can read a browser's command line."""
    page = results / _OPENING_PAGE
    try:
        with atomic(page) as partial:
            partial.write_text(f'<!doctype html><meta http-equiv="refresh" content="0;url={url}">\n')
    except UserError:
        return
    for _ in range(_TRIES):
        with suppress(OSError), socket.create_connection(server, 1):
            webbrowser.open(page.as_uri())
            return
        time.sleep(0.2)


def _address(host: str) -> IPv4Address | IPv6Address:
    try:
        return ip_address("127.0.0.1" if host == "localhost" else host)
    except ValueError:
        raise UserError(
            f"{host!r} is no IP address. Give --host one of this machine's, and --allow-host its name."
        ) from None


def _free_port(address: IPv4Address | IPv6Address, port: int | None) -> int:
    family = socket.AF_INET if address.version == 4 else socket.AF_INET6
    for candidate in [port] if port else _USUAL_PORTS:
        try:
            with socket.create_server((str(address), candidate), family=family):
                return candidate
        except OSError as error:
            cause = os.strerror(error.errno or 0)
    raise UserError(f"Cannot listen on {address}, port {candidate}: {cause}. Try another --port or --host.")


def _serve(flags: list[str], results: Path) -> None:
    # Late, so that a mistaken option is refused without the wait for Streamlit.
    from streamlit.web.cli import main as streamlit

    os.environ[RESULTS_VARIABLE] = str(results.absolute())
    # From the project's own folder, neither a user's modules nor their .streamlit/ can stand in for ours.
    os.chdir(ROOT)
    sys.path.insert(0, str(ROOT))
    streamlit(["run", str(ROOT / "app.py"), *flags], prog_name="streamlit")
