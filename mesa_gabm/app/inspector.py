"""The decision inspector: what an agent saw, and how its probabilities came about."""

from functools import partial

import solara

from mesa_gabm.app.pieces import Plots, show_blocks
from mesa_gabm.reporting.decisions import decision_table
from mesa_gabm.runs import Run
from mesa_gabm.views import plot_decision

_NEARBY = 100
_HOW = (
    "Raw is the language model's answer to that prompt, and the choice is drawn from the final probabilities. The "
    "target is the agent's rate: that of real people, or for a stylised player what their formula gives. Puppeteered "
    "agents go by the target, and autonomous and informed ones by raw. Bayesian ones start from the target and add "
    "their weighted signals, which the Evidence tab lists. Fixed offsets make their mean over typical contexts meet it."
)


@solara.component
def Inspector(run: Run, chosen: solara.Reactive[int | None]) -> None:
    """`chosen` is a row of the decisions, and None follows the latest."""
    decisions = run.decisions
    if decisions.empty:
        solara.Text("Nobody has decided anything yet.")
        return
    index = len(decisions) - 1 if chosen.value is None else min(max(chosen.value, 0), len(decisions) - 1)
    decision = decisions.iloc[index].to_dict()
    nearby = decisions.iloc[max(0, index - _NEARBY) : index + _NEARBY]
    labels = {
        f"{row.Index + 1}. Step {row.step}, {row.agent}: {row.decision}, {row.choice}": row.Index
        for row in nearby.itertuples()
    }
    with solara.Row(style={"align-items": "center"}):
        solara.Button("Earlier", lambda: chosen.set(index - 1), disabled=index == 0)
        solara.Button("Later", lambda: chosen.set(index + 1), disabled=index == len(decisions) - 1)
        current = next(label for label, row in labels.items() if row == index)
        solara.Select("Decision", values=list(labels), value=current, on_value=lambda label: chosen.set(labels[label]))
    with solara.Columns([1, 1]):
        with solara.Column():
            solara.HTML("h3", "What the agent saw")
            prompt = decision.get("prompt")
            if isinstance(prompt, str):
                solara.Text(prompt, classes=["prompt"])
            else:
                solara.Text("No prompt was kept: this agent asked no language model, or the run does not keep prompts.")
        with solara.Column():
            solara.HTML("h3", "How it chose")
            Plots([partial(plot_decision, decision)], [run, index])
            show_blocks([_HOW, decision_table(decision)])
