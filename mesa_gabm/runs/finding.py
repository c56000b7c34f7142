"""The sentences of a finding that hold for any model's run."""

from mesa_gabm.reporting.finding import counted
from mesa_gabm.runs.run import Run

NO_REAL_DATA = "This report sets it beside no real data, so it cannot say how close the model comes to real behaviour."


def what_ran(run: Run) -> str:
    made = f", whose agents made {counted(len(run.decisions), 'decision')}" if "decisions" in run.tables else ""
    return f"This is a simulation with the model {run.info['model']}{made}."


def what_changed(run: Run) -> str:
    if run.info["parameters"].get("interventions"):
        return "The run has interventions but no control, so it cannot show their effect."
    return "The run has no intervention and no control, so it shows no effect."
