import json
import subprocess
import sys
from pathlib import Path

import pytest

from digline.core import Disclosure, InputError
from digline.testing._server import Sent
from digline.workspace import Workspace
from wire import chat, said, target_and_judge

TOKEN = "tok-9f8e7d6c5b4a39281706"
CASES = 'cases = [{ id = "a", question = "Why?" }]\n'
CHECK = '[[assertions]]\ntype = "contains"\nneedle = "Echo"\n'
SERVICE = '[target]\nurl = "http://127.0.0.1:9/ask"\nbody = { q = "{question}" }\n'
MODEL = '[target]\nmodel = "openai:m@http://127.0.0.1:9/v1"\n'


@pytest.fixture
def opened(tmp_path):
    def open_suite(text):
        (tmp_path / "suite.toml").write_text(text)
        return Workspace(tmp_path).open(tmp_path / "suite.toml")

    return open_suite


@pytest.fixture
def problems(opened, tmp_path):
    def problems_of(text):
        with pytest.raises(InputError) as raised:
            opened(text)
        return [problem.replace(f"{tmp_path}/", "") for problem in raised.value.problems]

    return problems_of


def echo(received):
    return {"answer": f"Echo: {received.json['q']}"}


def test_a_service_and_a_model_side_by_side(digline, serve, monkeypatch):
    service, models = serve(echo), serve(target_and_judge)
    monkeypatch.setenv("RAG_TOKEN", TOKEN)
    Path("evals").mkdir()
    Path("evals/cases.csv").write_text("id,question,expected\na,Why?,Because\nb,How?,So\n")
    Path("evals/prompt.txt").write_text("Briefly: {question}")
    Path("evals/suite.toml").write_text(f"""
        name = "support"
        cases = "cases.csv"
        perimeter = ["127.0.0.1"]

        [judge]
        model = "openai:judge@{models.url}/v1"
        instructions = "Reason in Italian."
        pricing = {{ input_per_mtok = 1000, output_per_mtok = 0 }}

        [targets.live]
        url = "{service.url}/ask"
        body = {{ q = "{{question}}" }}
        output = "answer"
        key_variable = "RAG_TOKEN"

        [targets.plain]
        model = "openai:m@{models.url}/v1"
        prompt_file = "prompt.txt"
        pricing = "free"

        [[assertions]]
        type = "correctness"
        threshold = 0.7
    """)
    assert digline("check", "evals/suite.toml").code == 0 and not service.received
    result = digline("run", "evals/suite.toml", "--json")
    live, plain = result.json["targets"]
    assert (result.code, live["target"], plain["target"]) == (0, "live", "plain")
    assert (live["cost"]["judge"], plain["cost"]["target"]) == (
        {"calls": 2, "usd": 0.2, "unanswered": 0},
        {"calls": 2, "usd": 0, "unanswered": 0},
    )
    assert {received.headers["authorization"] for received in service.received} == {f"Bearer {TOKEN}"}
    assert "Briefly: Why?" in map(said, models.received)
    assert sum(b"Reason in Italian." in received.raw for received in models.received) == 4
    assert not any(TOKEN.encode() in received.raw for received in models.received)
    assert not any(TOKEN.encode() in file.read_bytes() for file in Path().rglob("*") if file.is_file())


def test_a_check_may_have_its_own_judge(digline, serve):
    def answer(received):
        counts_claims = received.json["model"] == "claims"
        return chat(json.dumps({"reason": "So."} | ({"supported": 1, "total": 1} if counts_claims else {"score": 1})))

    models = serve(answer)
    at, check = f"@{models.url}/v1", 'type = "relevance", threshold = 0.5'
    Path("evals").mkdir()
    Path("evals/rules.txt").write_text("Be strict.")
    Path("evals/suite.toml").write_text(f"""
        judge = "openai:shared{at}"
        target = {{ recorded = "answer" }}
        assertions = [
          {{ {check} }},
          {{ {check}, name = "own", judge = {{ model = "openai:own{at}", instructions_file = "rules.txt" }} }},
          {{ type = "faithfulness", threshold = 1, judge = "openai:claims{at}" }},
        ]
        [[cases]]
        prompt = "Why?"
        context = ["Because."]
        answer = "Because."
        [[cases.assertions]]
        type = "repeated"
        samples = 2
        assertion = {{ {check}, name = "again", judge = "openai:case{at}" }}
    """)
    refused = digline("run", "evals/suite.toml", "--perimeter", "localhost")
    assert refused.code == 64 and not models.received
    assert digline("run", "evals/suite.toml").code == 0
    asked = {received.json["model"]: b"Be strict." in received.raw for received in models.received}
    assert asked == {"shared": False, "own": True, "claims": False, "case": False}


