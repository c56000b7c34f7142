"""`mesa-gabm import`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from mesa_gabm.cli import options
from mesa_gabm.errors import InputError


def import_data(
    data: Annotated[list[Path], Argument(help="Files and folders of Reddit data.")],
    out: Annotated[
        Path | None, Option(metavar="FILE.parquet", help="Where to write. Default: only say what is there.")
    ] = None,
    subreddit: options.Subreddit = None,
    since: Annotated[str | None, Option(help="Leave out what came before this date, in UTC.")] = None,
    until: Annotated[str | None, Option(help="Leave out what came from this date on.")] = None,
    keep: Annotated[list[str] | None, Option(metavar="COLUMN", help="Another column to keep.")] = None,
    columns: Annotated[
        list[str] | None, Option("--column", metavar="NAME=THEIRS", help="The data's name for a field.")
    ] = None,
    keep_usernames: Annotated[bool, Option("--keep-usernames", help="Keep real names instead of pseudonyms.")] = False,
) -> None:
    """Read Reddit files once, and say what is in them."""
    from mesa_gabm.cli.display import console, show
    from mesa_gabm.reddit import read_trace
    from mesa_gabm.reddit.report.importing import cautions, describe_trace, imported_table, readiness
    from mesa_gabm.reporting.blocks import excerpt, figure, new_table
    from mesa_gabm.runs.folders import replacing

    if out and out.suffix.lower() != ".parquet":
        raise InputError(f"--out names a .parquet file, not {out}.")
    with console.status("Reading the data"):
        trace = read_trace(
            data, subreddit, keep_usernames, since, until, options.pairs(columns, "--column"), keep or ()
        )
    summary = new_table("", "", title=excerpt(f"r/{trace.subreddit}", 40) if trace.subreddit else None)
    for name, value in describe_trace(trace).items():
        summary.add_row(name, value if isinstance(value, str) else figure(value))
    show([summary, *cautions(trace), readiness(trace)])
    if out:
        with replacing(out) as file:
            imported_table(trace).to_parquet(file, index=False)
            if out.exists() and not _same(out, file):
                raise InputError(f"{out} exists and holds other data. Choose another name, or remove it first.")
        console.print(f"Saved in {out}")


def _same(old: Path, new: Path) -> bool:
    import pandas as pd

    try:
        return pd.read_parquet(old).equals(pd.read_parquet(new))
    except (OSError, ValueError):
        return False
