"""`Model`: a plugin's one method, and the settings that it needs."""

import json
import os
import threading
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import replace
from functools import cached_property
from typing import Any, Self, TypeVar, Unpack, cast

from digline.calls import SLOT, Host, Ledger, adapter_for, close_with, current_slot
from digline.core import InputError
from digline.core.values import count, did_you_mean, not_blank
from digline.targets.model import ollama, vllm
from digline.targets.model.completion import Completion, Request
from digline.targets.model.figures import with_sound_figures
from digline.targets.model.hooks import ModelHooks
from digline.targets.model.pricing import Prices, Pricing
from digline.targets.net.connection import Connection
from digline.targets.net.endpoint import Endpoint, shown
from digline.targets.net.failures import ModelError
from digline.targets.net.hiding import NO_KEY, MissingKey, Secrets, scrub_logs
from digline.targets.net.keys import FoundKey
from digline.targets.net.options import TIMEOUT, ConnectionOptions, check_options

T = TypeVar("T")

_to_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode

_SEEDS_APART = 211
"""A sample's seed is one more than the last one's, and a repeat's this much more."""


class ModelOptions(ConnectionOptions, total=False):
    """What every target and judge takes. `None` means the default.

    - `base_url`: where requests go. By default, the provider's own address.
    - `api_key`: the key, or a function that gives one for each request. `NO_KEY` keeps the SDK from finding its own.
    - `max_tokens`: the most that the model may write, thinking included.
    - `temperature`: by default 0 for a judge, and the model's own for a target.
    - `pricing`: your own prices, which outrank the host's figure and the price list.
    - `extra_body`: fields to add to each request, for what only this host takes. A `seed` in it is the first
      sample's. Each other sample or repeat gets one of its own, the same in every run.
    - `headers`: sent with each request.
    - `verify`: whom to trust for HTTPS: a CA file or folder, or an SSL context.
    - `timeout`: seconds to wait for one reply. 300 by default.
    - `max_reply_bytes`: a larger reply, after decompression, is that case's error. 32 MiB by default.
    - `requests_per_minute`, `tokens_per_minute`: space the calls evenly. All the roles on one host share them.
    """

    max_tokens: int | None
    temperature: float | None
    pricing: Pricing | None
    extra_body: Mapping[str, Any] | None


