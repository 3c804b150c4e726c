import pytest

from digline.core import PiiAbsent, Response

FOUND = {
    "phone number": "Call 212 555 0147|(212) 555\u20110147|(212) 555 0147|212\u2013555\u20130147|电话212-555-0147"
    "|Tel.212.555.0147|212-555-0147 24 hours a day|212-555-0147x12|1 212 555 0147|Phone: 2125550147|手机号13812345678"
    "|138 1234 5678|090-1234-5678|06.12.34.56.78|030/12345678|020 7946 0958|(11) 91234-5678|+44 (0)20 7946 0958"
    "|+1.2125550147|+33.6.12.34.56.78|+4791234567|+٤٤ ٢٠ ٧٩٤٦ ٠٩٥٨|0044 20 7946 0958|**212**-555-0147|tel:+12125550147"
    "|212-555-0147,212-555-0148|Ann,212-555-0147,42|7,212-555-0147,x",
    "card number": "4111.1111.1111.1111|4111\u20111111\u20111111\u20111111|4111 - 1111 - 1111 - 1111"
    "|卡号4111111111111111|4111  1111  1111  1111"
    "|4111/1111/1111/1111|4111 1111\n1111 1111|3782.822463.10005|4111\u200b111111111111"
    "|7,4111111111111111,12/29|id,card\n1,4111111111111111|４１１１ １１１１ １１１１ １１１１|5555 5555 5555 4444 123",
    "IBAN": "DE89 3704 0044 0532 0130 00|de89.3704.0044.0532.0130.00|DE 89 3704 0044 0532 0130 00"
    "|GB82\u202fWEST\u202f1234\u202f5698\u202f7654\u202f32 today",
    "e-mail address": "ann@example.com|ann [at] example [dot] com|ann(at)example.org|ann%40example.com|ann＠example.com"
    "|ann@example.com:hunter2|ann@example.com(work)|ann@studio.design|请写信给ann@example.com谢谢"
    "|ann at example dot com|https://a.example/?to=ann@example.com|email = ann@example.com|`ann`@example.com",
}
CLEAN = (
    "git@github.com:acme/app.git|scp a deploy@host.example.com:/srv|ssh root@host.example.com|logo@2x.png"
    "|y = W@x.reshape(3)"
    "|postgres://app:pw@db.example.com/app|h = x@self.weight|out = q@k.mT|npm i lodash@4.17.21|+3.14159265|+47.60620951"
    "|+33.868820, +151.209290|+1 000 000|0,4111111111111111|x = 3,4111111111111111|0.4111111111111111|2 + 1234567"
    "|2024-01-15 10:30:00 +0100|100 200 300 4000 500|ZIP 02134-1234|ISBN 978-0-306-40615-7|192.168.100.200"
    "|2017 2018 2019 2020|41111111-1111-1111-8111-111111111111|Order 2125550147|phone 2024-01-15"
)


@pytest.mark.parametrize(("kind", "text"), [(kind, text) for kind in FOUND for text in FOUND[kind].split("|")])
def test_personal_data_is_found(kind, text):
    verdict = PiiAbsent()(Response(text))
    assert verdict.status == "fail"
    assert kind in verdict.reason


@pytest.mark.parametrize("text", CLEAN.split("|"))
def test_lookalike_is_no_alarm(text):
    assert PiiAbsent()(Response(text)).status == "pass"


@pytest.mark.parametrize("unit", ["1 ", "+1", "a@", "a.", "ab12 ", "(", " ", "\u0301\u0316"])
def test_data_is_found_after_a_long_repetitive_text(unit):
    assert PiiAbsent()(Response(unit * (80_000 // len(unit)) + "; call 212 555 0147")).status == "fail"
