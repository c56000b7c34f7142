"""What a methods section needs: parameters, versions and sources."""

from collections.abc import Iterable, Iterator

from mesa_gabm.reporting.blocks import Block, Json, Table, table_of_values

_METHOD = (
    "Lazzaroni, R. M., Prattes, L. and Lasser, J. Calibrated but Autonomous: Inference-Time Bayesian Logit "
    "Correction for LLM Social Simulations. (The selectors, and the Reddit set-up.)"
)
_MESA = (
    "ter Hoeven, E. et al. (2025). Mesa 3: Agent-based modeling with Python in 2025. Journal of Open Source "
    "Software 10(107), 7668."
)


def spending_in_words(spent: Json) -> str:
    """The entry `spent` of a run's or a study's record."""
    tokens = f"{spent['prompt_tokens']:,} tokens in prompts and {spent['generated_tokens']:,} written"
    cost = f" At the prices given, they cost {spent['cost']:,.4f}." if "cost" in spent else ""
    missing = "" if spent["complete"] else " This leaves out what an earlier release spent, which kept no count."
    return f"Spent in all, earlier commands included: {tokens}.{cost}{missing}"


def describe_methods(info: Json, parameters: Json, sources: Iterable[str]) -> Iterator[Block]:
    """From a run's record, its parameters as its domain words them, and what the domain wants cited."""
    purpose = info.get("purpose", {})
    arguments = info.get("arguments", {}) | purpose.get("arguments", {})
    yield "These tables hold what it takes to describe and repeat the run, and what to cite."
    yield table_of_values("Parameters", {"model": info["model"], **parameters, **purpose, "arguments": arguments})
    engine = {"engine": info["engine"] or "none"}
    yield table_of_values(
        "Versions", {"mesa-gabm": info["package"], **info["versions"], **engine, "data hash": info.get("data_hash")}
    )
    yield table_of_values("Work done, and retries and truncations", info["usage"] | info["counts"])
    if info["engine"] and info.get("spent"):
        yield spending_in_words(info["spent"])
    cited = (f"mesa-gabm {info['package']}.", _METHOD, *sources, _MESA)
    yield Table(("Cite",), "Sources", [(source,) for source in cited])