class Model(ModelHooks):
    """A provider's model. A plugin writes `_complete`; the perimeter, journal, cache, concurrency limit,
    retries, timing, price and call record are applied around it.

    Args:
        name: The model's name at its provider.
        options: Its address, key, limits and prices. `ModelOptions` explains them.
    """

    def __init__(self, name: str, **options: Unpack[ModelOptions]) -> None:
        not_blank(name, "A model's name")
        known = ModelOptions.__annotations__
        if unknown := [option for option in options if option not in known]:
            raise TypeError(f"There is no option {unknown[0]!r}." + did_you_mean(unknown[0], known))
        self.name = name
        self.max_tokens = options.get("max_tokens")
        self.temperature = options.get("temperature")
        pricing = options.get("pricing")
        self.pricing = None if pricing is None else Pricing(pricing)
        self._extra_body = dict(options.get("extra_body") or {})
        self._options = options
        self._withheld = False
        self._start()
        self.timeout = float(options.get("timeout") or TIMEOUT)
        if self.max_tokens is not None:
            count(self.max_tokens, "max_tokens", least=1)

    def _start(self) -> None:
        """The state that belongs to this process."""
        self._secrets = Secrets()
        self._lock = threading.Lock()
        self._opened_in: int | None = None
        self._rejects_schemas = False
        self._vision = ollama.Vision()
        self._chat_template = vllm.ChatTemplate()
        self.headers = check_options(self._options, self._secrets)

    # What a plugin uses.

    @property
    def has_key(self) -> bool:
        """Whether an `api_key` was given."""
        return self._options.get("api_key") is not None

    @property
    def given_url(self) -> str | None:
        """The `base_url` as it was given, which may hold a key."""
        return self._options.get("base_url")

    @property
    def url(self) -> str:
        """The base URL in use, without a final slash."""
        return self._connection.endpoint.url

    @property
    def hostname(self) -> str:
        """The name of the host in `url`."""
        return self._connection.endpoint.host.name

    @property
    def is_vendor(self) -> bool:
        """Whether the host is the vendor's own. Override it if there are several, or the environment can name
        another default."""
        return self._is_at_default_url and not self._connection.endpoint.host.is_loopback

    async def _post(
        self,
        path: str,
        body: Mapping[str, Any] | bytes,
        headers: Mapping[str, str] | None = None,
        *,
        longest: float | None = None,
    ) -> bytes:
        """Send JSON to `path` under the base URL, with the key, and return the reply's body. A refusal raises.

        Args:
            path: Empty, or starting with a slash.
            body: JSON data, or its bytes.
            headers: The API's own, such as its version. The user's outrank them.
            longest: The most seconds for the whole reply. `timeout` then bounds only a silence.
        """
        connection = self._connection
        data = body if isinstance(body, bytes) else _to_json(body).encode(errors="replace")
        key, found = await self._key(), connection.keys.in_use
        sent = {"accept": "application/json"}
        if key is not None and not (key == NO_KEY and self._has_key_header):
            sent |= self._key_headers(key)
        sent |= {**(found.headers if found else {}), **(headers or {})}
        signing = found.sign(connection.endpoint.url_for(path), data) if found and found.sign else nullcontext({})
        async with signing as signature:
            self._secrets.add_sdk_headers(signature)
            async with connection.request("POST", path, data, {**sent, **signature}, longest=longest) as stream:
                return (await stream.read()).raise_for_status().body

    async def _post_adapted(self, path: str, body_for: Callable[[frozenset[str]], Mapping[str, Any] | bytes]) -> bytes:
        """`_post`, for an API whose hosts differ in what they take. `body_for` makes the body for a set of quirks.

        After a refusal, it is sent again with the first quirk from `_quirks_in` that changes it. The quirks that led
        to a reply are remembered. The user is warned of those named `temperature` and `system`.
        """
        quirks = self._quirks
        while True:
            body = body_for(quirks)
            try:
                reply = await self._post(path, body)
                break
            except ModelError as error:
                cures = [quirk for quirk in self._quirks_in(error) if body_for(quirks | {quirk}) != body]
                if not cures:
                    raise
                quirks |= {cures[0]}
        self._quirks |= quirks
        return reply

    @staticmethod
    def _parsed(body: bytes, shape: type[T]) -> T:
        """A reply's JSON as `shape`, a type that pydantic can check. Anything else raises its `ModelError`."""
        read: Callable[[bytes], T] = adapter_for(cast(Any, shape)).validate_json
        with suppress(ValueError):
            return read(body)
        text = body.decode(errors="replace")
        with suppress(ValueError, RecursionError):
            # Half a character, as when a reply is cut inside an emoji, becomes `?`.
            return read(_to_json(json.loads(text)).encode(errors="replace"))
        raise ModelError.from_http(200, text)

    @cached_property
    def _connection(self) -> Connection:
        if self._withheld:
            raise InputError(f"{self.label} was pickled, which leaves its key and address behind. Build it anew.")
        url = self.given_url
        in_use = {"base_url": self._default_url() if url is None else url, "headers": self.headers}
        return Connection(
            self.label,
            cast(ConnectionOptions, {**self._options, **in_use, "timeout": self.timeout}),
            idempotent=self.idempotent,
            max_in_flight=self.max_in_flight,
            group=self.provider,
            secrets=self._secrets,
        )

    def _client_options(self) -> dict[str, Any]:
        """Arguments for an `httpx2.AsyncClient` that keeps to the checked route and to `max_reply_bytes`."""
        return self._connection.client_options()

    def _on_close(self, close: Callable[[], Awaitable[Any]]) -> None:
        """Await `close` when this model is collected, or the process ends."""
        close_with(self, close)

    async def _key(self) -> str | None:
        """The key for one request: the user's, or one that was found and that this host may have. It is `NO_KEY`
        while that one is withheld, and `None` if there is none."""
        return await self._connection.keys.key()

    def _priced(self, completion: Completion, context: Mapping[str, str], **usage: int) -> Completion:
        """`completion` at its list price, for a call that was not charged at the standard one. `context` is
        genai-prices' `price_context`, such as a service tier, and `usage` has the counts that `Completion` lacks."""
        if not context and not usage:
            return completion
        cost, lacking = self._prices().special_cost(with_sound_figures(completion), context, usage)
        if cost is None:
            return completion
        warnings = [
            f"{self.label} ran at a `{name}` that the price list does not have, so the bill shows the standard "
            "price. Pass `pricing` to correct it."
            for name in lacking
        ]
        return replace(completion, cost_usd=cost, warnings=(*completion.warnings, *warnings))

    async def _checked_on_ollama(self, completion: Completion, request: Request) -> Completion:
        """For a reply that looks like Ollama's: `completion`, with a `problem` if the model was shown no picture."""
        return await self._vision.checked(completion, request, self._connection, self.name)

    async def _checked_on_vllm(self, completion: Completion, request: Request) -> Completion:
        """For a reply that looks like vLLM's: `completion`, with a `problem` if the model was shown no tools."""
        return await self._chat_template.checked(completion, request, self._connection, self.name, self.extra_body)

    def _secret(self, key: str) -> str:
        """Keep a key that the SDK found out of all output. Returns it as it can be sent."""
        return self._secrets.add_key(key)

    def _without_keys(self, text: str) -> str:
        """An SDK's message with this model's keys hidden, for an error other than a `ModelError`."""
        return self._secrets.from_error(text)

    def _warn(self, message: str) -> None:
        """Tell the user something once in the current run."""
        current_slot().ledger.warn(message)

    # What digline uses.

    @property
    def label(self) -> str:
        """`provider:name`, as errors and runs show it."""
        return f"{self.provider}:{self.name}"

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.name!r})"

    def _route(self) -> Sequence[Host]:
        return self._connection.route

    @property
    def extra_body(self) -> dict[str, Any]:
        """The fields to add to the request that is being made."""
        slot = SLOT.get()
        offset = sum(number * _SEEDS_APART**place for place, number in enumerate(slot.draw)) if slot else 0
        return _reseeded(self._extra_body, offset) if offset else self._extra_body

    @extra_body.setter
    def extra_body(self, fields: Mapping[str, Any]) -> None:
        self._extra_body = dict(fields)

    def _settings(self) -> Any:
        """Whatever else can change an answer. A plugin with options of its own adds them."""
        return [self.asked_by, self.max_tokens, self.temperature, self._extra_body]

    @cached_property
    def _identity(self) -> str:
        identity, stamp = self._connection.identity(self._settings()), self._weights_stamp()
        return identity if stamp is None else f"{identity}-{stamp}"

    def _address(self) -> str:
        """A digest of where requests go, without credentials. Empty for a model in this process."""
        return self._connection.address()

    def _defaults_to_vendor(self) -> bool:
        return self.given_url is None and bool(self._route()) and self.is_vendor

    def _share_limits(self, ledger: Ledger) -> None:
        """Make this model's rates hold for a run's other roles on its host, even before its own first call."""
        self._connection.limiter(ledger)

    def _prices(self) -> Prices:
        return Prices(self.name, self.pricing, self._price_list(), self._listed_name())

    @property
    def _request_usd(self) -> float | None:
        """What each request costs, if that is known without its reply."""
        return None if self.pricing is None else self._prices().own_cost(Completion())

    def _is_priced(self) -> bool:
        sample = Completion(input_tokens=1, output_tokens=1)
        return self._reports_cost() or self._prices().cost(sample) is not None

    def _price_advice(self) -> str:
        return "Give it one: `pricing=` in a suite, or --price MODEL=IN,OUT in an audit."

    @staticmethod
    def _has_variables(prefix: str) -> bool:
        """Whether the name of any environment variable starts so, and an SDK may therefore find settings there."""
        return any(name.upper().startswith(prefix) for name in os.environ)

    def _missing_key(self) -> str | None:
        key = self._options.get("api_key")
        return key.problem if isinstance(key, MissingKey) else None

    def _ensure_open(self) -> None:
        with self._lock:
            if self._opened_in != os.getpid():
                if problem := self._missing_key():
                    raise InputError(problem)
                if self._route():
                    self._look_for_key()
                    self._connection.open()
                self._open()
                self._is_priced()  # It loads the price list, which would otherwise hold up the first calls.
                scrub_logs("httpx2", "httpcore2", "aiohttp", self.provider, *self._log_packages)
                self._opened_in = os.getpid()

    @cached_property
    def _is_at_default_url(self) -> bool:
        if self.given_url is None:
            return True
        default = self._default_url()
        return default is not None and Endpoint.parse(default, self._secrets).origin == self._connection.endpoint.origin

    @cached_property
    def _has_key_header(self) -> bool:
        return any(name.lower() in ("authorization", self.other_key_header) for name in self.headers)

    def _look_for_key(self) -> None:
        """Put what the SDK finds, or what a spec took from the provider's usual variable, under the key rule."""
        given: object = self._options.get("api_key")
        if given == NO_KEY:
            return
        connection = self._connection
        is_named = self._has_key_header or bool(connection.endpoint.login)
        is_named = is_named or not isinstance(given, FoundKey | None)
        found = given if isinstance(given, FoundKey) else self._find_key(not is_named)
        if found is None:
            return
        headers = {name.lower(): value.strip() for name, value in found.headers.items()}
        # An SDK's x-stainless headers describe this machine, which is no business of the host's.
        headers = {name: value for name, value in headers.items() if not name.startswith("x-stainless")}
        if is_named:  # A 401 is then about the user's key, so it earns nothing that was found.
            if not headers or not (self.is_vendor or self._is_at_default_url):
                return
            found = FoundKey(found.source)
            headers = {name: headers[name] for name in headers if name not in ("authorization", self.other_key_header)}
        found = replace(found, headers=headers)
        is_default = bool(found.key or found.headers or found.sign) and self._is_at_default_url
        connection.keys.consider(found, connection.endpoint, is_vendor=self.is_vendor, is_default=is_default)

    async def _check_reachable(self) -> None:
        await self._connection.probe()

    def _named(self, error: ModelError) -> ModelError:
        """The error with this model's name and place, and without its keys."""
        return self._connection.named(error, self._advice() if error.kind == "missing" else "")

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle has no key, header or private URL. A model that had one refuses to be called without it."""
        options = dict(self._options)
        url = self.given_url
        private = ["api_key", "headers", "verify"] + (["base_url"] if url and shown(url) != url else [])
        withheld = [name for name in private if options.pop(name, None) is not None]
        simple = (bool, int, float, frozenset, type(None))
        state = {name: value for name, value in vars(self).items() if isinstance(value, simple)}
        state |= {name: getattr(self, name) for name in self._pickled_attributes}
        return _unpickle, (type(self), state | {"_options": options, "_withheld": self._withheld or bool(withheld)})


def _unpickle(kind: type[Model], state: dict[str, Any]) -> Model:
    model = object.__new__(kind)
    vars(model).update(state)
    model._start()
    return model


def _reseeded(fields: Mapping[str, Any], offset: int) -> dict[str, Any]:
    """One seed gives one answer, which shows no noise. A negative one asks for a random seed, and stays."""
    changed = {name: _reseeded(value, offset) for name, value in fields.items() if isinstance(value, Mapping)}
    if type(seed := fields.get("seed")) is int and seed >= 0:
        return {**fields, **changed, "seed": seed + offset}
    return {**fields, **changed}
