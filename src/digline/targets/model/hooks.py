"""What a plugin may set or override on a `Model`."""

from collections.abc import Collection, Mapping, Sequence
from typing import ClassVar, Literal

from digline.targets.model.completion import Completion, Request
from digline.targets.net.failures import ModelError
from digline.targets.net.keys import FoundKey


class ModelHooks:
    """The part of `Model` that a plugin writes. Only `_complete` is required."""

    name: str
    """The model's name, as the user gave it."""
    provider: ClassVar[str] = "custom"
    asked_by: Literal["text", "schema", "logprobs", "questions"] = "schema"
    """How it is asked a closed question. With `questions`, it also judges by answering them."""
    question_types: Collection[str] = frozenset({"choice", "yes_no", "levels"})
    """The `Question.type`s that it answers natively, when it is asked by `questions`."""
    takes_tools: bool = False
    """Whether `_complete` offers a request's tools to the model."""
    takes_images: bool = False
    """Whether `_complete` shows a request's pictures to the model."""
    takes_bounds: bool = False
    """Whether a request's schema may have `minimum`, `maximum` and `maxItems`, which many hosts refuse."""
    takes_choices: bool = False
    """Whether `_complete` asks the host to keep a reply to a request's `choices`."""
    _advice_on_pictures: ClassVar[str] = "Use a model that can."
    """The next step for a case with a picture, when it takes none."""
    max_questions: int = 64
    """The most questions in one request."""
    max_in_flight: int | None = None
    """The most requests at once, where that is fewer than a run's concurrency."""
    idempotent: bool = True
    """Whether a request that may have been served can be sent again."""
    other_key_header: ClassVar[str | None] = None
    """A header besides `authorization` in which a user may give the key. No other key is then sent."""
    _quirks: frozenset[str] = frozenset()
    """What the host is known to turn down, for `_post_adapted`."""
    _log_packages: ClassVar[Sequence[str]] = ()
    """The packages whose logs could show a key, besides HTTP clients and the one that is named as `provider` is."""
    _pickled_attributes: ClassVar[Sequence[str]] = ("name", "asked_by", "pricing", "_extra_body")
    """What a pickle keeps besides numbers, flags and frozensets. None of it may hold a key."""

    async def _complete(self, request: Request) -> Completion:
        """Make one request, with no retries. Let the SDK's or HTTP client's exceptions through."""
        raise NotImplementedError

    def _open(self) -> None:
        """Build the client or load the weights. Called once, in a thread, after the perimeter is checked."""

    def _default_url(self) -> str | None:
        """Where the client really goes when no `base_url` is given. `None` for a model in this process."""
        return None

    def _find_key(self, is_needed: bool) -> FoundKey | None:
        """What the SDK finds in the environment. Called once, before `_open`, unless the `api_key` is `NO_KEY`.
        A key `is_needed` unless the user named one: then only what goes with a key, such as ids, is wanted."""
        return None

    def _key_headers(self, key: str) -> Mapping[str, str]:
        """How `_post` sends a key, which may be `NO_KEY`."""
        return {"authorization": f"Bearer {key}"}

    def _check(self, request: Request) -> None:
        """Raise `ModelError` for a request over the host's limits, before anything is sent."""

    def _classify(self, error: Exception, request: Request) -> ModelError | None:
        """What an exception from `_complete` means, where this host or its SDK has ways of its own. `None` leaves it
        to digline, which knows HTTP statuses and the exceptions of httpx2, aiohttp and sockets."""
        return None

    def _quirks_in(self, error: ModelError) -> Sequence[str]:
        """The parts of a request that an error reply may object to, for `_post_adapted`."""
        return ()

    def _price_list(self) -> str | None:
        """The genai-prices provider id, when the endpoint is the vendor's own."""
        return None

    def _listed_name(self) -> str:
        """The model's name in that price list."""
        return self.name

    def _reports_cost(self) -> bool:
        """Whether every `Completion` has `cost_usd`, so that a cost limit can be kept without a price."""
        return False

    def _weights_stamp(self) -> str | None:
        """For a model on this machine, a mark that changes with its files, so that kept answers do not outlive them.
        Unlike its settings it may differ between machines, since baselines leave it out."""
        return None

    def _advice(self) -> str:
        """What to add to an error that suggests a wrong address."""
        return ""

    def _caveats(self) -> Sequence[str]:
        """Warnings for every run that uses this model, even one that is answered from the cache."""
        return ()
