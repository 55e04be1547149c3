"""A model owner's files, made from American Community Survey rows, for the estimators' benchmarks."""

from pathlib import Path

import pandas as pd

EXAMPLES = Path(__file__).parents[1] / "docs" / "examples" / "owner"
ID, LABEL = "person", "high_income"
ROWS, TEST_ROWS, DELETED = 2_000, 500, 40


def write_study(acs: Path, folder: Path, model: str) -> Path:
    """`acs` is a table of NIST's excerpts, such as national2019.csv. The first rows are to be deleted."""
    table = pd.read_csv(acs, na_values=["N"]).dropna(subset="PINCP").sample(ROWS + TEST_ROWS, random_state=0)
    table[LABEL] = (table["PINCP"] > 50_000).astype(int)
    table[ID] = [f"p{row}" for row in range(len(table))]
    table = table.drop(columns=["PINCP", "PINCP_DECILE", "POVPIP", "PWGTP", "WGTP"])
    folder.mkdir(parents=True, exist_ok=True)
    table[:ROWS].to_csv(folder / "train.csv", index=False)
    table[ROWS:].to_csv(folder / "test.csv", index=False)
    table[[ID]][:DELETED].to_csv(folder / "request.csv", index=False)
    (folder / "study.toml").write_text(
        f"data = {{source = 'train.csv', validation = 'test.csv', id = '{ID}', label = '{LABEL}'}}\n"
        f"model.kind = '{model}'\n"
        "forget.select = 'request.csv'\n"
        "unlearn = {methods = ['retrain'], etas = [0.75]}\n"
        "audit = {protocols = ['forget', 'random'], repeats = 5}\n",
        encoding="utf-8",
    )
    return folder / "study.toml"
