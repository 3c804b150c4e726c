"""What the four roles share: each holds a model."""

from collections.abc import Sequence
from typing import Any, ClassVar

from digline.calls._role import Role
from digline.core import Answer, Response
from digline.core._values.plain import digest
from digline.core._values.rule import Actor
from digline.targets._model.caller import Caller
from digline.targets._model.model import Model
from digline.targets._model.wire import Completion


class Holder(Role):
    """Built from a `Model`, or from a name and options when a plugin has set `model_class`."""

    model_class: ClassVar[type[Model] | None] = None

    def __init__(self, model: str | Model, **options: Any) -> None:
        kind = type(self).__name__
        if isinstance(model, Model):
            if options:
                raise TypeError(f"{kind} was given a Model, so pass {', '.join(options)} to that instead.")
        elif self.model_class is None:
            raise TypeError(f"{kind} needs a Model. To name one, use a plugin's class, such as OpenAIJudge.")
        else:
            model = self.model_class(model, **options)
        self._model = model
        self._caller = Caller(model)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._model.name!r})"

    def _models(self) -> Sequence[Model]:
        return [self._model]

    def _actor(self) -> Actor:
        return Actor(self._model.label, digest(self._wording()), digest(self._model._settings()))

    def _wording(self) -> Any:
        """The prompts that this role adds to a case."""
        return None


def response_from(
    completion: Completion, output: str, asked: str, answer: Answer | None = None, **metadata: Any
) -> Response:
    names = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens")
    usage = {name: used for name in names if (used := getattr(completion, name))}
    return Response(output, asked, completion.cost_usd, completion.latency_ms, usage or None, metadata, decision=answer)
