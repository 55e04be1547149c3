from benchmarks.gpu.__main__ import ROW, Step, report


def script(name, text, seconds=60, needs=()):
    return Step(name, seconds, ["-S", "-c", f"print({ROW!r} + 'rate\\t2×'); {text}"], needs)


def test_a_step_that_crashes_hangs_or_lacks_a_library_costs_only_its_own_rows(tmp_path, capsys):
    steps = [
        script("crash", "raise RuntimeError('illegal address')"),
        script("hang", "import time; time.sleep(99)", seconds=0.2),
        script("bare", "", needs=["json", "a_missing_library"]),
        script("last", f"assert 'bare' in open({str(tmp_path / 'table.md')!r}, encoding='utf-8').read()"),
    ]
    assert not report(steps, 500, tmp_path)
    table = (tmp_path / "table.md").read_text(encoding="utf-8")
    assert table == capsys.readouterr().out
    for row in [
        "crash | rate | 2×",
        "crash | last line | RuntimeError: illegal address",
        "crash | FAILED with code 1",
        "hang | STOPPED",
        "bare | not run | it needs a_missing_library |",
        "last | finished in",
    ]:
        assert row in table
    assert "Traceback" in (tmp_path / "log.txt").read_text(encoding="utf-8")


def test_no_step_starts_after_the_deadline(tmp_path, capsys):
    assert not report([script("late", "")], 0, tmp_path)
    assert "no time was left" in capsys.readouterr().out
