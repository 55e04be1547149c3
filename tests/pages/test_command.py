"""`unlearn-audit app`, up to the point where it starts Streamlit, and what it mends there."""

import socket
import tomllib

import pytest
from streamlit.runtime.media_file_manager import MediaFileManager
from streamlit.runtime.memory_media_file_storage import MemoryMediaFileStorage

from pages.widgets import streamlit_patches
from pipelines import dashboard
from pipelines.main import COMMANDS, cli
from unlearn_audit._source import ROOT


@pytest.fixture
def flags(monkeypatch):
    given = []
    monkeypatch.setattr(dashboard, "_serve", lambda flags, _results: given.extend(flags))
    monkeypatch.setattr(dashboard, "_has_screen", lambda: False)
    return given


def test_it_is_private_by_default_and_so_is_streamlit_run(command, flags):
    outcome = command("app")
    assert {"--server.address=127.0.0.1", "--browser.gatherUsageStats=false"} <= set(flags)
    assert "Warning" not in outcome.output
    shipped = tomllib.loads((ROOT / ".streamlit/config.toml").read_text())
    assert shipped["server"]["address"] == "127.0.0.1"
    assert not shipped["browser"]["gatherUsageStats"] and not shipped["server"]["showEmailPrompt"]
    hosts = [flag.split("=")[1] for flag in flags if "allowedHosts" in flag]
    assert hosts == shipped["server"]["allowedHosts"] == ["localhost", "127.0.0.1", "::1"]


def test_sharing_it_warns_and_allows_only_the_names_given(command, flags, monkeypatch):
    monkeypatch.setattr(dashboard, "_free_port", lambda *_: 8501)
    outcome = command("app", "--host", "0.0.0.0", "--allow-host", "audit.invalid")
    assert "no login" in outcome.stderr
    assert [flag for flag in flags if "allowedHosts" in flag][3:] == ["--server.allowedHosts=audit.invalid"]


def test_the_browser_gets_the_key_in_a_private_file(results, monkeypatch):
    opened = []
    monkeypatch.setattr(dashboard.webbrowser, "open", opened.append)
    with socket.create_server(("127.0.0.1", 0)) as server:
        dashboard._open_browser("http://127.0.0.1/?key=k", server.getsockname(), results)
    [page] = results.iterdir()
    assert opened == [page.as_uri()] and "?key=k" in page.read_text()
    assert not page.stat().st_mode & 0o077


def test_a_busy_port_or_a_wrong_host_is_the_users_mistake(command, flags):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "another --port" in command("app", "--port", taken.getsockname()[1], code=2).stderr
    assert "no IP address" in command("app", "--host", "laptop", code=2).stderr
    assert not flags


def test_a_download_outlives_other_readers_scripts_but_not_for_ever(monkeypatch):
    streamlit_patches.keep_downloads()
    files = MediaFileManager(MemoryMediaFileStorage("/media"))
    files.execute_deferred(files.add_deferred(lambda: b"rows", "text/csv", "place", "rows.csv"))
    for seconds, left in ((60, 1), (-1, 0)):
        monkeypatch.setattr(streamlit_patches, "SECONDS_KEPT", seconds)
        for _ in range(5):
            files.remove_orphaned_files()
        assert len(files._file_metadata) == left


def test_the_list_of_commands_gives_each_one_its_own_summary():
    for name, (_, summary) in COMMANDS.items():
        assert cli.get_command(None, name).help.splitlines()[0] == summary
