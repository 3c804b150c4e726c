"""Slots in a target's prompt."""

from dataclasses import dataclass
from datetime import date

import pytest

from digline.core import Case, InputError
from digline.targets import ProviderTarget
from digline.testing import FakeModel


@dataclass
class Order:
    total: float
    _token: str = "secret"


VARS = {
    "name": "Ada",
    "user": {"name": "Ada", "tags": ["new", "vip"], "0": "zero"},
    "order": Order(12.5),
    "day": date(2026, 3, 1),
    "вопрос": "Почему?",
    "问题": "为什么",
    "प्रश्न": "क्यों",
    "คำถาม": "ทำไม",
    "first name": "Ada",
    "user-id": 7,
    "a.b": "flat",
    "echo": "{name} {{ name }}",
    "empty": float("nan"),
}


def filled(prompt):
    model = FakeModel("ok")
    ProviderTarget(model, prompt=prompt)(Case("c", VARS))
    return model.requests[0].text


@pytest.mark.parametrize(
    ("prompt", "text"),
    [
        ("{name} {{ name }} {{name }} { name }", "Ada Ada Ada Ada"),
        ("{user.name} {{ user.name }} {user[name]} {user['name']}", "Ada Ada Ada Ada"),
        ("{user.tags[1]} {user.tags.0} {user.0}", "vip new zero"),
        ("{order.total:.2f} {day:%d.%m.%Y} {name!r}", "12.50 01.03.2026 'Ada'"),
        ("{вопрос} {问题} {प्रश्न} {{ คำถาม }}", "Почему? 为什么 क्यों ทำไม"),
        ("{first name} {user-id} {a.b}", "Ada 7 flat"),
        ("{echo}", "{name} {{ name }}"),
        ('{"who": "{name}", "n": {"a": 1}}', '{"who": "Ada", "n": {"a": 1}}'),
        ('{"who":{"name":{name}}}', '{"who":{"name":Ada}}'),
        ("{{other}} {} {1,2} {a:1} {name: string} \\frac{1}{2}", "{other} {} {1,2} {a:1} {name: string} \\frac{1}{2}"),
    ],
)
def test_slots_are_filled_and_other_braces_stay(prompt, text):
    assert filled(prompt) == text


@pytest.mark.parametrize(
    ("prompt", "cause"),
    [
        ("{nmae}", "Did you mean 'name'"),
        ("{{ nmae }}", "Did you mean 'name'"),
        ("{usr.name}", "Did you mean 'user'"),
        ("{{ usr.name }}", "Did you mean 'user'"),
        ("{ответ}", "needs the variable"),
        ("{उत्तर}", "needs the variable"),
        ("{user.age}", "does not fit"),
        ("{user.tags[5]}", "does not fit"),
        ("{order._token}", "does not fit"),
        ("{name:.2f}", "does not fit"),
        ("{{name}}", "sent as it is"),
        ("{{user.name}}", "sent as it is"),
        ("{{ name | upper }}", "no filter"),
        ("{{ name|upper }}", "no filter"),
        ("{{name|upper}}", "no filter"),
        ("{% if name %}Hi{% endif %}", "no loops or conditions"),
        ("{empty}", "missing"),
    ],
)
def test_a_slot_is_never_sent_unfilled(prompt, cause):
    with pytest.raises(InputError, match=cause):
        filled(prompt)
