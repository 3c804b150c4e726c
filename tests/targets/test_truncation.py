import pytest

from digline.core import Case
from digline.targets import ModelError
from digline_openai import OpenAIJudge, OpenAITarget
from wire import chat, error, said, script, verdict

# Each with fewer tokens than the most frugal tokenizers need for it.
TEXTS = {
    "English": ("The court found that the tenant had paid the rent on time. ", 12),
    "German": ("Das Bundesverfassungsgericht bestätigte die Entscheidung. ", 7),
    "Russian": ("Суд признал подсудимого виновным и назначил наказание. ", 9),
    "Chinese": ("中华人民共和国最高人民法院认为被告人无罪。", 7),
    "Thai": ("ศาลพิพากษาว่าจำเลยมีความผิดตามกฎหมาย", 9),
    "Vietnamese": ("Tòa án nhân dân đã tuyên bị cáo vô tội. ", 10),
    "a table": ("|" + "-" * 120 + "|" + " " * 80 + "\n", 5),
}


@pytest.mark.parametrize(("sentence", "tokens"), TEXTS.values(), ids=TEXTS)
def test_ordinary_text_raises_no_alarm(serve, sentence, tokens):
    server = serve(script(chat(usage=(tokens * 501, 1))))
    assert OpenAITarget("m", base_url=server.url)(Case("c", prompt=sentence * 501)).output == "ok"


@pytest.mark.parametrize("language", ["English", "Russian", "Chinese", "Thai"])
@pytest.mark.parametrize("read", [22, 1024], ids=["dropped", "cut"])
def test_a_prompt_that_was_not_all_read_is_an_error_and_is_billed(serve, language, read):
    judge = OpenAIJudge("m", base_url=serve(script(verdict(usage=(read, 5)))).url)
    with pytest.raises(ModelError, match=f"truncated.*only {read} tokens"):
        judge(TEXTS[language][0] * 500)
    assert judge.calls == 1


BORDERLINE = Case("c", prompt="Gjykata e shpalli fajtor të pandehurin. " * 100)


def test_a_count_that_fills_a_context_is_checked_with_a_longer_prompt(serve):
    server = serve(script(chat(usage=(1024, 1))))
    with pytest.raises(ModelError, match="truncated"):
        OpenAITarget("m", base_url=server.url)(BORDERLINE)
    first, second = server.received
    assert len(said(second)) > len(said(first)) and second.json["max_tokens"] == 1


@pytest.mark.parametrize("longer", [chat(usage=(1064, 1)), error(400, "exceeds the available context size")])
def test_a_prompt_of_exactly_1024_tokens_is_not_an_error(serve, longer):
    server = serve(script(chat(usage=(1024, 1)), longer))
    assert OpenAITarget("m", base_url=server.url)(BORDERLINE).output == "ok"
