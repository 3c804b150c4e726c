"""`Model`: a plugin's one method, and the settings that it needs."""

import asyncio
import inspect
import os
import re
import threading
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar, Literal, Self, TypedDict, Unpack

from digline.calls._ledger import current_slot
from digline.calls._loop import close_with
from digline.calls._perimeter import Host
from digline.core import InputError
from digline.core._values.case import not_blank
from digline.core._values.errors import did_you_mean
from digline.core._values.numbers import amount, count
from digline.core._values.plain import digest
from digline.targets._model.pricing import Pricing, cost_of
from digline.targets._model.wire import Completion, Request
from digline.targets._net.endpoint import Endpoint, Verify, shown
from digline.targets._net.failures import ModelError, unreachable
from digline.targets._net.secrets import Secrets, scrub_logs

_CREDENTIAL = re.compile("auth|key|token|secret|cookie|passw|signature", re.IGNORECASE)


class ModelOptions(TypedDict, total=False):
    """What every target and judge takes. `timeout` is in seconds; `verify` is a CA file or an SSL context."""

    base_url: str | None
    api_key: str | Callable[[], str | Awaitable[str]] | None
    max_tokens: int | None
    temperature: float | None
    timeout: float | None
    pricing: Pricing | None
    extra_body: Mapping[str, Any] | None
    headers: Mapping[str, str] | None
    verify: Verify


