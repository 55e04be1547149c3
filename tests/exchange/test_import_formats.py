import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax

from engine.errors import UserError
from engine.exchange.formats import ImportOptions, read_import

RANDOM = np.random.default_rng(0)
LOGITS = RANDOM.normal(0, 2, (2, 12, 5, 3))
"""η = 0.5 and 1 × models × samples × classes."""
LABELS = np.array([0, 2, 1, 1, 0])
TRUE = softmax(LOGITS, -1)[:, :, np.arange(5), LABELS]
MARGINS = np.log(TRUE / (1 - TRUE))
MEMBER = RANDOM.random((12, 2)) < 0.5
IDS = list("abcde")


def long_table(**columns):
    index = pd.MultiIndex.from_product([[0.5, 1], range(12), IDS], names=["eta", "model", "sample"])
    return pd.DataFrame({name: values.ravel() for name, values in columns.items()}, index).reset_index()


def memberships():
    index = pd.MultiIndex.from_product([range(12), IDS[:2]], names=["model", "sample"])
    return pd.DataFrame({"member": MEMBER.ravel()}, index).reset_index()


@pytest.fixture
def read(tmp_path):
    def run(table, members=None, **options):
        table.to_csv(tmp_path / "r.csv", index=False)
        (memberships() if members is None else members).to_parquet(tmp_path / "m.parquet")
        return read_import(
            tmp_path / "r.csv", ImportOptions(**{"membership": tmp_path / "m.parquet"} | options)
        )

    return run


def assert_margins(arrays):
    np.testing.assert_allclose(arrays["honest"], MARGINS[1], atol=1e-5)
    np.testing.assert_allclose(arrays["dishonest"], MARGINS[:1], atol=1e-5)


@pytest.mark.parametrize(
    ("columns", "kind"),
    [
        ({"response": MARGINS}, None),
        ({"response": TRUE}, "probabilities"),
        ({"Probability": TRUE}, None),
        ({"loss": -np.log(TRUE)}, None),
        ({"label": np.tile(LABELS, 24)} | {f"logit_{k}": LOGITS[..., k] for k in (2, 0, 1)}, None),
        ({"label": np.tile(LABELS % 2, 24), "logit": MARGINS * (2 * (LABELS % 2) - 1)}, None),
    ],
)
def test_a_long_table_gives_margins_whatever_it_holds(read, columns, kind):
    arrays = read(
        long_table(**columns).sort_values(["sample", "model"], ascending=[True, False]), responses=kind
    ).arrays
    assert_margins(arrays)
    np.testing.assert_array_equal(arrays["member"], MEMBER)
    assert arrays["role"].tolist() == ["retained"] * 2 + ["validation"] * 3


def test_rows_of_retrain_become_the_reference_of_another_method(read):
    reference = long_table(response=MARGINS + 1).query("eta == 1")[::-1].assign(method="retrain")
    arrays = read(pd.concat([reference, long_table(response=MARGINS).assign(method="mine")])).arrays
    assert_margins(arrays)
    np.testing.assert_allclose(arrays["retrained"], MARGINS[1] + 1)


def test_membership_may_be_a_column_of_the_responses(read):
    table = long_table(response=MARGINS).merge(memberships(), how="left")
    np.testing.assert_array_equal(read(table, membership=None).arrays["member"], MEMBER)


def test_membership_may_list_only_the_members(read):
    listed = pd.DataFrame({"model": range(12), "sample": ["a", "b"] * 6})
    assert read(long_table(response=MARGINS), listed).arrays["member"].tolist() == [[1, 0], [0, 1]] * 6


@pytest.mark.parametrize(
    ("change", "members", "said"),
    [
        (lambda t: t.drop(7), None, "no response of model 1 at η = 0.5 to sample c"),
        (lambda t: t[:-1], None, "no response of model 11 at η = 1 to sample e"),
        (lambda t: pd.concat([t, t[3:4]]), None, "line 122: .* duplicate of r.csv, line 5"),
        (lambda t: t[t["eta"] < 1], None, "but not 1"),
        (
            lambda t: t.assign(role=np.where(t.index == 5, "forget", "retained")),
            None,
            "line 7: .* another role",
        ),
        (lambda t: pd.concat([t.assign(method="x"), t.assign(method="y")]), None, "--method: x, y"),
        (lambda t: t, memberships()[1:], "whether model 0 has sample a"),
        (lambda t: t, memberships().assign(member=2), "row 1: `member` is '2'"),
        (lambda t: t, memberships().replace({"model": {3: 99}}), "'99' is not a model in r.csv"),
    ],
)
def test_a_faulty_long_table_is_refused_with_its_cause(read, change, members, said):
    with pytest.raises(UserError, match=said):
        read(change(long_table(response=MARGINS)), members)


