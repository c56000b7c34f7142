"""A Reddit run beside the real hours."""

from collections.abc import Iterator

from mesa_gabm.reporting.blocks import Json, Words, figure, new_table

_LEADING = ("actions", "post_share", "mean_depth")
# The correction for missing comments is tested up to about a third.
_MOST_MISSING = 0.36


def subreddit_of(info: Json) -> str:
    name = info["parameters"].get("subreddit")
    return f"r/{name}" if name else "A subreddit"


def summarise_reddit(metrics: Json) -> Iterator[Words]:
    window, measures = metrics["window"], metrics["measures"]
    missing = metrics.get("missing_comments", {})
    if missing:
        yield _missing_comments(missing)
    if window["real"]:
        known = {name: own for name in _LEADING if None not in ((own := measures[name])["simulated"], own["real"])}
        pairs = (
            f"{name.replace('_', ' ')} {figure(own['simulated'])} against {figure(own['real'])}"
            for name, own in known.items()
        )
        yield f"Simulated against real, in {figure(window['hours'])} held-out hours: {'; '.join(pairs)}."
    title = f"{window['hours']:.3g} hours beside the real ones" if window["real"] else "A forecast: no real window"
    table = new_table("Measure", "Simulated", "Real", f"{window['training_windows']} training windows", title=title)
    for_real = {name: measures[name] | {"simulated": own} for name, own in missing.get("thinned", {}).items()}
    rows = {name + " *" * (name in for_real): for_real.get(name, own) for name, own in measures.items()}
    rows |= {f"{name}, distance": gap for name, gap in (metrics["distances"] or {}).items()}
    for name, values in rows.items():
        if values["simulated"] is not None:
            span = values["training"] and f"{figure(values['training']['low'])} to {figure(values['training']['high'])}"
            table.add_row(name.replace("_", " "), figure(values["simulated"]), figure(values.get("real")), span or "-")
    yield table
    if for_real:
        yield "* Weights cannot correct these, so here the simulation has lost as many comments as the data."
    if window["training_windows"]:
        yield "The last column is the range over the same hours on earlier days: how much real days differ."
    if auc := metrics.get("text_auc"):
        yield (
            f"A classifier tells simulated from real comments with an AUC of {auc['simulated']:.2f} (0.5 is chance)."
        ) + (f" For earlier real comments it gets {auc['training']['median']:.2f}." if auc["training"] else "")
    if votes := metrics.get("votes"):
        yield _votes(votes)
    if (errors := metrics["per_user"]) and errors["users"]:
        yield (
            f"Post rates of the {errors['users']} users active on both sides: mean absolute error "
            f"{figure(errors['post_rate_mae'])}, Jensen-Shannon divergence {figure(errors['js_divergence'])}."
        )


def _votes(votes: Json) -> str:
    assumed = ", ".join(f"{name} {value:g}" for name, value in votes["assumed"].items())
    reach = "Scores were used during the run, so all its results rest" if votes["seen"] else "The scores alone rest"
    return (
        f"Scores are compared as final ones, and were fitted on {votes['fitted_on']:,} items whose voting was over "
        f"before the cutoff. {reach} on assumed settings: {assumed}."
    )


def _missing_comments(missing: Json) -> str:
    found = (
        f"About {missing['share']:.1%} of the comments are missing ({missing['with_accounts']:.1%} with whole "
        f"accounts, the rest singly), since {missing['orphans']:,} before the cutoff reply to one that the data lacks."
    )
    if not missing["corrected"]:
        return f"{found} The paper's set-up does not correct for that, so the real volume and depth are too low."
    return (
        f"{found} The rates of visiting, answering and replying at depth are corrected for that. So are the real "
        "actions, shares and depths, which are therefore estimates."
    ) + " With over a third missing, the correction is untested." * (missing["share"] > _MOST_MISSING)
