"""What the app asks, in plain words, and which questions the answers so far make relevant."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from mesa_gabm.backends import DEFAULT_LLM
from mesa_gabm.backends.loading import can_score
from mesa_gabm.backends.servers.access import is_local
from mesa_gabm.core.language import is_null
from mesa_gabm.games import GAMES
from mesa_gabm.reddit.platform.feeds import FEEDS

REDDIT, GAMES_SHOWN = "Reddit", "Games"
Values = Mapping[str, Any]


@dataclass(frozen=True)
class Field:
    """A text box, a list where it has `choices`, or a tick box where its default is true or false."""

    name: str
    label: str
    default: str | bool = ""
    hint: str = ""
    choices: Sequence[str] = ()
    placeholder: str = ""

    def value(self, values: Values) -> Any:
        value = values.get(self.name, self.default)
        return self.default if self.choices and value not in self.choices else value


def answers(fields: Sequence[Field], values: Values) -> dict[str, Any]:
    """By name, the fields that are filled in or ticked. Hidden fields have no say."""
    given = {field.name: field.value(values) for field in fields}
    stripped = {name: value.strip() if isinstance(value, str) else value for name, value in given.items()}
    return {name: value for name, value in stripped.items() if value}


_SELECTORS = {
    "bayesian": "Agents act at real rates, and respond to what they see as far as the data supports it.",
    "puppeteered": "Agents act at real rates, whatever they see.",
    "autonomous": "The language model decides alone.",
    "informed": "The language model is told the real rates, and decides.",
}
_SELECTOR = Field("selector", "Selector", "bayesian", choices=list(_SELECTORS))
_PLAYERS = Field(
    "players",
    "Populations",
    "bayesian",
    "Who plays, with commas: bayesian, puppeteered, autonomous, informed, or the stylised human-like and llm-like.",
)
_BETA = Field(
    "beta",
    "Beta (fit, or an assumed weight)",
    "fit",
    "How much the language model's opinion counts. fit lets real decisions say.",
    ["fit", "0", "0.25", "0.5", "0.75", "1", "1.5", "2", "3", "4"],
)
_GAME = Field("game", "Game", "prisoners-dilemma", choices=list(GAMES))
_SEED = Field("seed", "Seed", "0", "It fixes every random choice.")
_FURTHER = Field("further", "Further settings", hint="Any other parameter, as in max_tokens=64 signals=features.")
SEEDS = Field("seeds", "Pairs of runs", "10", "Each pair has a seed of its own. More pairs narrow the interval.")

ENGINES = {
    "This computer": None,
    "Ollama, LM Studio or hosted": "openai",
    "A llama.cpp server": "llama.cpp",
    "A vLLM server": "vllm",
}
_ENGINE = Field("backend", "Where it runs", "This computer", choices=list(ENGINES))
_USUAL_PORTS = {"openai": 11434, "llama.cpp": 8080, "vllm": 8000}
_MODEL_HINTS = {
    None: "A name on Hugging Face, downloaded once, or a folder. On a laptop its set-up takes minutes. "
    "none is quick, and writes no text.",
    "openai": "The service's own name for it, such as llama3.1:8b. It writes texts, and gives no opinion.",
    "llama.cpp": "The name on Hugging Face of the model from which the server's file was made.",
    "vllm": "The name on Hugging Face of the model that the server runs.",
}

_RULES = {
    "reward": "Points for each if both cooperate",
    "sucker": "Points for cooperating alone",
    "temptation": "Points for defecting alone",
    "punishment": "Points for each if both defect",
    "continuation": "The chance of another round, in place of a fixed number",
    "error_rate": "The chance that a move comes out flipped",
    "matches": "How many partners a player has in turn",
    "session_size": "How many players are matched among each other",
    "endowment": "Points that a player gets each round",
    "marginal_return": "What each member gets for a point in the pot",
    "all_or_nothing": "true if players give everything or nothing",
    "chat": "true if players could talk",
    "punishment_cost": "The price of a unit of punishment. It needs an impact too",
    "punishment_impact": "Points that a unit of punishment takes away",
    "reward_cost": "The price of a unit of reward. It needs an impact too",
    "reward_impact": "Points that a unit of reward gives",
    "pie": "The amount to be divided",
    "strategy_method": "true if responders answer every possible offer",
    "p": "The winner is closest to p times the mean guess",
    "delta": "The share of its value that the pie keeps at each stage",
    "second_delta": "The same for the second player, if it differs",
    "stages": "The most offers that can be made",
    "disagreement": "Points for each if they never agree",
    "own": "The row player's payoffs, as [[3, 0], [5, 1]]",
    "other": "The column player's payoffs, as [[3, 5], [0, 1]]",
    "classic": "A well-known game by name, in place of payoffs",
}

# By label: an intervention's kind and fields.
INTERVENTIONS = {
    "Suspend the most active users": (
        "suspend-users",
        [
            Field("most_active", "How many users", "5", "The most active ones before the start."),
            Field("hours", "For how many hours", hint="Empty: to the end."),
        ],
    ),
    "Add a post": (
        "inject-post",
        [
            Field("title", "Its title", "What got you started?"),
            Field("text", "Its text"),
            Field("pinned", "Pin it to the top of every feed", True),
        ],
    ),
    "Add accounts": (
        "add-accounts",
        [
            Field("count", "How many accounts", "20"),
            Field("per_day", "Posts and comments a day, each", "4"),
            Field("texts", "What they write", "Has anybody else tried this?"),
        ],
    ),
    "Add a moderator": (
        "moderator",
        [
            Field("share", "Share removed", "0.2", "From 0 to 1, of new posts and comments."),
            Field("pattern", "Only those that contain", hint="A word, or a regular expression. It needs texts."),
            Field("delay_minutes", "Minutes until removal", "0"),
        ],
    ),
    "Change the feed": ("switch-feed", [Field("feed", "The new order of posts", "most-active", choices=list(FEEDS))]),
}
_INTERVENTION = Field("intervention", "Intervention", next(iter(INTERVENTIONS)), choices=list(INTERVENTIONS))
_AT = Field("at", "Hours after the start", "0")


def world_fields(mode: str, values: Values) -> list[Field]:
    """What is simulated, and who decides."""
    if mode == REDDIT:
        selector = _SELECTOR.value(values)
        return [
            Field("data", "Data (empty: a sample)", hint="A file or folder of Reddit data. The sample is synthetic."),
            Field(
                "cutoff",
                "Start of the simulation (cutoff)",
                hint="In UTC, as in 2024-06-01 16:00. Agents learn from all before it. Empty: near the data's end.",
            ),
            Field("hours", "Hours", "24"),
            replace(_SELECTOR, hint=_SELECTORS[selector]),
        ]
    return [
        _GAME,
        Field(
            "preset", "Design", "paper", "The games paper's rules, or those of real experiments.", ["paper", "humans"]
        ),
        _PLAYERS,
        Field("agents", "Players in each (optional)"),
    ]


def rule_fields(mode: str, values: Values) -> list[Field]:
    """The chosen game's parameters. Each game keeps its own."""
    if mode == REDDIT:
        return []
    game = _GAME.value(values)
    own_defaults = values.get("preset", "paper") == "paper"
    return [
        Field(
            f"{game}.{name}",
            name,
            hint=_RULES.get(name, ""),
            placeholder=("not set" if rule.default is None else str(rule.default).lower())
            if own_defaults
            else "as in the experiment",
        )
        for name, rule in GAMES[game].model_fields.items()
    ]