def test_a_checks_judge_is_read_like_the_suites_and_never_from_a_file_of_cases(problems, tmp_path):
    check = {"type": "relevance", "threshold": 0.5, "judge": "openai:m@http://127.0.0.1:9/v1"}
    (tmp_path / "cases.json").write_text(json.dumps([{"question": "Why?", "assertions": [check]}]))
    in_file, key, unjudged = problems(f"""cases = "cases.json"
        assertions = [
          {{ type = "relevance", threshold = 0.5, judge = {{ model = "{check["judge"]}", api_key = "{TOKEN}" }} }},
          {{ type = "is_json", judge = "{check["judge"]}" }},
        ]
        {SERVICE}""")
    assert "cannot be named in a file of cases" in in_file
    assert key.startswith("suite.toml, line 3, assertions[1].judge.api_key: holds a key") and TOKEN not in key
    assert "is not an argument of is_json" in unjudged


def test_every_setting_reaches_the_suite(opened):
    suite = opened(f"""
        tenant = "acme"
        environment = "staging"
        samples = 3
        min_agreement = "2/3"
        max_errored = 0.1
        perimeter = ["localhost"]
        enforce = true
        allow_programs = ["git"]
        timeout = 5
        disclosure = {{ outputs = true }}
        user = {{ model = "openai:u@http://127.0.0.1:9/v1", max_turns = 2 }}
        run_assertions = [{{ type = "accuracy", over = "contains", threshold = 0.5 }}]
        [[cases]]
        id = "a"
        due = 2026-01-02
        assertions = [{{ type = "is_json" }}]
        {SERVICE}{CHECK}
    """).suite
    assert (suite.name, suite.tenant, suite.environment, suite.samples) == ("suite", "acme", "staging", 3)
    assert (suite.min_agreement, suite.max_errored, suite.timeout) == (2 / 3, 0.1, 5)
    assert (suite.perimeter, suite.enforce, suite.allow_programs) == (("localhost",), True, ("git",))
    assert (suite.disclosure, suite.user.max_turns) == (Disclosure(outputs=True), 2)
    assert suite.run_assertions[0].over == "contains"
    assert (suite.cases[0].vars, suite.cases[0].assertions[0].name) == ({"due": "2026-01-02"}, "is_json")


def test_a_simulated_user_talks_to_a_service(digline, serve):
    service, user = serve(echo), serve(lambda received: chat("Where is my parcel?"))
    suite = f"""
        cases = [{{ id = "a", goal = "Find a parcel." }}]
        user = {{ model = "openai:u@{user.url}/v1", max_turns = 2 }}
        target = {{ url = "{service.url}", body = {{ q = "{{question}}", before = "{{history}}" }}, output = "answer" }}
        {CHECK}
    """
    Path("suite.toml").write_text(suite.replace("{history}", "none"))
    assert "no way to carry" in digline("run", "suite.toml").err and not user.received
    Path("suite.toml").write_text(suite)
    assert digline("run", "suite.toml").code == 0
    assert [(got.json["q"], len(got.json["before"])) for got in service.received] == [
        ("Where is my parcel?", 0),
        ("Where is my parcel?", 2),
    ]


