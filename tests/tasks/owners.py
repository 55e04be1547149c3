"""An owner of pay.csv, put through each kind of audit."""

import pandas as pd
from sklearn.ensemble import ExtraTreesRegressor

from engine import api


def deployed(*parts):
    rows = pd.concat(parts)
    return ExtraTreesRegressor(3, random_state=99).fit(rows[["a", "b", "c"]], rows["pay"]).predict


def verdicts(study, people):
    """On an owner who retrained, and on one who deleted nobody."""
    roles = study.table("samples").set_index("sample")["role"].reindex(people["id"]).to_numpy()
    retained, forget = people[roles == "retained"][::2], people[roles == "forget"]
    study.plan("plan.json", protocol="forget", train_size=len(retained) + 12, cheats="work", level=0.1)
    return [study.verify(plan="plan.json", function=deployed(retained, *kept)) for kept in ([], [forget])]


def canary_verdicts(people, task):
    """Likewise. The answers are left in before.csv and after.csv."""
    api.canary_new(people[130:], "canaries", label="pay", id="id", task=task, pairs=30, marked=True, seed=0)
    api.ask("canaries", "before.csv", function=deployed(people[:130], pd.read_csv("canaries/enrol.csv")))
    api.ask("canaries", "after.csv", function=deployed(people[:130]))
    return [api.canary_verdict("canaries", after, "before.csv") for after in ("after.csv", "before.csv")]


def assert_survives_export(command, results, name):
    command("export", name, "--out", "again.npz")
    command("import", "again.npz")
    with api.open(name, results=results) as first, api.open("again", results=results) as second:
        tasks = [each.sql("SELECT facts->'task' FROM study").iloc[0, 0] for each in (first, second)]
        assert tasks[0] == tasks[1]
        for table in ("tradeoff", "sample_leakage", "comparison"):
            pd.testing.assert_frame_equal(first.table(table), second.table(table), check_exact=True)
