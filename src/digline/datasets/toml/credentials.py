"""API keys stay out of a suite's file, which names the environment variables that hold them."""

import os
import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import parse_qsl

from digline.datasets.formats.values import Location
from digline.datasets.toml.document import HOLDS_A_KEY, Document
from digline.targets.net import credentials_in, is_variable_name, key_in, secrecy_of

_LOGIN = re.compile(r"://[^/?#]*@")
_SHELL_VARIABLE = re.compile(r"\$\{\w+\}|(?<!\S)\$[A-Z][A-Z_\d]{2,}\b")
_SLOT = re.compile(r"\{[^{}]+\}")
_FOR_HEADERS = "`key_variable` (with `key_header`, if it is no bearer token) or in `header_variables`"


def refuse_keys(document: Document, table: Mapping[str, Any], location: Location) -> None:
    """Report each key that is written in an address, a header or a body. None is ever quoted."""
    for name in ("url", "base_url", "model"):
        advice = "`key_variable`, or the whole address in `url_variable`" if name == "url" else "`key_variable`"
        if _SHELL_VARIABLE.search(table.get(name, "")):
            document.report((*location, name), f"has a $VARIABLE, which is not expanded. Name one in {advice}.")
        elif _has_a_key(table.get(name, "")):
            document.report((*location, name), HOLDS_A_KEY.format(advice))
    for name, value in table.get("headers", {}).items():
        place = (*location, "headers", name)
        if _SHELL_VARIABLE.search(value):
            document.report(place, f"has a $VARIABLE, which is not expanded. Name it in {_FOR_HEADERS}.")
        elif _is_a_key(name, value):
            document.report(place, HOLDS_A_KEY.format(_FOR_HEADERS))
    if location[-1] == "login" and location[:-1] != ("targets",):
        for name, value in table.get("body", {}).items():
            if secrecy_of(name, str(value)) == "credential":
                document.report((*location, "body", name), HOLDS_A_KEY.format("`body_variables`"))
        return
    for name in ("body", "extra_body"):
        for place, _ in credentials_in(table.get(name)):
            document.report((*location, name, *place), HOLDS_A_KEY.format("`key_variable`"))


def _is_a_key(name: str, value: str) -> bool:
    return bool(value) and not _SLOT.search(value) and secrecy_of(name, value) == "credential"


def _has_a_key(address: str) -> bool:
    before, _, query = address.partition("?")
    segments = before.partition("://")[2].split("/")[1:]
    in_path = any(len(segment) >= 16 and _is_a_key("", segment) for segment in segments)
    return bool(_LOGIN.search(address)) or in_path or any(_is_a_key(*pair) for pair in parse_qsl(query))


def with_variables(document: Document, table: Mapping[str, Any], location: Location) -> dict[str, Any]:
    """The table with `api_key`, `url`, `headers` and `body` in place of the variables that it names for them.

    A key that is not set stops only a run that needs it, so that another target can be run without it.
    """
    options = dict(table)
    if "key_variable" in options:
        name = options.pop("key_variable")
        _variable(document, name, (*location, "key_variable"), is_needed=False)
        if is_variable_name(name):
            options["api_key"] = key_in(name)
    if "url_variable" in options:
        name = options.pop("url_variable")
        if url := _variable(document, name, (*location, "url_variable"), is_needed="url" not in options):
            options["url"] = url
    for key, filled in {"header_variables": "headers", "body_variables": "body"}.items():
        for field, name in options.pop(key, {}).items():
            if value := _variable(document, name, (*location, key, field), is_needed=True):
                options[filled] = {**options.get(filled, {}), field: value}
    return options


def _variable(document: Document, name: str, location: Location, *, is_needed: bool) -> str | None:
    """The value of the environment variable that is named at `location`."""
    if not is_variable_name(name):
        document.report(location, "must be the name of an environment variable, such as RAG_TOKEN, with no $.")
        return None
    if is_needed and not os.environ.get(name):
        document.report(location, f"names the environment variable {name}, which is not set. Set it.")
    return os.environ.get(name)
