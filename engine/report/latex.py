"""The comparison of methods as a LaTeX table. Users' text stays text."""

import pandas as pd

from ..audit.cube import TRAINED
from ..tasks.known import utilities
from ..wording.comparison import about_intervals

_COLUMNS = {
    **{
        f"{role}_{utility.key}": f"{title} {utility.title.replace('²', '$^2$')}"
        for utility in utilities()
        for role, title in (("validation", "Val.\\"), ("forget", "Forget"))
    },
    "validation_loss": "Val.\\ loss",
    "forget_loss": "Forget loss",
    "forget_advantage": "U-LiRA",
    "trace_left": "Trace left",
    "trace_relearned": "Relearned",
    "retained_advantage": "LiRA",
    "error": "Audit error",
    "skipping_error": "Error, skipping",
    "advantage": "Audit leak",
    "seconds": "Seconds",
    "retrain_seconds": "Retraining",
}
_NAMED = {"\\": "backslash", "~": "asciitilde", "^": "asciicircum", "<": "less", ">": "greater", "|": "bar"}
_ESCAPES = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    | {sign: f"\\text{name}{{}}" for sign, name in _NAMED.items()}
    # After the \\ that ends a row, these would be read as its options.
    | {sign: f"{{{sign}}}" for sign in "[*"}
    | {chr(code): " " for code in (*range(32), 127)}
)


def to_latex(rows: pd.DataFrame) -> str:
    """A booktabs `tabular` of a comparison's main columns, each interval under its estimate."""
    names = [name for name in _COLUMNS if name in rows and rows[name].notna().any()]
    if any(utility.columns[0] in names for utility in utilities()):
        names = [name for name in names if not name.endswith("_loss")]
    lines = [
        f"% {about_intervals(int(rows['studies'].max()))}",
        "% Needs \\usepackage{booktabs}. U-LiRA, LiRA and the audit's leak are advantages (TPR - FPR).",
        f"\\begin{{tabular}}{{l{'c' * len(names)}}}",
        "\\toprule",
        _row("Method", [_COLUMNS[name] for name in names]),
        "\\midrule",
    ]
    for _, row in rows.iterrows():
        method = "no unlearning" if row["method"] == TRAINED.method else row["method"].translate(_ESCAPES)
        lines.append(_row(method, ["--" if pd.isna(row[name]) else f"${row[name]:z.3f}$" for name in names]))
        lines.append(_row("", [_interval(row.get(f"{name}_low"), row.get(f"{name}_high")) for name in names]))
    return "\n".join([*lines, "\\bottomrule", "\\end{tabular}", ""])


def _row(first: str, cells: list[str]) -> str:
    return f"{' & '.join([first, *cells])} \\\\"


def _interval(low: float | None, high: float | None) -> str:
    return "" if pd.isna(low) or pd.isna(high) else f"{{\\scriptsize $({low:z.3f}, {high:z.3f})$}}"