def language_fields(mode: str, values: Values) -> list[Field]:
    backend = ENGINES[_ENGINE.value(values)]
    default = "" if backend == "openai" else DEFAULT_LLM if mode == REDDIT else "none"
    llm = Field("llm", "Language model, or none", default, _MODEL_HINTS[backend])
    if is_null(llm.value(values).strip()):
        return [llm]
    cap = Field("token_cap", "Token cap (optional)", hint="The run stops before it reads and writes more than this.")
    deciders = (_SELECTOR if mode == REDDIT else _PLAYERS).value(values)
    beta = [_BETA] * ("bayesian" in deciders and can_score(backend))
    if backend is None:
        return [llm, _ENGINE, *beta, cap]
    server = Field("server", "The server's address", placeholder=f"http://localhost:{_USUAL_PORTS[backend]}")
    key = Field("key_variable", "Variable with its key (optional)", hint="An environment variable's name, not the key.")
    consent = Field("allow_remote", "Prompts hold real people's texts. I may send them to this server.", False)
    return [llm, _ENGINE, server, *[consent] * is_remote(server.value(values).strip()), key, *beta, cap]


def is_remote(server: str) -> bool:
    try:
        return "://" in server and not is_local(server)
    except ValueError:
        return False


def other_fields(comparing: bool) -> list[Field]:
    return [_FURTHER] if comparing else [_SEED, _FURTHER]


def change_fields(mode: str, values: Values) -> list[Field]:
    """What sets the treated runs apart from the control. The first field says which change it is."""
    if mode == REDDIT:
        kind, fields = INTERVENTIONS[_INTERVENTION.value(values)]
        return [_INTERVENTION, *(replace(field, name=f"{kind}.{field.name}") for field in fields), _AT]
    rules = {field.label: field for field in rule_fields(mode, values)}
    which = Field("rule", "Rule to change", next(iter(rules)), choices=list(rules))
    rule = rules[which.value(values)]
    fields = [
        replace(which, hint=rule.hint),
        Field(f"new.{rule.name}", "Its new value", hint=f"In the control: {rule.value(values) or rule.placeholder}."),
    ]
    # A sanction has a price and an effect, and neither can be given alone.
    sanction, _, part = rule.label.rpartition("_")
    if other := rules.get(f"{sanction}_{ {'cost': 'impact', 'impact': 'cost'}.get(part) }"):
        fields.append(Field(f"new.{other.name}", f"And {other.label}", hint=other.hint))
    return fields
