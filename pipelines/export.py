"""`export`."""

from pathlib import Path

import click

from engine.errors import UserError, abridge
from engine.exchange.exports import export_arrays, export_table
from engine.locations import work_folder

from .opening import open_study
from .options import name_argument, results_option
from .printing import note


@click.command()
@name_argument
@click.option(
    "--out",
    required=True,
    type=click.Path(path_type=Path),
    help="FILE.npz for an import file; FILE.csv or FILE.parquet for a table; a folder for --surrogate.",
)
@click.option("--table", help="The table of the results file to write.")
@click.option("--method", help="The method of the import file, or of the surrogate.  [default: the first]")
@click.option(
    "--surrogate", type=int, metavar="N", help="Write this language model, from 0, as a PEFT adapter."
)
@click.option("--eta", type=float, help="Its endpoint: 0 is before unlearning.  [default: 1]")
@click.option(
    "--study", "study_file", metavar="FILE", help="The study's file, if its data is not in this folder."
)
@results_option
def export(
    name: str,
    out: Path,
    table: str | None,
    method: str | None,
    surrogate: int | None,
    eta: float | None,
    study_file: str | None,
    results: Path,
) -> None:
    """Write a study as an import file, a table or an adapter."""

    suffix = out.suffix.lower()
    with open_study(results, name) as study:
        if surrogate is not None and table is None:
            from engine.kinds.surrogates.saving import Wanted, save_surrogate
            from engine.verdict.surrogates.study_data import read_study_data

            found, work = read_study_data(study, study_file), work_folder(study.path.parent, study.name)
            wanted = Wanted(surrogate, method, 1.0 if eta is None else eta, study_file is not None)
            note(save_surrogate(found.study, found.data, work, wanted, out))
        elif eta is not None or out.is_dir():
            raise UserError("--eta, and a folder as --out, are for an adapter. Say which with --surrogate.")
        elif suffix == ".npz" and table is None:
            for remark in export_arrays(study, method, out):
                note(remark)
            note(f"Wrote {out}.")
        elif suffix in (".csv", ".parquet") and table is not None and method is None:
            note(f"Wrote {export_table(study, table, out):,} rows to {out}.")
        else:
            raise UserError(
                "Give --out FILE.npz, with --method if you like, for an import file; or --table with --out "
                f"FILE.csv or FILE.parquet. The tables are: {abridge(study.columns, 40)}."
            )
