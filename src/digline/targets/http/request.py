"""A request with slots in its URL, headers and body, and the request that it becomes for one turn."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote, unquote_plus, urlencode

from digline.core import InputError
from digline.core.template import Template
from digline.core.values import as_text, plain
from digline.targets.model.completion import Request

Fill = Callable[[Template], Any]
"""Gives a template's value for one turn: the slot's own value if it is only a slot, and otherwise text."""

METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE")

_URL = re.compile(r"(?P<origin>[^/]*//[^/?#]*)(?P<path>[^?#]*)(?:\?(?P<query>[^#]*))?(?:#.*)?", re.DOTALL)
_SLOT_NAME = re.compile(r"[^\W\d][\w -]*")
_PICTURE = re.compile(r"data:image/[\w+=/;,-]+")


@dataclass(frozen=True, slots=True, kw_only=True)
class ServiceRequest(Request):
    """One filled request. `path` is added to the base URL, and `state` has its words, for estimating tokens.
    `session` is the id of the conversation that it continues."""

    path: str | None = None
    query: Sequence[tuple[str, str]] = ()
    headers: Mapping[str, str] = field(default_factory=dict)
    body: str | None = None
    session: Any = None


class RequestTemplate:
    """What is the same for every case goes to the connection, as `base_url` and `fixed_headers`. A slot can only
    be in what comes after the base URL, so no value can change the host."""

    def __init__(self, url: str, method: str | None, body: Any, headers: Mapping[str, str]) -> None:
        self.method = _method(method, body)
        self._path: list[Template] = []
        self._query: list[tuple[str, Any]] = []
        self.base_url = self._split(url)
        self._headers = {name: Template(value, f"header {name}") for name, value in headers.items() if _has_slot(value)}
        self.fixed_headers = {name: value for name, value in headers.items() if name not in self._headers}
        content_type = next((str(value) for name, value in headers.items() if name.lower() == "content-type"), "json")
        self._content_type = content_type.lower()
        self._is_form = "x-www-form-urlencoded" in self._content_type
        self._body = self._take(plain(body))
        parts = [self._path, self._query, self._headers, self._body]
        self.wording = [self.method, *_changed(parts, Template, lambda template: template.text)]
        every: list[Template] = []
        _changed(parts, Template, every.append)
        self.url_has_slots = bool(self._path or self._query)
        self.slots = list(dict.fromkeys(name for template in every for name in _slot_names(template)))

    def _split(self, url: str) -> str:
        """Keep the parts of `url` that have slots, and return the rest."""
        parts = _URL.fullmatch(url.strip()) if isinstance(url, str) else None
        if parts is None:
            raise InputError("The url must be an http:// or https:// address, such as http://localhost:9000/ask.")
        if _has_slot(parts["origin"]):
            raise InputError("The url has a slot in its host, which no case may choose. Use one target for each host.")
        segments = parts["path"].split("/")
        first_slot = next((at for at, segment in enumerate(segments) if _has_slot(segment)), len(segments))
        self._path = [Template(segment, "url") for segment in segments[first_slot:]]
        fixed = []
        for parameter in (parts["query"] or "").split("&"):
            name, _, value = parameter.partition("=")
            if _has_slot(name):
                raise InputError("The url has a slot in the name of a parameter. Write it as ?q={question}.")
            if _has_slot(value):
                self._query.append((unquote_plus(name), Template(unquote_plus(value), "url")))
            elif parameter:
                fixed.append(parameter)
        base = parts["origin"] + "/".join(segments[:first_slot])
        return f"{base}?{'&'.join(fixed)}" if fixed else base

    def _take(self, body: Any) -> Any:
        """The body with a template for each text. A GET has none, so its fields join the query."""
        if body is None:
            return None
        if "json" in self._content_type and isinstance(body, str) and re.match(r'\s*[\[{]\s*["{]', body):
            raise InputError("The body is JSON written as text. Give it as a mapping, so that values are escaped.")
        if (self.method == "GET" or self._is_form) and not isinstance(body, dict):
            raise InputError("The body of a GET or of a form must be a mapping of names to values.")
        templates = _changed(body, str, lambda text: Template(text, "body"))
        if self.method == "GET":
            self._query += templates.items()
            return None
        return templates

    def filled(self, fill: Fill, session: Any) -> ServiceRequest:
        """The request for one turn. Raises `InputError` if a slot cannot be filled, or its value cannot be sent."""
        path = "".join(f"/{_segment(template, fill)}" for template in self._path)
        query = _parameters(_changed(self._query, Template, fill))
        headers = {name: _header(name, fill(template)) for name, template in self._headers.items()}
        data = _changed(self._body, Template, fill)
        return ServiceRequest(
            state=_PICTURE.sub("", as_text([query, data])),
            path=path or None,
            query=query,
            headers={name: value for name, value in headers.items() if value},
            body=None if self._body is None else self._encoded(data),
            session=session,
        )

    def _encoded(self, data: Any) -> str:
        if self._is_form:
            return urlencode(_parameters(list(data.items())), errors="replace")
        if self._content_type.startswith("text/") and isinstance(data, str):
            return data
        try:
            return json.dumps(plain(data), allow_nan=False)
        except ValueError:
            raise InputError("The body would hold NaN or infinity, which JSON cannot. Correct the value.") from None


def _method(method: str | None, body: Any) -> str:
    if method is None:
        return "GET" if body is None else "POST"
    if not isinstance(method, str) or method.upper() not in METHODS:
        raise InputError(f"The method must be one of {', '.join(METHODS)}, got {method!r}.")
    return method.upper()


def _slot_names(template: Template) -> list[str]:
    """The names that a template may ask for. Braces around anything else, such as JSON, are text."""
    return [name[0].strip() for slot in sorted(template.slots) if (name := _SLOT_NAME.match(slot))]


def _has_slot(text: Any) -> bool:
    return isinstance(text, str) and bool(_slot_names(Template(text, "request")))


def _changed(data: Any, kind: type, change: Callable[[Any], Any]) -> Any:
    """A copy of JSON data in which each value of `kind` is changed. Keys stay as they are."""
    if isinstance(data, kind):
        return change(data)
    if isinstance(data, dict):
        return {name: _changed(value, kind, change) for name, value in data.items()}
    if isinstance(data, list | tuple):
        return [_changed(value, kind, change) for value in data]
    return data


def _segment(template: Template, fill: Fill) -> str:
    if not _slot_names(template):
        return template.text
    value = fill(template)
    text = "" if value is None else as_text(value)
    if text in ("", ".", ".."):
        raise InputError(f"The url's {template.text} would be {text!r}, which leads to another path. Give it a value.")
    return quote(text, safe="", errors="replace")


def _parameters(fields: Sequence[Sequence[Any]]) -> list[tuple[str, str]]:
    """A list of plain values repeats its name, `None` is left out, and anything else that is not text is JSON."""
    parameters = []
    for name, value in fields:
        value = plain(value)
        repeats = isinstance(value, list) and not any(isinstance(item, dict | list) for item in value)
        parameters += [(name, as_text(item)) for item in (value if repeats else [value]) if item is not None]
    return parameters


def _header(name: str, value: Any) -> str:
    text = "" if value is None else as_text(value).strip()
    if not text.isascii() or not text.isprintable():
        raise InputError(f"The header {name} would hold a line break or a character outside ASCII. Use the body.")
    return text
