"""A crowded forum, and for `solara run` a page that shows its tabs as the run goes on."""

from types import SimpleNamespace

import pandas as pd
import solara
from helpers import HOSTILE, sample_records

from mesa_gabm import RedditModel
from mesa_gabm.app import reddit
from mesa_gabm.app.results import Results
from mesa_gabm.reporting.html import render


def crowded(**arguments):
    """The sample at 14 times its pace, with titles that would do something if they were not taken as text."""
    records = pd.DataFrame(sample_records())
    times = records["created_utc"].astype(float)
    records["created_utc"] = (times.min() + (times - times.min()) / 14).round()
    records["title"] = records["title"].mask(records["title"].notna(), f"{HOSTILE} " + records["id"])
    return RedditModel(records, **{"llm": "none", "rng": 1} | arguments)


def so_far(model):
    return model.domain.run_of(model, model.description() | {"engine": model.language.identity, "evidence": {}})


@solara.component
def Page():
    # So that even the sample's threads have several pages.
    reddit._THREAD_ITEMS = 4
    model = solara.use_memo(lambda: crowded(selector="puppeteered", hours=6), [])

    def after(steps):
        for _ in range(steps):
            model.step()
        return so_far(model)

    run, set_run = solara.use_state(solara.use_memo(lambda: after(3), []))
    solara.Style(render("style.css"))
    with solara.Column(classes=["gabm"]):
        solara.Button("Go on", lambda: set_run(after(30)))
        solara.Text(f"Step {model.step_number}", classes=["status"])
        Results(run, SimpleNamespace(domain=model.domain, report=None, reporters=None))
