"""The keys of each table, and the kind of value that each takes. A key comes after those that it depends on."""

from dataclasses import dataclass, fields
from typing import Any

from digline.core import Disclosure
from digline.targets import ModelPrice


@dataclass(frozen=True)
class Kind:
    """What a key takes: in `words` for messages, as `types`, and as the types of its `items` if those are limited."""

    words: str
    types: tuple[type, ...]
    items: tuple[type, ...] = ()

    def fits(self, value: Any) -> bool:
        held = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
        return type(value) in self.types and (not self.items or all(type(item) in self.items for item in held))


TEXT = Kind("text in quotes", (str,))
SWITCH = Kind("true or false, without quotes", (bool,))
WHOLE = Kind("a whole number", (int,))
NUMBER = Kind("a number", (int, float))
RATIO = Kind('a number, or a ratio such as "2/3"', (int, float, str))
TEXTS = Kind('a list of texts, such as ["a", "b"]', (list, str), (str,))
TABLE = Kind("a table", (dict,))
TABLE_OF_TEXTS = Kind("a table whose values are texts in quotes", (dict,), (str,))
TABLES = Kind("a list of tables, each under a heading in [[double brackets]]", (list, dict))
ROLE = Kind("a table, or a model as PROVIDER:MODEL[@BASE_URL]", (dict, str))

KEY_NAMES = frozenset({"api_key", "apikey", "key", "token", "api_token", "bearer", "secret", "password", "auth"})
"""What people call an API key. None is allowed in a suite."""

SETTINGS = {
    "name": TEXT,
    "tenant": TEXT,
    "environment": TEXT,
    "samples": WHOLE,
    "confirm": WHOLE,
    "min_agreement": RATIO,
    "max_errored": RATIO,
    "grade_cut_answers": SWITCH,
    "perimeter": TEXTS,
    "enforce": SWITCH,
    "allow_programs": TEXTS,
    "timeout": NUMBER,
    "version": TEXT,
}
SUITE_KEYS = SETTINGS | {
    "cases": Kind("a file's name, a list of them, or tables under [[cases]]", (str, list), (str, dict)),
    "conversations": Kind("a log's name, or a list of them", (str, list), (str,)),
    "assertions": TABLES,
    "run_assertions": TABLES,
    "disclosure": TABLE,
    "judge": ROLE,
    "claim_judge": ROLE,
    "user": ROLE,
    "target": ROLE,
    "targets": Kind("tables with names, such as [targets.live]", (dict,)),
}
DISCLOSURE_KEYS = {field.name: SWITCH for field in fields(Disclosure)}
PRICE_KEYS = {field.name: NUMBER for field in fields(ModelPrice)}

_CONNECTION_KEYS = {
    "headers": TABLE_OF_TEXTS,
    "header_variables": TABLE_OF_TEXTS,
    "key_variable": TEXT,
    "verify": Kind("the name of a CA file, or true or false", (str, bool)),
    "timeout": NUMBER,
    "max_reply_bytes": WHOLE,
    "requests_per_minute": NUMBER,
    "tokens_per_minute": NUMBER,
}
HTTP_KEYS = {
    "url": TEXT,
    "url_variable": TEXT,
    "method": TEXT,
    **_CONNECTION_KEYS,
    "body": Kind("a table, a list or text", (dict, list, str)),
    **dict.fromkeys(("output", "context", "sources", "tool_calls", "session"), TEXT),
    "cost": Kind("a path into the reply, or a number of dollars", (str, int, float)),
    "stream": Kind("true or false, or a protocol's name in quotes", (bool, str)),
    "last_event": Kind("an event's name in quotes, or false", (str, bool)),
    "text_events": TEXTS,
    "answer_statuses": Kind("a list of HTTP statuses, such as [400, 403]", (list,), (int,)),
    "login": TABLE,
    "key_header": TEXT,
    "idempotent": SWITCH,
}
LOGIN_KEYS = {
    **dict.fromkeys(("url", "url_variable", "output"), TEXT),
    **dict.fromkeys(("headers", "header_variables", "body_variables"), TABLE_OF_TEXTS),
    "body": TABLE,
}
_MODEL_KEYS = {
    "model": TEXT,
    "base_url": TEXT,
    **_CONNECTION_KEYS,
    "max_tokens": WHOLE,
    "temperature": NUMBER,
    "extra_body": TABLE,
    "pricing": Kind('a table of prices, or "free"', (dict, str)),
    "native": SWITCH,
}
MODEL_TARGET_KEYS = _MODEL_KEYS | {
    **dict.fromkeys(("prompt", "prompt_file", "system", "system_file", "template", "template_file"), TEXT),
    "require_probabilities": SWITCH,
    "tools": Kind("a list of tables, each a tool's schema", (list,), (dict,)),
    "tool_choice": TEXT,
}
JUDGE_KEYS = _MODEL_KEYS | {"instructions": TEXT, "instructions_file": TEXT}
RECORDED_KEYS = {"recorded": Kind("true, or the name of the cases' column that has the answers", (bool, str))}
USER_KEYS = {"max_turns": WHOLE}
