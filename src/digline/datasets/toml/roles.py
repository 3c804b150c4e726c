"""Targets, judges and a simulated user, from their tables. One that has a problem is reported, and is `None`."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from digline.core.values import did_you_mean
from digline.datasets.formats.names import column_name
from digline.datasets.formats.values import Location
from digline.datasets.toml.credentials import refuse_keys, with_variables
from digline.datasets.toml.document import Document
from digline.datasets.toml.keys import (
    HTTP_KEYS,
    JUDGE_KEYS,
    LOGIN_KEYS,
    MODEL_TARGET_KEYS,
    PRICE_KEYS,
    RECORDED_KEYS,
    USER_KEYS,
    Kind,
)
from digline.run import recorded
from digline.targets import HttpTarget, ModelPrice, Pricing, SimulatedUser, judge_from_spec, target_from_spec
from digline.targets.roles import Spec

_FILES = ("prompt_file", "system_file", "template_file", "instructions_file", "verify")
_KINDS_OF_TARGET = {"url": "url", "url_variable": "url", "model": "model", "recorded": "recorded"}


def read_target(document: Document, given: Any, location: Location) -> Any:
    """A service, a model, or `recorded`."""
    if given == "recorded":
        return recorded
    kinds = {kind for key, kind in _KINDS_OF_TARGET.items() if key in given} if isinstance(given, dict) else {"model"}
    if kinds == {"url"}:
        return _service(document, given, location)
    if kinds == {"model"}:
        return _model(document, given, location, MODEL_TARGET_KEYS, target_from_spec)
    if kinds == {"recorded"} and given["recorded"] is not False:
        return recorded if document.table(given, location, RECORDED_KEYS) else None
    advice = "Give it one of `url` (a service), `model`, and `recorded = true` (the answers that the cases have)."
    document.table(given, location, HTTP_KEYS | MODEL_TARGET_KEYS | RECORDED_KEYS)
    document.report(location, f"{'names more than one thing' if len(kinds) > 1 else 'names nothing'} to ask. {advice}")
    return None


def read_judge(document: Document, given: Any, location: Location, claims: bool) -> Any:
    """The judge that gives a score or, with `claims`, the one that counts claims."""
    return _model(document, given, location, JUDGE_KEYS, partial(judge_from_spec, claims=claims))


def read_user(document: Document, given: Any, location: Location) -> Any:
    """A simulated user, whose table is a model's with `max_turns` added."""
    own = {}
    if isinstance(given, dict):
        own = document.table({key: given[key] for key in given if key in USER_KEYS}, location, USER_KEYS)
        given = {key: value for key, value in given.items() if key not in USER_KEYS}
    player = _model(document, given, location, MODEL_TARGET_KEYS | USER_KEYS, target_from_spec)
    if player is None:
        return None
    return document.build(partial(SimulatedUser, player), own, (*location, "model"))


def _service(document: Document, given: Any, location: Location) -> HttpTarget | None:
    options = _options(document, document.table(given, location, HTTP_KEYS), location, HTTP_KEYS)
    if "login" in options:
        place = (*location, "login")
        options["login"] = _options(document, document.table(options["login"], place, LOGIN_KEYS), place, LOGIN_KEYS)
    if "url" not in options:
        return None
    make = partial(HttpTarget, options.pop("url"))
    return document.build(make, options, (*location, "url" if "url" in given else "url_variable"))


def _model(
    document: Document, given: Any, location: Location, keys: Mapping[str, Kind], make: Callable[..., Any]
) -> Any:
    """Keys that digline does not know go to the provider's plugin, which may have options of its own."""
    table = document.table({"model": given} if isinstance(given, str) else given, location, keys, is_open=True)
    options = _options(document, table, location, keys)
    if "model" not in options:
        if isinstance(given, dict) and "model" not in given:
            alike = [key for key in given if did_you_mean(column_name(key), ["model"])]
            near = f" Is `{alike[0]}` meant to be it?" if alike else ""
            document.report(location, f'has no `model`.{near} Write model = "PROVIDER:MODEL[@BASE_URL]".')
        return None
    spec = document.build(partial(Spec.parse, options.pop("model")), {}, (*location, "model"))
    if spec is None:
        return None
    if spec.provider == "local" and spec.model.startswith("."):
        spec = Spec(spec.provider, str(document.folder / spec.model), spec.mode, spec.url)
    if "pricing" in options and (price := _price(document, options.pop("pricing"), (*location, "pricing"))):
        options["pricing"] = Pricing({spec.model: price})
    return document.build(partial(make, spec), options, (*location, "model"), keys)


def _options(document: Document, table: dict[str, Any], location: Location, keys: Mapping[str, Kind]) -> dict[str, Any]:
    """A table as arguments, in the order of `keys`, with its variables read and its paths resolved."""
    refuse_keys(document, table, location)
    options = with_variables(document, {key: table[key] for key in (*keys, *table) if key in table}, location)
    for name in _FILES:
        if isinstance(options.get(name), str) and (path := document.file(options.pop(name), (*location, name))):
            options[name] = path
    return options


def _price(document: Document, given: Any, location: Location) -> ModelPrice | None:
    if given == "free":
        return ModelPrice(0, 0)
    prices = document.table(given, location, PRICE_KEYS) if isinstance(given, dict) else {}
    if not {"input_per_mtok", "output_per_mtok"} <= prices.keys():
        example = "{ input_per_mtok = 0.1, output_per_mtok = 0.4 }"
        document.report(location, f'must be "free", or dollars for a million tokens, such as {example}.')
        return None
    return document.build(partial(ModelPrice, **prices), {}, location)
