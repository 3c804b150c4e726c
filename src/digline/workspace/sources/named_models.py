"""Models that the command line names by a spec, with their prices, keys and limits."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from digline.core import InputError
from digline.core.values import did_you_mean
from digline.options import Options, as_list
from digline.targets import ModelPrice, Pricing, judge_from_spec, target_from_spec
from digline.targets.net import is_variable_name, shown
from digline.targets.roles import Spec

_PRICE = re.compile(r"(.+)=\s*(\d*\.?\d+)\s*,\s*(\d*\.?\d+)")


@dataclass(frozen=True)
class NamedModels:
    """Builds models from their specs, with `--price`, `--key-variable`, `--max-tokens` and `--timeout`."""

    given: Options

    def judge(self, spec: Any) -> Any:
        """The judge that `spec` names. What is not text is a judge already."""
        return judge_from_spec(spec, **self.options(spec)) if isinstance(spec, str) else spec

    def writer(self, spec: str) -> Any:
        """The target that `spec` names, which answers every question in text."""
        return target_from_spec(replace(Spec.parse(spec), mode="text"), **self.options(spec))

    def options(self, spec: str) -> dict[str, Any]:
        """The options of the model that `spec` names."""
        prices = self._prices()
        return {
            "pricing": Pricing(prices) if prices else None,
            "max_tokens": self.given.max_tokens,
            "timeout": self.given.timeout,
            "key_variable": self._key_variables().get(_model_in(spec)),
        }

    def check(self, roles: Iterable[object]) -> None:
        """Refuse a price or a key for a model that is in none of these `roles`, of which some may be specs."""
        specs = [role for role in roles if isinstance(role, str)]
        urls = [Spec.parse(spec).url for spec in specs]
        if self.given.scheduler and any(url and shown(url) != url for url in urls):
            raise InputError("A SPEC's URL may hold a key, and keys are not sent to workers. Use --key-variable.")
        models = list(map(_model_in, specs))
        if unknown := [model for model in self._key_variables() if model not in models]:
            known = ", ".join(dict.fromkeys(map(str, models))) or "not named by a spec"
            raise InputError(f"--key-variable names {unknown[0]}, but the models are {known}. Write its SPEC in full.")
        names = [model.model for model in models]
        if priced := [name for name in self._prices() if name not in names]:
            raise InputError(
                f"--price names {priced[0]!r}, but the models are {', '.join(names) or 'not named by a spec'}."
                + did_you_mean(priced[0], names)
            )

    def _key_variables(self) -> dict[Spec, str]:
        """The name of the variable that holds each model's key. No error quotes one, since it may be the key."""
        given = self.given.key_variable
        if isinstance(given, Mapping):
            pairs = list(given.items())
        else:
            pairs = [text.rpartition("=")[::2] for text in as_list(given)]
        variables: dict[Spec, str] = {}
        for spec, name in pairs:
            if ":" not in spec or not is_variable_name(name):
                raise InputError(
                    "--key-variable is SPEC=NAME: a model, and the name of the environment variable that holds its "
                    "key, such as systemone:clef@https://llm.example=LLM_KEY."
                )
            if variables.setdefault(_model_in(spec), name) != name:
                raise InputError(f"--key-variable gives two variables for {_model_in(spec)}. Leave one out.")
        return variables

    def _prices(self) -> dict[str, ModelPrice]:
        prices = {}
        for text in as_list(self.given.price):
            match = _PRICE.fullmatch(text)
            if match is None:
                raise InputError(
                    f"--price is MODEL=IN,OUT in dollars per million tokens, such as qwen3=0.1,0.4; got {text!r}."
                )
            prices[match[1]] = ModelPrice(float(match[2]), float(match[3]))
        return prices


def _model_in(spec: str) -> Spec:
    """A spec's model and address, without a mode such as `+text`."""
    named = Spec.parse(spec)
    return replace(named, mode=None, url=named.url and named.url.rstrip("/"))
