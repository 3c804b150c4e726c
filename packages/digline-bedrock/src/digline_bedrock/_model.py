"""A request as Converse takes it."""

import json
from collections.abc import Mapping, Sequence
from functools import partial
from importlib import import_module
from typing import Any, Unpack
from urllib.parse import quote

from digline.targets import Completion, ModelError, ModelOptions, Request
from digline_bedrock._client import BedrockModel
from digline_bedrock._conversation import check_pictures, offers_tools, system_blocks, tool_config, turns
from digline_bedrock._errors import classify, quirks_in
from digline_bedrock._names import is_managed_prompt, reach, short_id

MAX_TOKENS = 4096
"""A limit is always sent, since without one a request reserves the model's maximum from the quota. It leaves room
for models that think by default."""

_MERGED = ("inferenceConfig", "outputConfig", "toolConfig")
_SET_BY_A_MANAGED_PROMPT = ("additionalModelRequestFields", "inferenceConfig", "system", "toolConfig")


class ConverseModel(BedrockModel):
    asked_by = "schema"
    takes_tools = True
    takes_images = True

    def __init__(self, name: str, *, region: str | None = None, **options: Unpack[ModelOptions]) -> None:
        super().__init__(name, region=region, **options)
        if self.temperature is not None and not 0 <= self.temperature <= 1:
            raise ValueError(f"Bedrock takes a temperature from 0 to 1, got {self.temperature!r}.")
        for field in _MERGED:
            if not isinstance(self.extra_body.get(field, {}), Mapping):
                raise TypeError(f"The {field} in extra_body must be a mapping.")
        if not isinstance(self.extra_body.get("system", []), list | tuple):
            raise TypeError('The system in extra_body must be a list of blocks, such as [{"text": "Be brief."}].')
        if is_managed_prompt(name):
            given = [option for option in ("max_tokens", "temperature") if options.get(option) is not None]
            if given := given + [field for field in _SET_BY_A_MANAGED_PROMPT if field in self.extra_body]:
                raise ValueError(f"A managed prompt takes no {given[0]} with a request. Set it in Prompt management.")
            self._quirks = frozenset({"system"})

    def _open(self) -> None:
        import_module("digline_bedrock._reply")  # Here, so that the time it takes is not a call's latency.

    def _price_list(self) -> str | None:
        return "aws" if self.is_vendor else None

    def _listed_name(self) -> str:
        return short_id(self.name)

    def _caveats(self) -> Sequence[str]:
        where = reach(self.name)
        return [f"{self.label} {where}. The perimeter checks only the host that they are sent to."] if where else []

    def _classify(self, error: Exception, request: Request) -> ModelError | None:
        return classify(error, request) if isinstance(error, ModelError) else None

    def _advice(self) -> str:
        if self.hostname.startswith("bedrock."):
            return "Converse is served by bedrock-runtime.REGION.amazonaws.com."
        if self.url.endswith("/openai/v1"):
            return "Leave /openai/v1 out of the base URL, or use the OpenAI plugin there."
        return ""

    def _check(self, request: Request) -> None:
        # A final assistant turn is a prefill, which some models reject and others continue.
        roles = [message["role"] for message in request.messages if message["role"] != "system"]
        if not roles or roles[-1] == "assistant":
            raise ModelError("The conversation must end in a user's message.")
        if offers_tools(request) and is_managed_prompt(self.name):
            raise ModelError("A managed prompt takes no `tools` with a request. Use the model's own id.")
        check_pictures(request)

    async def _complete(self, request: Request) -> Completion:
        from digline_bedrock._reply import Reply, charged_apart, completion_of, price_context

        path = f"/model/{quote(self.name, safe='')}/converse"
        reply = self._parsed(await self._post_adapted(path, partial(self._body, request)), Reply)
        return self._priced(completion_of(reply), price_context(reply), **charged_apart(reply))

    def _quirks_in(self, error: ModelError) -> list[str]:
        return quirks_in(error)

    def _body(self, request: Request, quirks: frozenset[str]) -> bytes:
        default_limit = min([MAX_TOKENS, *(int(quirk) for quirk in quirks if quirk.isdigit())])
        body: dict[str, Any] = {"messages": turns(request, quirks)}
        system = [*self.extra_body.get("system", ()), *(() if "system" in quirks else system_blocks(request))]
        if system:
            body["system"] = system
        body["inferenceConfig"] = {"maxTokens": 1 if request.max_tokens == 1 else self.max_tokens or default_limit}
        if request.temperature is not None and "temperature" not in quirks:
            body["inferenceConfig"]["temperature"] = request.temperature
        if is_managed_prompt(self.name):
            del body["inferenceConfig"]
        if offers_tools(request):
            body["toolConfig"] = tool_config(request)
        if request.schema is not None:
            structure = {"jsonSchema": {"name": "reply", "schema": json.dumps(request.schema)}}
            body["outputConfig"] = {"textFormat": {"type": "json_schema", "structure": structure}}
        return json.dumps(self._with_extra_body(body)).encode()

    def _with_extra_body(self, body: dict[str, Any]) -> dict[str, Any]:
        merged = dict(body)
        for name, value in self.extra_body.items():
            if name in _MERGED:
                merged[name] = {**body.get(name, {}), **value}
            elif name not in ("messages", "system"):
                merged[name] = value
        if "toolConfig" in body:
            own = self.extra_body.get("toolConfig", {}).get("tools", ())
            merged["toolConfig"] = {**merged["toolConfig"], "tools": [*body["toolConfig"]["tools"], *own]}
        return merged