def test_a_log_is_graded_as_recorded_or_asked_again(digline, serve):
    service = serve(echo)
    messages = [{"role": "user", "content": "Why?"}, {"role": "assistant", "content": "No idea."}]
    Path("log.jsonl").write_text(json.dumps({"messages": messages}))
    Path("logged.toml").write_text(f'conversations = "log.jsonl"\n{CHECK}')
    live = f'[target]\nurl = "{service.url}"\nbody.q = "{{prompt}}"\noutput = "answer"\n'
    Path("again.toml").write_text(f'conversations = "log.jsonl"\n{live}{CHECK}')
    assert (digline("run", "logged.toml").code, digline("run", "again.toml").code) == (1, 0)
    assert [received.json for received in service.received] == [{"q": "Why?"}]


def test_a_logged_request_with_no_reply_is_an_error_and_the_rest_is_graded(digline):
    answered = [{"role": "user", "content": "Why?"}, {"role": "assistant", "content": "Echo."}]
    unanswered = [{"role": "user", "content": "How?"}]
    Path("log.jsonl").write_text("\n".join(json.dumps({"messages": item}) for item in (answered, unanswered)))
    Path("suite.toml").write_text(f'conversations = "log.jsonl"\n{CHECK}')
    result = digline("run", "suite.toml", "--json")
    assert (result.code, result.json["counts"]["pass"], result.json["counts"]["error"]) == (2, 1, 1)


def test_every_problem_is_listed_with_its_line_and_key(problems, tmp_path):
    (tmp_path / "cases.csv").write_text("id,question\na,Why?\na,How?\n")
    found = problems('''\
name = """two
lines = [not a key]"""  # A "comment" = 1
sampels = 2
max_errored = 7
cases = [
  "cases.csv",
  "case.csv",
  { id = "b", severity = "dire" },
]
judge = "opnai:qwen3"

[targets."the service"]
url = "http://localhost:9000/ask"
outptu = "answer"
sources = "passages[.id"
stream = "false"

[targets.plain]
model = "openai:m"
promt = "{question}"
max_tokens = 0

[[assertions]]
type = "corectness"

[[assertions]]
type = "correctness"
treshold = 0.7
perimeter = ["localhost"]
''')
    expected = [
        ("suite.toml, line 3, sampels:", "'samples'"),
        ("suite.toml, line 4, max_errored:", "from 0 to 1"),
        ("cases.csv, ", "is repeated"),
        ("suite.toml, line 7, cases[2]:", "'cases.csv'"),
        ("suite.toml, line 8, cases[3].severity:", "critical"),
        ("suite.toml, line 10, judge", "'openai'"),
        ("suite.toml, line 14, targets.the service.outptu:", "'output'"),
        ("suite.toml, line 15, targets.the service.sources:", "JMESPath"),
        ("suite.toml, line 16, targets.the service.stream:", "true or false"),
        ("suite.toml, line 20, targets.plain.promt:", "'prompt'"),
        ("suite.toml, line 21, targets.plain.max_tokens:", "1 or more"),
        ("suite.toml, line 24, assertions[1].type:", "'correctness'"),
        ("suite.toml, line 28, assertions[2].treshold:", "'threshold'"),
        ("suite.toml, line 29, assertions[2].perimeter:", "above the file's first [table]"),
    ]
    assert len(found) == len(expected), found
    for problem, (place, advice) in zip(found, expected, strict=True):
        assert problem.startswith(place) and advice in problem, problem


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (SERVICE + CHECK, "has no cases"),
        (CASES + CHECK, "has no target"),
        (CASES + '[target]\nulr = "http://localhost"\n', "Did you mean 'url'"),
        (CASES + SERVICE + 'model = "openai:m"\n', "more than one thing"),
        (CASES + SERVICE.replace("target", "targets"), "[targets.live]"),
        (CASES + SERVICE + SERVICE.replace("target", "targets.b"), "beside `targets`"),
        (CASES + SERVICE + '[[assertions]]\ntype = "relevance"\nthreshold = 0.5\n', "needs a judge"),
        (CASES + SERVICE + '[[assertions]]\ntype = "check"\nfunction = "os.system"\n', "is not known"),
        (CASES + SERVICE + "[target.headers]\nenforce = 'true'\n", "first [table]"),
        (SERVICE + '[[cases]]\nid = "a"\nperimeter = ["localhost"]\n', "first [table]"),
        (SERVICE + '[[cases]]\nid = "a"\n[[cases]]\nid = "a"\n', "line 7, cases[2].id: is repeated"),
        (CASES + "target.recorded = true\n", "has none"),
        (CASES + 'target.recorded = "qestion"\n', "Did you mean 'question'"),
        (CASES + MODEL + 'prompt_file = "none.txt"\n', "no such file"),
        (CASES + MODEL + "pricing = { input = 1 }\n", "input_per_mtok"),
        (CASES + 'perimeter = ["http://"]\n' + SERVICE, "line 2, perimeter"),
        (CASES + SERVICE + 'headers = { Authorization = "Bearer ${TOKEN}" }\n', "not expanded"),
        ('cases = "data\\new.csv"\n' + SERVICE, "backslash"),
        ("name = support\n", "line 1, column 8: is not valid TOML. Invalid value. Put text in quotes"),
        ("name = “support”\n", "curly quotes"),
        ('pattern = "\\d+"\n', "single quotes"),
        ("a = " + "[" * 5000 + "]" * 5000, "nested"),
    ],
    ids=range(22),
)
def test_mistakes_are_explained(problems, text, said):
    found = problems(text)
    assert any(said in problem for problem in found), found


