"""Each model's deletion checks. It needs no study."""

from pathlib import Path

import streamlit as st

from engine.charts.checks import history_chart
from engine.locations import results_folder
from engine.report.verdict import Document
from engine.verdict.check.history import certificates
from engine.verdict.check.pooling import rows_of
from engine.wording.certificate import statement
from engine.wording.check import NO_CHECKS, pooled

from .widgets import text
from .widgets.access import has_key
from .widgets.address import choice
from .widgets.exhibits import chart, table

_COLUMNS = {
    "made": "Checked (UTC)",
    "about": "Version",
    "verdict": "Verdict",
    "method": "Method",
    "reason": "Reason",
    "people": "People",
    "remaining": "Remaining",
    "pooled": "Pooled",
}


def show() -> None:
    if not has_key():
        text.headline("This page needs the key in the address. `unlearn-audit app` prints that address.")
        return
    if not (found := certificates(results_folder())):
        text.headline(NO_CHECKS)
        return
    opening = st.container()
    names = list(dict.fromkeys(file.parent.name for file in reversed(found)))
    name = choice("name", "Model", names, form="list", width=260)
    rows = rows_of({file: each for file, each in found.items() if file.parent.name == name})
    text.headline(f"{name}: {pooled(rows)}", opening)
    tolerance = float(str(found[Path(rows["file"].iloc[-1])].terms["tolerance"]))
    chart("history", lambda: history_chart(rows, tolerance))
    text.caption(
        "0% is a model that never saw the erased people, and 100% one that kept them all. The dashed line is "
        "the latest check's tolerance. Clearing takes an interval wholly under it, but that alone is not "
        "enough: the colour gives the verdict, and the table the reason. A cross is a check with no estimate."
    )
    listed = rows.drop(columns="file").assign(made=rows["made"].str[:16].str.replace("T", " "))[::-1]
    clicked = table("checks", listed, _COLUMNS, clickable=True, of_view=False)
    text.caption("Click a row for that check's findings and certificate.")
    file = Path(rows["file"][listed.index[clicked or 0]])
    said = statement(found[file])
    text.section(f"The check of {found[file].made[:10]}")
    text.sentences([said.opening, *said.findings])
    page = Document(found[file]).html()
    st.download_button(
        "Certificate", page, f"{file.stem}.html", on_click="ignore", icon=":material/download:"
    )
