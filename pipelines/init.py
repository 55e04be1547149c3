"""`init`."""

import shlex
from pathlib import Path

import click

from engine.data.starter import BASE, starter_study
from engine.errors import UserError
from engine.files import atomic
from engine.models.learners import registration
from engine.study.loading import build_study
from engine.study.paths import anchored
from engine.study.surrogates import SurrogateStudy

from .options import drop_option
from .printing import say


@click.command()
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@click.option("--label", metavar="COLUMN", help="The column to predict.")
@click.option("--task", metavar="NAME", help="regression, if that is a quantity.  [default: classification]")
@click.option("--label-above", type=float, help="Predict whether that column is above this number.")
@click.option("--text", metavar="COLUMN", help="Instead, the column that a language model learns.")
@click.option("--prompt", metavar="COLUMN", help="Or the column that it reads before --answer.")
@click.option("--answer", metavar="COLUMN", help="The column that it learns to write after --prompt.")
@click.option(
    "--base", metavar="NAME", help="The language model to fine-tune: a Hugging Face name, or a folder."
)
@click.option("--author-rows", type=int, metavar="N", help="Each run of N texts is one person's, as in TOFU.")
@click.option(
    "--id", "identifier", metavar="COLUMN", help="The column that names each row's person. It may repeat."
)
@click.option("--group", metavar="COLUMN", help="A column, such as a household, whose rows are one secret.")
@click.option("--sheet", metavar="NAME", help="The sheet of a workbook.  [default: the one with the label]")
@drop_option
@click.option("--missing", multiple=True, metavar="TEXT", help="A cell that means no value; repeatable.")
@click.option("--validation", metavar="FILE", help="Your test table: rows that were never trained on.")
@click.option("--forget", metavar="FILE", help="A deletion request's ids or texts. Writes a study of it.")
@click.option("--model", metavar="KIND", help="With --forget: forest, say, or your own model.py:function.")
@click.option("--set", "overrides", multiple=True, metavar="data.KEY=VALUE", help="Another key of [data].")
@click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    default="study.toml",
    show_default=True,
    help="The file to write. It gives the study its name.",
)
@click.option("--replace", is_flag=True, help="Overwrite that file.")
def init(
    files: tuple[str, ...],
    label: str | None,
    task: str | None,
    label_above: float | None,
    identifier: str | None,
    group: str | None,
    sheet: str | None,
    drop: list[str],
    missing: tuple[str, ...],
    validation: str | None,
    forget: str | None,
    model: str | None,
    overrides: tuple[str, ...],
    out: Path,
    replace: bool,
    base: str | None,
    **texts: str | int | None,
) -> None:
    """Write a commented study file for your own data.

    FILE is a table (CSV or the like, Excel, JSON or Parquet; several with the same columns are joined), a
    file.py:function that returns a DataFrame, an .npz file, or a folder of pictures.
    """

    if out.suffix.lower() != ".toml":
        raise UserError(f"A study file is TOML. Give --out a name like {out.stem}.toml.")
    if out.exists() and not replace:
        raise UserError(f"{out} exists already. Choose another name with --out, or give --replace.")
    if others := [item for item in overrides if not item.strip().startswith("data.")]:
        raise UserError(
            f"init takes only keys of [data], not {others[0]!r}. Set that in the file that it writes."
        )
    language = any(texts.values())
    if (base and not language) or (language and model):
        raise UserError("--base goes with --text, or with --prompt and --answer; --model goes with --label.")
    if model and not forget:
        raise UserError("--model goes with --forget. For another study, set model.kind in the file.")
    if model:
        registration(model)
    given: dict[str, object] = {
        "source": list(files),
        "label": label,
        "task": task,
        "label_above": label_above,
        "id": identifier,
        "sheet": sheet,
    }
    given |= {"validation": validation} if validation else {}
    settings = {"data": given | texts | {"drop": drop, "missing": missing}}
    settings |= {"model": {"kind": "language", "base": base or BASE}} if language else {}
    study = build_study(anchored(settings, Path.cwd()), overrides)
    assert isinstance(study, SurrogateStudy)
    starter = starter_study(
        study.data, out.parent, Path(forget).expanduser() if forget else None, model or base, group
    )
    with atomic(out) as partial:
        partial.write_text(starter.text, encoding="utf-8")
    say(starter.notes, "How the data was read")
    say(starter.warnings, "Warnings")
    click.echo(f"\nWrote {out}. Look it over, then: unlearn-audit run {shlex.quote(str(out))}")