@pytest.mark.parametrize(
    "text",
    [
        SERVICE + f'api_key = "{TOKEN}"',
        SERVICE + f'key_variable = "{TOKEN}"',
        SERVICE + f'headers = {{ Authorization = "Bearer {TOKEN}" }}',
        SERVICE + f'headers.X-API-Key = "{TOKEN}"',
        SERVICE.replace("{ q", f'{{ api_key = "{TOKEN}", q'),
        SERVICE.replace("/ask", f"/ask?token={TOKEN}"),
        SERVICE.replace("//", f"//me:{TOKEN}@"),
        MODEL + f'api_key = "{TOKEN}"',
        f'judge = "openai:m@http://127.0.0.1:9/v1?api-key={TOKEN}"\n' + SERVICE,
    ],
    ids=range(9),
)
def test_a_key_in_the_file_is_refused_and_not_repeated(problems, text):
    (problem,) = problems(CASES + text)
    assert "key_variable" in problem and TOKEN not in problem


def test_a_key_that_is_not_set_stops_only_the_target_that_needs_it(digline, serve):
    service = serve(echo)
    target = f'url = "{service.url}"\nbody.q = "{{question}}"\noutput = "answer"\n'
    Path("suite.toml").write_text(f'{CASES}[targets.a]\n{target}[targets.b]\n{target}key_variable = "UNSET"\n{CHECK}')
    refused = digline("run", "suite.toml")
    assert (refused.code, "UNSET" in refused.err, service.received) == (64, True, [])
    assert "UNSET" in digline("check", "suite.toml").out
    assert digline("run", "suite.toml", "--target", "a").code == 0


def test_an_address_and_headers_from_the_environment(digline, serve, monkeypatch):
    service = serve(echo)
    monkeypatch.setenv("URL", f"{service.url}/ask?code={TOKEN}")
    monkeypatch.setenv("SECRET", TOKEN)
    more = 'url_variable = "URL"\nheader_variables.X-Client-Secret = "SECRET"\noutput = "answer"\n'
    Path("suite.toml").write_text(CASES + SERVICE + more + CHECK)
    assert digline("run", "suite.toml").code == 0
    assert (service.received[0].path, service.received[0].headers["x-client-secret"]) == (f"/ask?code={TOKEN}", TOKEN)


# A service gets all that a model does.


def write_suite(service, body='q = "{question}"', more="", case=""):
    cases = "".join(f'[[cases]]\nid = "c{number}"\nquestion = "q{number}"\n{case}\n' for number in range(6))
    target = f'[target]\nurl = "{service.url}/ask"\nbody = {{ {body} }}\noutput = "answer"\n{more}\n'
    Path("suite.toml").write_text(cases + target + CHECK)


