"""Every measure of speed, each side by side with what it is set against. docs/speed.md has the results.

python benchmarks/speed.py gradschool/ [--part presets --part ...]
"""

import platform
from pathlib import Path
from typing import Annotated

import against_peers
import merging
import null_model
import presets
import torch
import typer


def main(
    data: Path,
    part: Annotated[list[str] | None, typer.Option(help="presets, merging, vllm, mock or null. Default: all.")] = None,
    cutoff: str = "2021-12-06T15:00",
    hours: Annotated[float, typer.Option(help="Of each preset's run. The study's runs take a quarter of it.")] = 2,
) -> None:
    parts = {
        "presets": lambda: presets.measure(data, cutoff, hours),
        "merging": lambda: merging.measure(data, cutoff, hours / 4),
        "vllm": lambda: against_peers.on_vllm(data, cutoff),
        "mock": lambda: against_peers.on_mock(data, cutoff),
        "null": null_model.measure,
    }
    if unknown := set(part or ()) - parts.keys():
        raise typer.BadParameter(f"There is no part {unknown.pop()!r}.")
    print(f"{platform.machine()}, Python {platform.python_version()}, {torch.get_num_threads()} threads")
    for name in part or parts:
        print(f"\n{name}", parts[name]().round(2).to_string(), sep="\n", flush=True)


if __name__ == "__main__":
    typer.run(main)
