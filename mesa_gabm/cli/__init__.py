"""The `mesa-gabm` command. Each of its commands imports what it needs when it runs, so that `--help` is quick."""

import atexit
import gc
import os
import sys
import warnings

import typer

from mesa_gabm.cli.app import report, serve_app
from mesa_gabm.cli.calibration import calibration
from mesa_gabm.cli.check_engine import check_engine
from mesa_gabm.cli.games import compare, games
from mesa_gabm.cli.importing import import_data
from mesa_gabm.cli.reddit import reddit
from mesa_gabm.cli.study import study
from mesa_gabm.errors import InputError, UnusedSetting

app = typer.Typer(
    help="Agent-based models whose language-model agents act at human rates.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command()(reddit)
app.command()(games)
app.command()(compare)
app.command()(calibration)
app.command()(study)
app.command("import")(import_data)
app.command("app")(serve_app)
app.command()(report)
app.command()(check_engine)


def main() -> None:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    # Most objects here live to the end, and Python's default spends a tenth of a run on looking through them.
    gc.set_threshold(20_000, 100)
    atexit.register(gc.freeze)
    try:
        with warnings.catch_warnings(action="error", category=UnusedSetting):
            app(prog_name="mesa-gabm")
    except (InputError, OSError, FloatingPointError) as error:
        sys.exit(f"Error: {error}")