class Model:
    """A provider's model. A plugin writes `_complete`; the perimeter, journal, cache, concurrency limit,
    retries, timing, price and call record are applied around it."""

    provider: ClassVar[str] = "custom"
    asked_by: Literal["text", "schema", "logprobs", "questions"] = "schema"
    """How it is asked a closed question. With `questions`, it also judges by answering them."""
    question_types: Collection[str] = frozenset({"choice", "yes_no", "levels"})
    """The `Question.type`s that it answers natively, when it is asked by `questions`."""
    takes_tools: bool = False
    takes_images: bool = False
    max_questions: int = 64
    max_in_flight: int | None = None

    def __init__(self, name: str, **options: Unpack[ModelOptions]) -> None:
        not_blank(name, "A model's name")
        for option in options.keys() - ModelOptions.__annotations__.keys():
            raise TypeError(f"There is no option {option!r}." + did_you_mean(option, ModelOptions.__annotations__))
        self.name = name
        self.max_tokens = options.get("max_tokens")
        self.temperature = options.get("temperature")
        timeout = options.get("timeout")
        self.timeout = 300.0 if timeout is None else amount(timeout, "timeout")
        if not self.timeout:
            raise ValueError("timeout must be more than 0 seconds.")
        pricing = options.get("pricing")
        self.pricing = None if pricing is None else Pricing(pricing)
        self.extra_body = dict(options.get("extra_body") or {})
        self._options = options
        self._withheld = False
        self._start()
        if self.max_tokens is not None:
            count(self.max_tokens, "max_tokens", least=1)
        if (url := options.get("base_url")) is not None:
            shown(url)

    def _start(self) -> None:
        """The state that belongs to this process."""
        self._secrets = Secrets()
        self._lock = threading.Lock()
        self._opened_in: int | None = None
        self._rejects_schemas = False
        self._has_answered = False
        key = self._options.get("api_key")
        self._key_source = self._secret(key) if isinstance(key, str) else key
        self.headers = {name: value.strip() for name, value in (self._options.get("headers") or {}).items()}
        for name, value in self.headers.items():
            if not value.isascii() or not value.isprintable():
                raise InputError(f"The header {name!r} holds a line break or a character outside ASCII.")
            if _CREDENTIAL.search(name):
                self._secrets.add(value.removeprefix("Bearer ").removeprefix("Basic "))
            else:
                self._secrets.add_doubtful(value)

    # What a plugin writes. Only `_complete` is required.

    async def _complete(self, request: Request) -> Completion:
        """Make one request, with no retries. Let the SDK's or HTTP client's exceptions through."""
        raise NotImplementedError

    def _open(self) -> None:
        """Build the client or load the weights. Called once, in a thread, after the perimeter is checked."""

    def _default_url(self) -> str | None:
        """Where the client really goes when no `base_url` is given. `None` for a model in this process."""
        return None

    def _check(self, request: Request) -> None:
        """Raise `ModelError` for a request over the host's limits, before anything is sent."""

    def _price_list(self) -> str | None:
        """The genai-prices provider id, when the endpoint is the vendor's own."""
        return None

    def _reports_cost(self) -> bool:
        """Whether every `Completion` has `cost_usd`, so that a cost limit can be kept without a price."""
        return False

    def _advice(self) -> str:
        """What to add to an error that suggests a wrong address."""
        return ""

    # What a plugin uses.

    @property
    def has_key(self) -> bool:
        """Whether an `api_key` was given."""
        return self._key_source is not None

    @property
    def url(self) -> str:
        """The base URL in use, without a final slash."""
        return self._remote.url

    @property
    def hostname(self) -> str:
        return self._remote.host.name

    def _client_options(self) -> dict[str, Any]:
        """Arguments for an `httpx2.AsyncClient` that keeps to the checked route: no redirects, no other proxy."""
        return self._remote.client_options(self._options.get("verify", True), self.timeout)

    def _on_close(self, close: Callable[[], Awaitable[Any]]) -> None:
        close_with(self, close)

    async def _key(self) -> str | None:
        """The `api_key` that was given, fetched anew if it is a function."""
        source = self._key_source
        if source is None or isinstance(source, str):
            return source
        key = await asyncio.to_thread(source)
        return self._secret(await key if inspect.isawaitable(key) else key)

    def _secret(self, key: str) -> str:
        """Keep a key that the SDK found out of all output. Returns it as it can be sent."""
        return self._secrets.add_key(key)

    def _warn(self, message: str) -> None:
        """Tell the user something once in the current run."""
        current_slot().ledger.warn(message)

    # What digline uses.

    @property
    def label(self) -> str:
        return f"{self.provider}:{self.name}"

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.name!r})"

    @cached_property
    def _endpoint(self) -> Endpoint | None:
        if self._withheld:
            raise InputError(f"{self.label} was pickled, which leaves its key and address behind. Build it anew.")
        url = self._options.get("base_url")
        url = self._default_url() if url is None else url
        return None if url is None else Endpoint.parse(url, self._secrets)

    @property
    def _remote(self) -> Endpoint:
        if self._endpoint is None:
            raise InputError(f"{self.label} needs a base_url.")
        return self._endpoint

    def _route(self) -> Sequence[Host]:
        return self._endpoint.route if self._endpoint else ()

    def _settings(self) -> Any:
        """Whatever else can change an answer."""
        return [self.asked_by, self.max_tokens, self.temperature, self.extra_body]

    @cached_property
    def _identity(self) -> str:
        # A header can pick a deployment or an adapter, but a new key must not disown what the old one paid for.
        routing = {
            name: value
            for name, value in self.headers.items()
            if not _CREDENTIAL.search(name) and not re.search("request|trace", name, re.IGNORECASE)
        }
        return digest([self.label, self._endpoint and self._endpoint.url, routing, self._settings()])

    def _address(self) -> str:
        """A digest of where requests go, without credentials. Empty for a model in this process."""
        return digest(shown(self._endpoint.url)) if self._endpoint else ""

    def _is_priced(self) -> bool:
        sample = Completion(input_tokens=1, output_tokens=1)
        return self._reports_cost() or cost_of(sample, self.name, self.pricing, self._price_list()) is not None

    def _ensure_open(self) -> None:
        with self._lock:
            if self._opened_in != os.getpid():
                self._open()
                scrub_logs("httpx2", "httpcore2", "aiohttp", self.provider)
                self._opened_in = os.getpid()

    async def _knock(self) -> None:
        for host in self._route()[-1:]:
            for wait in (0.2, 0.6, None):
                try:
                    _, connection = await asyncio.wait_for(asyncio.open_connection(*host), 10)
                    connection.close()
                    break
                except OSError as error:
                    if wait is None or isinstance(error, TimeoutError):
                        raise self._own(unreachable(error)) from None
                await asyncio.sleep(wait)

    def _own(self, error: ModelError) -> ModelError:
        """The error with this model's name and place, without its keys, and with no chain that could hold one."""
        place = " through ".join(map(str, self._route()))
        said = self._secrets.from_error(str(error)[:8000])
        said = said if len(said) <= 700 else f"{said[:500]} … {said[-150:]}"
        said = f"{said} {self._advice()}".strip() if error.kind == "missing" else said
        return ModelError(f"{self.label}{place and f' at {place}'}: {said}", error.kind, error.retry_after)

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle has no key, header or private URL. A model that had one refuses to be called without it."""
        options = dict(self._options)
        url = self._options.get("base_url")
        private = ["api_key", "headers", "verify"] + (["base_url"] if url and shown(url) != url else [])
        withheld = [name for name in private if options.pop(name, None) is not None]
        simple = (bool, int, float, frozenset, type(None))
        state = {name: value for name, value in vars(self).items() if isinstance(value, simple)}
        state |= {name: getattr(self, name) for name in ("name", "asked_by", "pricing", "extra_body")}
        state.pop("_endpoint", None)
        return _unpickle, (type(self), state | {"_options": options, "_withheld": self._withheld or bool(withheld)})


def _unpickle(kind: type[Model], state: dict[str, Any]) -> Model:
    model = object.__new__(kind)
    vars(model).update(state)
    model._start()
    return model