@pytest.mark.parametrize("values", [LOGITS, softmax(LOGITS, -1)])
def test_arrays_with_a_class_axis_are_recognised(tmp_path, values):
    np.savez(tmp_path / "a.npz", honest=values[1], dishonest=values[:1], label=LABELS)
    assert_margins(read_import(tmp_path / "a.npz", ImportOptions()).arrays)
    np.savez(tmp_path / "a.npz", honest=values[1], label=LABELS + 1)
    with pytest.raises(UserError, match="start at 1"):
        read_import(tmp_path / "a.npz", ImportOptions())


def test_rounded_probabilities_get_one_margin_at_every_endpoint(tmp_path):
    np.savez(tmp_path / "a.npz", honest=[[1, 0.9]], dishonest=[[[1, 0.999]]])
    imported = read_import(tmp_path / "a.npz", ImportOptions("probabilities"))
    honest, dishonest = imported.arrays["honest"][0], imported.arrays["dishonest"][0, 0]
    assert np.inf > honest[0] == dishonest[0] > dishonest[1]
    assert "2 of 4 probabilities" in imported.warnings[0]
    assert "--responses probabilities" in read_import(tmp_path / "a.npz", ImportOptions()).warnings[0]


def test_margins_are_not_taken_for_probabilities(read):
    with pytest.raises(UserError, match="cannot be probabilities"):
        read(long_table(response=MARGINS), responses="probabilities")


def shadow_models():
    """Only the first of 40 samples leaks."""
    random = np.random.default_rng(2)
    member = random.permuted(np.tile(np.arange(64)[:, None] < 32, 40), axis=0)
    return member, random.normal(size=member.shape) + 6 * member * (np.arange(40) == 0)


def save(path, array):
    path.parent.mkdir(parents=True, exist_ok=True)
    np.save(path, array)


def save_privacy_meter(folder, member, margins):
    save(folder / "models/memberships.npy", member)
    save(folder / "signals/rmia_signals.npy", expit(margins).T)


def save_lira(folder, member, margins):
    for model, (keep, scores) in enumerate(zip(member, margins, strict=True)):
        experiment = folder / f"experiment-{model}_64"
        save(experiment / "keep.npy", np.append(keep, [True] * 9))
        save(experiment / "scores/0000000020.npy", np.zeros((40, 2)))
        save(experiment / "scores/0000000100.npy", np.stack([scores - 1, scores + 1], axis=1))


@pytest.mark.parametrize("write", [save_privacy_meter, save_lira])
def test_shadow_models_give_exposure_and_no_error(command, tmp_path, write):
    member, margins = shadow_models()
    write(tmp_path / "logs", member, margins)
    arrays = read_import(tmp_path / "logs", ImportOptions()).arrays
    np.testing.assert_allclose(arrays["honest"], margins, atol=1e-5)
    np.testing.assert_array_equal(arrays["member"], member)
    command("import", tmp_path / "logs")
    for table in ("sample_leakage", "tradeoff"):
        command("export", "logs", "--table", table, "--out", tmp_path / f"{table}.csv")
    leakage = pd.read_csv(tmp_path / "sample_leakage.csv").set_index("sample")
    assert leakage.loc[0, "exposure"] > 0.9
    assert leakage.index[leakage["q_value"] < 0.01].tolist() == [0]
    assert pd.read_csv(tmp_path / "tradeoff.csv")["error"].isna().all()


def test_signals_of_an_unrecorded_subset_are_refused(tmp_path):
    member, margins = shadow_models()
    save_privacy_meter(tmp_path, member, margins[:, :10])
    with pytest.raises(UserError, match=r"audit\.data_size"):
        read_import(tmp_path, ImportOptions())


@pytest.mark.parametrize(("scale", "said"), [(1, "as probabilities"), (3, "as losses")])
def test_privacy_meters_loss_signals_are_probabilities_unless_one_is_above_1(tmp_path, scale, said):
    np.save(tmp_path / "memberships.npy", RANDOM.random((12, 5)) < 0.5)
    np.save(tmp_path / "loss_signals.npy", scale * TRUE[1].T)
    imported = read_import(tmp_path, ImportOptions())
    assert said in imported.notes[-1]
    assert np.allclose(imported.arrays["honest"], MARGINS[1], atol=1e-4) == (scale == 1)


@pytest.mark.parametrize(
    "shape", [lambda labels: labels, lambda labels: labels[:, None], lambda labels: np.eye(2)[labels]]
)
def test_the_probability_of_class_1_is_warned_of_and_can_be_declared(tmp_path, shape):
    labels, margins = LABELS % 2, np.abs(MARGINS[1])
    np.savez(tmp_path / "a.npz", honest=expit(margins * (2 * labels - 1)), label=shape(labels))
    mistaken, declared = (
        read_import(tmp_path / "a.npz", ImportOptions(kind))
        for kind in ("probabilities", "class1-probabilities")
    )
    assert "--responses class1-probabilities" in mistaken.warnings[0]
    assert not declared.warnings
    np.testing.assert_allclose(declared.arrays["honest"], margins, atol=1e-4)
    assert declared.arrays["label"].tolist() == labels.tolist()
