from engine.report import figures


def test_every_figure_of_private_data_loses_its_names(command, tmp_path, monkeypatch):
    stripped, nameless = [], figures.export.nameless
    monkeypatch.setattr(figures, "is_public", lambda _: False)
    monkeypatch.setitem(figures._FORMS, "svg", lambda _: b"<svg/>")
    monkeypatch.setattr(figures.export, "nameless", lambda chart: stripped.append(chart) or nameless(chart))
    command("figures", "example-quick", "--out", tmp_path, "--method=ga", "--eta=0.5", "--format=svg")
    assert len(stripped) == len(list(tmp_path.glob("*.svg"))) > 1
