"""`export`."""

from pathlib import Path

import click

from engine.errors import UserError, abridge
from engine.exchange.exports import export_arrays, export_table

from .opening import open_study
from .options import name_argument, results_option
from .printing import note


@click.command()
@name_argument
@click.option(
    "--out",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="FILE.npz for an import file; FILE.csv or FILE.parquet for a table.",
)
@click.option("--table", help="The table of the results file to write.")
@click.option("--method", help="The method whose responses the import file holds.  [default: the first]")
@results_option
def export(name: str, out: Path, table: str | None, method: str | None, results: Path) -> None:
    """Write a study as an import file, or one of its tables."""

    suffix = out.suffix.lower()
    with open_study(results, name) as study:
        if suffix == ".npz" and table is None:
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
