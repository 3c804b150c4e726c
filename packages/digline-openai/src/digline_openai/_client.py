"""The SDK finds the address, the key and what goes with it. digline's own connection sends."""

from functools import cached_property
from typing import Any

from digline.targets import NO_KEY, FoundKey, Model


def _sdk_client(**settings: Any) -> Any:
    """A client that reads the SDK's settings, and has no connection to send anything on."""
    import httpx2
    import openai

    http = httpx2.Client(transport=httpx2.BaseTransport(), trust_env=False)
    return openai.OpenAI(http_client=http, **settings)


class OpenAIModel(Model):
    provider = "openai"
    other_key_header = "api-key"  # Azure's.

    @cached_property
    def is_vendor(self) -> bool:
        return f".{self.hostname}".endswith(".api.openai.com")

    def _default_url(self) -> str:
        return str(_sdk_client(api_key=NO_KEY).base_url)

    def _find_key(self, is_needed: bool) -> FoundKey:
        if not self.is_vendor and not self._has_variables("OPENAI_"):
            return FoundKey("OPENAI_API_KEY")  # The SDK has nothing to find, and is slow to import.
        import openai

        try:
            key = _sdk_client().api_key.strip() if is_needed else None
        except openai.OpenAIError:
            if self.is_vendor:
                raise
            key = None
        usual = _sdk_client(api_key=NO_KEY).default_headers
        headers = {name: value for name, value in usual.items() if isinstance(value, str)}
        return FoundKey("OPENAI_API_KEY" if key else "OPENAI_CUSTOM_HEADERS", key, headers)
