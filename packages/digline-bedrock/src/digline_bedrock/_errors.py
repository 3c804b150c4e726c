"""What Bedrock's errors mean. It names each in a header."""

import re

from digline.targets import ModelError, Request

_BAD_CREDENTIALS = (
    "UnrecognizedClient",
    "InvalidSignature",
    "IncompleteSignature",
    "ExpiredToken",
    "MissingAuthenticationToken",
)
_UNSIGNED = re.compile(r"missing authentication token|authorization header is missing")
_DAILY_QUOTA = re.compile(r"per day")
_NO_SUCH_MODEL = re.compile(r"model identifier is invalid|on-demand throughput|action doesn.t support the model")
_TOO_LONG = re.compile(r"input is too long|too many input tokens|prompt is too long")
_UPSTREAM_FAULT = re.compile(r'"originalstatuscode": ?(?:408|429|5\d\d)')

_QUIRKS = {
    "temperature": re.compile(r"temperature"),
    "system": re.compile(r"(?:n.t|not) support system"),
    "status": re.compile(r"toolresult\.status|\bstatus field"),
    "text_beside_tools": re.compile(r"blocks cannot be provided in the same turn"),
}
"""What a model may turn down, and how Bedrock says so."""
_TOKEN_LIMIT = re.compile(r"model limit of ([1-9]\d{0,6})\b")


def classify(error: ModelError, request: Request) -> ModelError | None:
    """What an error reply means, where its status alone would mislead."""
    name = (error.headers or {}).get("x-amzn-errortype", "").partition(":")[0].removesuffix("Exception")

    def says(sign: re.Pattern[str]) -> bool:
        return bool(sign.search(error.body[:4000].lower())) and not sign.search(request.text.lower())

    named = ModelError(f"{name}Exception, {error.summary}" if name else error.summary, retry_after=error.retry_after)
    if name in _BAD_CREDENTIALS or (error.status == 403 and says(_UNSIGNED)):
        named.status = 401  # AWS says 403 where HTTP has 401, and so does a gateway in front of it.
        return named.meaning("fatal", "Check the AWS credentials, the Region and this machine's clock.")
    if name == "AccessDenied":
        return named.meaning("missing", "Check that these credentials may call bedrock:InvokeModel on it.")
    if name == "ResourceNotFound" or (name == "Validation" and says(_NO_SUCH_MODEL)):
        advice = "Check the model's id and the Region. Many models are served only by a profile, such as eu.MODEL."
        return named.meaning("missing", advice)
    if name == "Validation" and says(_TOO_LONG):
        return named
    if name == "Throttling" and says(_DAILY_QUOTA):
        return named.meaning("fatal", "Resume the run when the day's quota is back.")
    if name == "ModelNotReady":
        return named.meaning("starting")
    if name == "ModelError" and says(_UPSTREAM_FAULT):
        return named.meaning("transient")
    return None


def quirks_in(error: ModelError) -> list[str]:
    """The parts of a request that an error reply may object to. The most that the model can write is a number."""
    said = error.body[:2000].lower() if error.status == 400 else ""
    return _TOKEN_LIMIT.findall(said) + [name for name, sign in _QUIRKS.items() if sign.search(said)]
