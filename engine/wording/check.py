"""A deletion check for whoever ran it: what was found, and what to do next."""

import pandas as pd

from ..assessment.deletion import to_settle
from ..errors import abridge
from ..models.estimators.recipes import BUILT_IN
from ..verdict.certificate import Certificate
from ..verdict.check.check import FEWEST_CONTROLS, Check, Finding
from .answers import command
from .certificate import statement

NO_CHECKS = "No deletion has been checked in this results folder. `unlearn-audit check --help` says how."
_SEED = "train the deployed model with a fixed seed on the table's rows in their order, and give that --seed"
_REMEDIES = {
    "twins": "see whether those rows of the table are the erased people under new ids, and if so remove them",
    "few_controls": f"give --validation at least {FEWEST_CONTROLS} rows, and a table of twice that",
    "unlike": "check that --model is the deployed model's recipe, that the table is what it was trained on, "
    "and that it never saw the validation rows",
    "person": "check that every row of the erased people was deleted, under any id, and then retrain",
}


def explain(found: Finding, certificate: Certificate, check: Check) -> list[str]:
    said = statement(certificate)
    news = []
    if found.faint and found.verdict != "remembered":
        news.append("Good news: your recipe barely remembers anyone, so there is little trace to remove.")
    if found.method == "references" and found.replayed:
        seed = "the function's own seed" if check.seed is None else f"the seed {check.seed}"
        news.append(f"A replay with {seed} did not give the deployed model.")
    if found.method == "references" and found.unlike_pandas:
        news.append(
            f"The cells of {abridge(map(repr, found.unlike_pandas))} were read in another way than "
            "pandas.read_csv reads them: here `?` is a missing value, and codes keep their leading zeros. If "
            "your model was trained on pandas' reading, give each table as a file.py:function that loads it "
            "as your training does."
        )
    return [said.opening, *said.findings, *news, f"Next: {_next(found, certificate, check)}"]


def _next(found: Finding, certificate: Certificate, check: Check) -> str:
    if found.verdict == "forgotten":
        return "keep the certificate, and destroy the erased rows. Later checks don't need them."
    if found.verdict == "remembered" and found.method == "table":
        return f"delete their rows ({found.places}), retrain, deploy, and check again."
    if found.verdict == "remembered":
        return "see whether an old model is still deployed, retrain on the table, and check again."
    if found.reason == "returned":
        return (
            f"look at {found.places}. If a backup brought them back, erase them again and retrain. If they "
            "came back of their own will, list their ids in --readmit FILE. Then check again."
        )
    if "respelt" in found.counts:
        return (
            f"look at {found.places}, where the id is an erased one but for letter case or leading zeros. If "
            "it is that person's, delete the row and retrain. If not, use ids that differ by more than that."
        )
    if found.method == "table":
        return f"look at {found.places}: {_REMEDIES['twins']}."
    own = "give --model your own recipe, " * (isinstance(check.model, str) and check.model in BUILT_IN)
    exact = f"{own}{_SEED}, so that a replay can decide exactly"
    if found.replayed:
        exact = "give the replay the deployed model's seed, order of rows and reading of cells"
    if remedy := _REMEDIES.get(str(found.reason)):
        return f"{remedy}. Or {exact}."
    ways, (requests, references) = [exact], to_settle(found, check)
    if requests:
        pooling = command("checks", "--name", str(certificate.terms["name"]))
        ways.append(f"pool about {requests:,} requests like this one: `{pooling}`")
    if references:
        ways.append(f"give --references {references}, which narrows the interval a little")
    ways.append("enrol canaries (`unlearn-audit canary new`), which leave a larger trace")
    return f"to settle it, {'; or '.join(ways)}."


def pooled(rows: pd.DataFrame) -> str:
    """Of one name's rows of `list_checks`."""
    last = rows.iloc[-1]
    latest = f"The latest check, on {last['made'][:10]}, says {last['verdict']}."
    if last["pooled_requests"] < 2:
        return latest
    meaning = {
        "forgotten": "so on the whole the deletions work",
        "remembered": "so not all of the deletions worked: see which model is deployed",
        "inconclusive": "which does not settle whether they all worked",
    }
    return (
        f"{latest} Over the {last['pooled_requests']:,} requests that were tested by references, "
        f"{last['pooled']:z.0%} of the trace remains ({last['pooled_low']:z.0%} to "
        f"{last['pooled_high']:z.0%}), {meaning[last['pooled_verdict']]}."
    )
