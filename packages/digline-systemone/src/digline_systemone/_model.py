"""A System One endpoint: its address, its limits and the one request. Three hosts have presets."""

import re
from dataclasses import replace
from importlib import import_module
from typing import Any, ClassVar, TypedDict, Unpack, get_args

from digline.core import InputError
from digline.targets import Completion, Model, ModelError, ModelOptions, Request
from digline_systemone._body import ImageFormat, encode
from digline_systemone._errors import classify

PRICE_LISTS = {"api.typesafe.ai": "typesafe", "openrouter.ai": "openrouter"}
MAX_BYTES_WITH_PICTURES = 32 * 1024 * 1024


class Limits(TypedDict, total=False):
    """Options in a question, and bytes and questions in a request. `None` lifts a preset's limit."""

    max_options: int | None
    max_bytes: int | None
    max_questions: int | None


class Options(ModelOptions, Limits, total=False):
    """The shared options, the host's limits, and `image_format`: how it takes pictures.

    That is `base64` (Ollama), `data_url` (vLLM) or `assets` (TypeSafe, OpenRouter). Without one, a picture is an error,
    since a server may ignore a field that it does not know and answer all the same.
    """

    image_format: ImageFormat | None


class SystemOneModel(Model):
    provider = "systemone"
    asked_by = "questions"
    _advice_on_pictures = "If the server takes them, say how with `image_format`, or use a preset such as ollama."
    _pickled_attributes = (*Model._pickled_attributes, "_image_format")

    address: ClassVar[str | None] = None
    limits: ClassVar[Limits] = {}
    usual_image_format: ClassVar[ImageFormat | None] = None
    key_variable: ClassVar[str | None] = None
    """Where users usually keep the key of a host that requires one. It is named in errors, and never read."""

    def __init__(self, name: str, **options: Unpack[Options]) -> None:
        given: dict[str, Any] = {**self.limits, **options}
        self.max_options = _limit(given, "max_options", least=2)
        self.max_bytes = _limit(given, "max_bytes", least=1)
        # Questions are sent in batches of this size, so it never refuses anything.
        self.max_questions = _limit(given, "max_questions", least=1) or Model.max_questions
        image_format = given.pop("image_format", self.usual_image_format)
        if image_format not in (None, *get_args(ImageFormat)):
            raise InputError(f"image_format must be one of {', '.join(get_args(ImageFormat))}, got {image_format!r}.")
        self._image_format: ImageFormat | None = image_format
        self.takes_images = image_format is not None
        if given.get("temperature") is not None:
            raise TypeError("A System One model does not sample, so it takes no temperature.")
        if self.key_variable and not given.get("api_key"):
            raise InputError(
                f"{self.provider}:{name} needs an API key. In Python, pass api_key with the value of "
                f"{self.key_variable}; on the command line, set that variable or use --key-variable."
            )
        super().__init__(name, **given)
        if given.get("base_url") is None and self.address is None:
            raise InputError(
                f"{self.label} needs a base_url, such as http://localhost:8000 (on the command line: "
                f"{self.label}@http://localhost:8000). The presets ollama, openrouter and typesafe have their own."
            )

    def _default_url(self) -> str | None:
        return self.address

    def _price_list(self) -> str | None:
        return PRICE_LISTS.get(self.hostname)

    def _reports_cost(self) -> bool:
        return self._price_list() == "openrouter"

    def _advice(self) -> str:
        return "It takes a decision model on a System One server (Ollama: 0.35 or later)."

    def _open(self) -> None:
        import_module("digline_systemone._reply")  # Here, so that the time it takes is not a call's latency.

    def _classify(self, error: Exception, request: Request) -> ModelError | None:
        return classify(error, request.text) if isinstance(error, ModelError) else None

    def _check(self, request: Request) -> None:
        for question in request.questions:
            if self.max_options is not None and len(question.options) > self.max_options:
                raise _over(f"The question has {len(question.options)} options", self.max_options, "max_options")
        size = len(self._body(replace(request, images=())))
        if self.max_bytes is not None and size > self.max_bytes:
            raise _over(f"The request is {size} bytes", self.max_bytes, "max_bytes")
        if request.images and self.max_bytes is not None:
            size, limit = len(self._body(request)), max(self.max_bytes, MAX_BYTES_WITH_PICTURES)
            if size > limit:
                raise _over(f"The request is {size} bytes with its pictures", limit, "max_bytes")

    def _body(self, request: Request) -> bytes:
        return encode(self.name, request, self.extra_body, self._image_format)

    async def _complete(self, request: Request) -> Completion:
        from digline_systemone._reply import Reply, checked_for_cuts, completion_of

        body = self._body(request)
        reply = await self._post(_path_under(self.url), body)
        completion = completion_of(self._parsed(reply, Reply), request.questions)
        if self._price_list() != "typesafe":  # It refuses what is too long.
            completion = checked_for_cuts(completion, len(request.questions), len(body))
        return replace(completion, warnings=tuple(f"{self.label}: {warning}" for warning in completion.warnings))


def _limit(options: dict[str, Any], name: str, least: int) -> int | None:
    """Takes the limit out of `options`."""
    value = options.pop(name, None)
    if value is None or (type(value) is int and value >= least):
        return value
    raise InputError(f"{name} must be a whole number of at least {least}, or None, got {value!r}.")


def _over(what: str, limit: int, option: str) -> ModelError:
    return ModelError(f"{what} and the limit is {limit}, so it was not sent. If the host takes more, raise `{option}`.")


def _path_under(base_url: str) -> str:
    """What the base URL lacks of the endpoint's path."""
    path = base_url.partition("://")[2].partition("/")[2]
    last = path.rpartition("/")[2]
    if last in ("systemone", "decisions"):
        return ""
    return "/systemone" if re.fullmatch(r"v\d+", last) else "/v1/systemone"


class OllamaModel(SystemOneModel):
    provider = "ollama"
    address = "http://localhost:11434"
    usual_image_format = "base64"
    limits: ClassVar[Limits] = {"max_options": 26, "max_bytes": 64 * 1024, "max_questions": 64}


class OpenRouterModel(SystemOneModel):
    provider = "openrouter"
    address = "https://openrouter.ai/api/v1"
    usual_image_format = "assets"
    # It publishes no limits of its own, and no model behind it takes more options than this.
    limits: ClassVar[Limits] = {"max_options": 255}
    key_variable = "OPENROUTER_API_KEY"


class TypeSafeModel(SystemOneModel):
    provider = "typesafe"
    address = "https://api.typesafe.ai/v1"
    usual_image_format = "assets"
    limits: ClassVar[Limits] = {"max_options": 255, "max_bytes": 32 * 1024 * 1024}
    key_variable = "TYPESAFE_API_KEY"