def test_a_cost_limit_stops_a_service_and_a_resume_repeats_nothing(digline, serve):
    service = serve(echo)
    write_suite(service)
    assert "`cost`" in digline("run", "suite.toml", "--max-cost", 1).err and not service.received
    write_suite(service, more="cost = 0.5")
    assert digline("run", "suite.toml", "--max-cost", 1, "--concurrency", 1).code == 2 and len(service.received) == 2
    resumed = digline("run", "suite.toml", "--resume", "--json")
    assert (resumed.code, resumed.json["cost"]["target"], len(service.received)) == (
        0,
        {"calls": 6, "usd": 3, "unanswered": 0},
        6,
    )


def test_the_cache_does_not_hide_a_broken_service(digline, serve):
    service = serve(lambda received: echo(received) if len(service.received) <= 6 else {})
    write_suite(service)
    assert digline("run", "suite.toml", "--cache").code == digline("promote").code == 0
    assert digline("run", "suite.toml", "--cache", "--compare").code != 0 and len(service.received) == 12


def test_a_session_is_never_cached_and_a_resume_goes_on_in_it(digline, serve):
    service = serve(echo)
    write_suite(service, 'q = "{question}", s = "{session}"', "cost = 1", 'follow_ups = ["And?"]')
    digline("run", "suite.toml", "--cache")
    digline("run", "suite.toml", "--cache", "--max-cost", 3, "--concurrency", 1)
    resumed = digline("run", "suite.toml", "--cache", "--resume")
    sessions = {}
    for received in service.received:
        sessions.setdefault(received.json["s"], []).append(received.json["q"])
    assert sorted(sessions.values()) == sorted([[f"q{number}", "And?"] for number in range(6)] * 2)
    assert resumed.code == 0 and "before the run was resumed" in " ".join((resumed.out + resumed.err).split())


def test_a_changed_address_or_body_is_named(digline, serve):
    first, second = serve(echo), serve(echo)
    write_suite(first)
    assert digline("run", "suite.toml").code == digline("promote").code == 0
    assert "CHANGED" not in digline("run", "suite.toml", "--compare").out
    write_suite(second)
    moved = digline("run", "suite.toml", "--compare").out
    write_suite(first, 'q = "{question}", k = 2')
    reworded = digline("run", "suite.toml", "--compare").out
    assert ("address" in moved, "body" in moved, "address" in reworded, "body" in reworded) == (
        True,
        False,
        False,
        True,
    )


def test_a_bad_token_is_one_message_and_is_stored_nowhere(digline, serve, monkeypatch):
    service = serve(lambda received: Sent(401, {"detail": f"Unknown: {received.headers['authorization']}"}))
    monkeypatch.setenv("RAG_TOKEN", TOKEN)
    write_suite(service, more='key_variable = "RAG_TOKEN"')
    result = digline("run", "suite.toml")
    told = result.out + result.err
    assert result.code == 2 and told.count("Unknown: ") == 1 and TOKEN not in told
    assert not any(TOKEN.encode() in file.read_bytes() for file in Path().rglob("*") if file.is_file())


def test_pytest_and_rejudge_take_a_toml_suite(digline, serve):

    service = serve(echo)
    write_suite(service)
    assert digline("run", "suite.toml").code == 0
    Path("suite.toml").write_text(Path("suite.toml").read_text().replace("Echo", "q0"))
    assert digline("rejudge", "suite.toml").code == 1 and len(service.received) == 6
    tested = subprocess.run([sys.executable, "-m", "pytest", "--digline", "suite.toml"], capture_output=True, text=True)
    assert "5 failed, 1 passed" in tested.stdout, tested.stdout + tested.stderr


def test_a_problem_has_its_line_after_texts_and_lists_that_look_like_keys_and_headings(problems):
    text = (
        'cases = [  # [not] = "a key"\n'
        '  { id = "a", question = """Is "it" = so?\n[target]\n""", grid = [\n[1]\n] },\n'
        '  { id = "b", question = "Why?", severity = "bad" },\n'
        "]\n"
        "[[assertions]]\n"
    )
    found = problems(text + SERVICE)
    assert [problem.split(":")[0] for problem in found] == [
        "suite.toml, line 7, cases[2].severity",
        "suite.toml, line 9, assertions[1]",
    ]
