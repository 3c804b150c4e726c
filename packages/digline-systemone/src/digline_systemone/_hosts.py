"""The hosts that have a preset, each with its address and published limits."""

from typing import ClassVar

from digline_systemone._model import Limits, SystemOneModel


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
