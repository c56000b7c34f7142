"""Long lists, a page at a time."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import solara


@solara.component_vue("scroll_here.vue")
def ScrollHere() -> None:
    """Brings its place into view when it first appears."""


@contextmanager
def page_of(total: int, start: int, size: int, on_start: Callable[[int], None], things: str) -> Iterator[slice]:
    """Gives the rows to show from `start`, with buttons under them. It uses hooks, so call it at each render."""
    turns, set_turns = solara.use_state(0)
    last = max(0, total - 1) // size * size
    start = start if start < total else last
    end, page = min(start + size, total), math.ceil(start / size) + 1

    def turn_to(new: int) -> None:
        on_start(max(0, min(new, total - 1)))
        set_turns(turns + 1)

    def typed(text: str) -> None:
        if text.strip().isdecimal():
            turn_to(min(last, (int(text) - 1) * size))

    solara.Div(children=[ScrollHere().key(f"turn {turns}")] if turns else [])
    if total:
        solara.Text(f"{things} {start + 1:,} to {end:,} of {total:,}", classes=["byline", "count"])
    with solara.Div(classes=["rows"]):
        yield slice(start, end)
    if total > size:
        with solara.Div(classes=["pager"]):
            solara.Button("First", lambda: turn_to(0), text=True, small=True, disabled=start == 0)
            solara.Button("Back", lambda: turn_to(start - size), text=True, small=True, disabled=start == 0)
            solara.InputText("Page", str(page), typed, dense=True, hide_details=True)
            solara.Text(f"of {page + math.ceil((total - end) / size):,}", classes=["byline"])
            solara.Button("Next", lambda: turn_to(end), text=True, small=True, disabled=end == total)
            solara.Button("Last", lambda: turn_to(last), text=True, small=True, disabled=end == total)


@solara.component
def Choice(label: str, names: dict[str, str], value: str, on_value: Callable[[str], None]) -> None:
    """A list to choose from, with a name for each value. Names may repeat."""
    items = [{"value": one, "text": name} for one, name in names.items()]
    solara.v.Select(label=label, items=items, v_model=value, on_v_model=on_value, hide_details=True)
