"""The options of a run, declared once. The command line's flags and `Workspace`'s keywords are both made from these.

`--help` reads this module, so it imports nothing else of digline's.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Literal, NamedTuple

Texts = str | Sequence[str] | None
"""An option that may be repeated on the command line is one text, or several, in Python."""


def as_list(value: Texts) -> list[str]:
    """The values of an option that may be repeated."""
    if value is None:
        return []
    return [value] if isinstance(value, str) else list(value)


class Flag(NamedTuple):
    """How the command line takes an option.

    Attributes:
        kind: `bool`, `int`, `float`, `str`, or `list[str]` for a flag that may be repeated.
        metavar: What `--help` calls its value.
        help: What it does.
        asks: Whether it is about asking the target, which a rejudging does not do.
    """

    kind: Any
    metavar: str | None
    help: str
    asks: bool = False


def _option(default: Any, kind: Any, metavar: str | None, help: str, *, asks: bool = False) -> Any:
    return field(default=default, metadata={"flag": Flag(kind, metavar, help, asks)})


def _switch(help: str, *, asks: bool = False) -> Any:
    return _option(False, bool, None, help, asks=asks)


def _repeatable(metavar: str, help: str) -> Any:
    return _option(None, list[str], metavar, f"{help} Repeatable.")


@dataclass(frozen=True, kw_only=True)
class RunOptions:
    """What `run`, `audit` and `rejudge` all take."""

    case: Texts = _repeatable("ID", "Run only this case. `promote --case` can then accept it.")
    failed: bool = _switch("Run only the cases that failed or errored in the latest run.")
    limit: int | None = _option(None, int, "N", "Run only the first N cases.")
    samples: int | None = _option(None, int, "N", "Ask each case this many times.", asks=True)
    shuffle_options: bool = _switch("Ask each closed question again with its options in another order.", asks=True)
    batch: bool = _switch("Put the closed questions that share a state in one request.", asks=True)

    concurrency: int = _option(16, int, "N", "Most calls in flight at each endpoint.")
    timeout: float | None = _option(
        None, float, "SECONDS", "How long a call of your own function, or of a model named by a SPEC, may take."
    )
    scheduler: str | None = _option(None, str, "ADDRESS", "Spread the cases over this Dask cluster.")
    resume: bool = _switch("Finish the latest run, paying only for what is missing or errored.")
    cache: bool = _switch("Reuse, and keep, the replies to identical requests.")
    max_cost: float | None = _option(
        None, float, "USD", "Stop starting calls once they have cost this much. Targets share it."
    )

    perimeter: Texts = _repeatable("HOST", "Narrow the hosts that may see the data.")
    enforce: bool = _switch("Enforce the perimeter, though the suite says enforce = false.")
    allow_program: Texts = _repeatable("NAME", "A program that may be started where the run cannot be sealed.")

    compare: bool = _switch("Compare with the baseline.")
    false_alarm_rate: float = _option(0.05, float, "SHARE", "How often an unchanged suite may be called worse.")
    confirm: int | None = _option(
        None, int, "N", "Ask a case at most this many more times, to tell a fall from noise. 0 never asks.", asks=True
    )
    margin: float | None = _option(
        None, float, "SHARE", "Stop once sure that it is worse, or that nothing fell by this much. Implies --compare."
    )
    unpaired: bool = _switch("Compare with the baseline by rates and not case with case, for runs whose cases differ.")
    by: Texts = _repeatable("FIELD", "Break the figures down by this field of the cases or metadata key.")
    errors: Literal["exclude", "wrong"] = _option(
        "exclude", str, "exclude|wrong", "Leave errors out of the figures, or count them as wrong answers."
    )

    store: bool = True
    """In Python alone. With `False`, nothing is written, and the runs are only given back."""


@dataclass(frozen=True, kw_only=True)
class PackOptions:
    """What a suite's file would say, for a pack, which holds only questions."""

    judge: Any = _option(None, str, "SPEC", "The judge of a pack's open scenarios.")
    user: Any = _option(None, str, "SPEC", "A model that plays the user of open scenarios.", asks=True)
    min_accuracy: float | str | None = _option(None, str, "SHARE", "Fail a target under this, such as 0.8.", asks=True)
    system: str | None = _option(None, str, "TEXT", "The models' system prompt.", asks=True)
    template: str | None = _option(
        None, str, "TEXT", "A question's frame, with {state}, {question} and {options}.", asks=True
    )
    cluster_by: str | None = _option(
        None, str, "FIELD", "Questions with the same value of this are not independent.", asks=True
    )
    price: Texts = _repeatable("MODEL=IN,OUT", "A model's dollars per million tokens.")
    max_tokens: int | None = _option(None, int, "N", "Most tokens in a model's reply.")
    key_variable: Texts | Mapping[str, str] = _repeatable("SPEC=NAME", "The environment variable with a model's key.")


@dataclass(frozen=True, kw_only=True)
class Options(RunOptions, PackOptions):
    """All the options of one command. Those that it does not take have their defaults."""

    def given(self, names: Iterable[str]) -> list[str]:
        """Those of these options that do not have their default."""
        return [name for name in names if getattr(self, name) != getattr(Options, name)]


FLAGS: dict[str, Flag] = {option.name: option.metadata["flag"] for option in fields(Options) if option.metadata}

RUN_OPTIONS = tuple(option.name for option in fields(RunOptions))
PACK_OPTIONS = tuple(option.name for option in fields(PackOptions))
AUDIT_OPTIONS = (*PACK_OPTIONS, *RUN_OPTIONS)

_OF_ANY_CALLS = (
    *("concurrency", "timeout", "resume", "cache", "max_cost"),
    *("perimeter", "enforce", "allow_program", "store"),
)
ATTACK_OPTIONS = ("case", "failed", "limit", "samples", *_OF_ANY_CALLS, "compare", "false_alarm_rate", "confirm")
SIDE_OPTIONS = ("price", "max_tokens", "key_variable", *_OF_ANY_CALLS)
"""What a side run takes, as in `diff --judge`, `causes --judge` and `align`."""
