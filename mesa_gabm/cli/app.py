"""`mesa-gabm app` and `mesa-gabm report`."""

import os
from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def serve_app(
    folder: Annotated[Path | None, Argument(metavar="[DIR]", help="A finished run or study to open.")] = None,
    out: Annotated[Path, Option(help="Where the app's runs and studies are saved, each in a folder.")] = Path("runs"),
    port: Annotated[int, Option(min=1, max=65535, help="The port, on this machine alone.")] = 8765,
    browser: Annotated[bool, Option(help="Open the page in a browser.")] = True,
) -> None:
    """Watch a simulation, try a change beside its control, or read a saved run or study."""
    from mesa_gabm.runs.folders import expanded
    from mesa_gabm.studies.stored import load_folder

    if folder:
        load_folder(expanded(folder))
    os.environ.update(MESA_GABM_APP_FOLDER=str(folder or ""), MESA_GABM_APP_OUT=str(expanded(out)))
    os.environ.update(SOLARA_TELEMETRY_MIXPANEL_ENABLE="false")
    from solara.__main__ import cli

    options = ["--host", "127.0.0.1", "--port", str(port), "--production", "--open" if browser else "--no-open"]
    cli(["run", "mesa_gabm.app.page", *options])


def report(folder: Annotated[Path, Argument(metavar="DIR", help="A finished run, calibration or study.")]) -> None:
    """Write a folder's report.html from its tables: that of one run in a study, or any other anew."""
    from mesa_gabm.cli.display import console
    from mesa_gabm.runs.folders import expanded
    from mesa_gabm.studies.stored import write_report

    console.print(f"Saved in {write_report(expanded(folder))}")
