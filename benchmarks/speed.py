"""Every measure of speed, each side by side with what it is set against. docs/speed.md has the results.

python benchmarks/speed.py gradschool/ [--part vllm --part ...] [--earlier CHECKOUT] [--other busy/]
"""

import platform
from pathlib import Path
from typing import Annotated

import torch
import typer
from parts import against_peers, copies, day, gpu, interfaces, merging, null_model, presets


def main(
    data: Path,
    part: Annotated[list[str] | None, typer.Option(help="Default: all. docs/speed.md names them.")] = None,
    earlier: Annotated[Path | None, typer.Option(help="A checkout of an earlier release, to be timed too.")] = None,
    other: Annotated[Path | None, typer.Option(help="Another subreddit, for the part interfaces.")] = None,
    cutoff: str = "2021-12-06T15:00",
    hours: Annotated[float, typer.Option(help="Of each preset's run.")] = 6,
) -> None:
    parts = {
        "presets": lambda: presets.measure(data, cutoff, hours),
        "merging": lambda: merging.measure(data, cutoff, hours=0.5),
        "vllm": lambda: against_peers.on_vllm(data, cutoff),
        "completed": lambda: against_peers.where_peers_complete(data, cutoff),
        "mock": lambda: against_peers.on_mock(data, cutoff),
        "day": lambda: day.measure(data, cutoff.partition("T")[0], earlier),
        "overheads": lambda: interfaces.overheads(earlier),
        "interfaces": lambda: interfaces.growth(other or data),
        "copies": lambda: copies.measure(data, earlier),
        "null": null_model.measure,
        "gpu": lambda: gpu.measure(data, cutoff, hours=2),
    }
    if unknown := set(part or ()) - parts.keys():
        raise typer.BadParameter(f"There is no part {unknown.pop()!r}.")
    print(f"{platform.machine()}, Python {platform.python_version()}, {torch.get_num_threads()} threads")
    for name in part or [name for name in parts if name != "gpu" or torch.cuda.is_available()]:
        print(f"\n{name}", parts[name]().round(2).to_string(), sep="\n", flush=True)


if __name__ == "__main__":
    typer.run(main)
