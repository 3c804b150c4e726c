"""The embedded model, on a tiny checkpoint with random weights and a loopback stand-in for the hub."""

import hashlib
import json
import pickle
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from huggingface_hub import constants
from safetensors.numpy import load_file, save_file
from tokenizers import Tokenizer

import digline_local
from digline.core import Case, ChoiceMatch, Decision, InputError, Suite, judge_prompt
from digline.run import execute
from digline.targets import ModelError
from digline.testing._server import Sent, _Handler
from digline_local import LocalClaimJudge, LocalDecisionTarget, LocalJudge, LocalTarget
from digline_local._cache import converted
from digline_local._checkpoint import read_tensors
from digline_local._engine import load
from plain_t5 import log_likelihood
from tiny_t5 import LIMIT, REPLY, build_tiny_t5

HELLO = Case("hello", prompt="Say hello.")


@pytest.fixture(scope="module", autouse=True)
def caches(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(constants, "HF_ASSETS_CACHE", str(tmp_path_factory.mktemp("assets")))
        patch.setattr(constants, "HF_HUB_CACHE", str(tmp_path_factory.mktemp("hub")))
        yield


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    return str(build_tiny_t5(tmp_path_factory.mktemp("tiny")))


@pytest.fixture
def hub(serve, monkeypatch):
    """`hub(folder)` serves that folder's files under any name. `hub(sent)` gives one reply to everything."""

    def start(content):
        def answer(received):
            if isinstance(content, Sent):
                return content
            file = content / received.path.rpartition("/")[2]
            headers = {"x-repo-commit": "c0ffee" * 6 + "0000", "connection": "close"}
            if not file.is_file():
                return Sent(404, b"", headers | {"x-error-code": "EntryNotFound"})
            return Sent(200, file.read_bytes(), headers | {"etag": hashlib.sha1(file.read_bytes()).hexdigest()})

        server = serve(answer)
        monkeypatch.setattr(_Handler, "do_HEAD", _Handler.do_GET, raising=False)
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "ENDPOINT", server.url)
        template = server.url + "/{repo_id}/resolve/{revision}/{filename}"
        # Older versions of the library keep a copy of their own.
        monkeypatch.setattr("huggingface_hub.file_download.HUGGINGFACE_CO_URL_TEMPLATE", template, raising=False)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        return server

    return start


def ask(model, document="It is here.", options=("yes", "no"), question="Is it here?"):
    criteria = options if isinstance(options, dict) else dict.fromkeys(options)
    return LocalDecisionTarget(model)(Case("a", documents=[document], decision=Decision(question, criteria)))


def edit(path, **fields):
    path.write_text(json.dumps(json.loads(path.read_text()) | fields))


def test_exports():
    assert digline_local.__all__ == ["LocalClaimJudge", "LocalDecisionTarget", "LocalJudge", "LocalTarget"]


@pytest.mark.parametrize(("gated", "tied", "shards"), [(True, False, 1), (False, True, 1), (True, True, 3)])
def test_a_converted_model_computes_what_t5_does(tmp_path, gated, tied, shards):
    folder = build_tiny_t5(tmp_path, gated=gated, tied=tied, shards=shards)
    engine, prompt = load(str(folder)), "The quick brown fox jumps over 13 lazy dogs. " * 4
    source = [*engine.vocabulary.encode(prompt), 1]
    single, longer = [[token] for token in range(3, 40, 4)], [[5, 9, 30], [40, 41]]
    for replies, end in ((single, []), (longer, [1])):
        expected = [log_likelihood(folder, source, reply + end) for reply in replies]
        assert engine.log_likelihoods(engine.source(prompt), replies) == pytest.approx(expected, abs=1e-3)


def test_half_precision_weights_are_read(tmp_path):
    save_file({"a": np.array([1.5, -2], np.float16)}, tmp_path / "model.safetensors")
    assert read_tensors(tmp_path)["a"].tolist() == [1.5, -2]
    header = json.dumps({"a": {"dtype": "BF16", "shape": [2], "data_offsets": [0, 4]}}).encode()
    (tmp_path / "model.safetensors").write_bytes(len(header).to_bytes(8, "little") + header + b"\xc0\x3f\x00\xc0")
    assert read_tensors(tmp_path)["a"].tolist() == [1.5, -2]


def test_text_is_greedy_free_and_counted(tiny):
    response = LocalTarget(tiny, api_key="unused")(HELLO)
    assert (response.output, response.cost_usd, response.metadata) == (REPLY, 0.0, {})
    assert response.usage["output_tokens"] == 5
    assert LocalTarget(tiny, system="Be brief.")(HELLO).usage["input_tokens"] > response.usage["input_tokens"]


def test_text_that_is_cut_says_so(tiny):
    response = LocalTarget(tiny, max_tokens=2)(HELLO)
    assert (response.output, response.metadata) == ("the answer", {"stop": "length"})


def test_a_temperature_samples(tiny):
    assert LocalTarget(tiny, temperature=50, max_tokens=20, prompt="Hi")(Case("a")).output != REPLY


@pytest.mark.parametrize("role", [LocalTarget, LocalDecisionTarget])
def test_timeout(tiny, role):
    with pytest.raises(ModelError, match="Raise `timeout`"):
        role(tiny, timeout=1e-9)(Case("a", decision=Decision("Is it?", {"yes": None, "no": None})))


@pytest.mark.parametrize("options", [["No", "Yes"], ["b", "a", "c"], ["red", "green"], [f"k{n}" for n in range(30)]])
def test_every_option_has_its_own_probability(tiny, options):
    response = ask(tiny, options=options)
    shares = response.decision.probabilities
    assert list(shares) == options
    assert len(set(shares.values())) == len(options)
    assert sum(shares.values()) == pytest.approx(1)
    assert response.decision.choice == max(shares, key=shares.get)
    assert response.usage["input_tokens"] > 10


def test_the_judges(tiny):
    prompt = judge_prompt("Judge.", rubric="Polite.", context=["It is here."], output="It is here. It is red.")
    judge, claims = LocalJudge(tiny), LocalClaimJudge(tiny)
    assert "slightly 0%, partly 0%, mostly 0%" in judge(prompt).reason
    assert claims(prompt).total == 2
    assert (judge.calls, judge.spent_usd, judge.unpriced_calls) == (1, 0.0, 0)
    assert judge._model._engine is claims._model._engine
    assert pickle.loads(pickle.dumps(judge))(prompt) == judge(prompt)


def test_a_run_warns_of_answers_that_mean_little(tiny):
    decision = Decision("Is it?", {"yes": None, "no": None}, accepted=["yes"])
    case = Case("a", documents=["Gjykata vendosi se i pandehuri nuk e ka kryer vjedhjen."], decision=decision)
    warnings = " ".join(execute(Suite("s", [case], [ChoiceMatch()]), LocalDecisionTarget(tiny)).warnings)
    assert "would not have replied with an option" in warnings
    assert "knows few of the words" in warnings


def test_long_input_is_read_whole_or_refused(tmp_path):
    folder = build_tiny_t5(tmp_path)
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.enable_truncation(16)
    tokenizer.save(str(folder / "tokenizer.json"))
    short, long = (ask(folder, "the " * 1030 + end * 70) for end in ("yes ", "no "))
    assert short.usage["input_tokens"] > 1100
    assert short.decision.probabilities != long.decision.probabilities
    with pytest.raises(ModelError, match=r"limit is 4,096\. Nothing is ever shortened"):
        ask(folder, "the " * LIMIT)


@pytest.mark.parametrize("text", ["I pandehuri nuk është fajtor.", "Подсудимый виновен.", "被告有罪"])
def test_a_foreign_language_is_refused_wherever_it_stands(tiny, text):
    english = "It is here. " * 100
    for call in (
        lambda: ask(tiny, f"{english}\n\n{text}"),
        lambda: ask(tiny, english, question=text),
        lambda: ask(tiny, english, options={"one": text, "two": "It is not."}),
        lambda: LocalTarget(tiny)(Case("a", prompt=text)),
        lambda: LocalClaimJudge(tiny)(judge_prompt("Judge.", context=[english], output=text)),
    ):
        with pytest.raises(ModelError, match="does not know the language or script"):
            call()


@pytest.mark.parametrize("text", ['“It’s here” — {"a": 1} ✓ § 5', "Zoë is not naïve.", "α is 5 µm", "a \ud800\x00"])
def test_stray_characters_are_not_refused(tiny, text):
    assert ask(tiny, text).decision


def test_unknown_symbols_stay_different(tiny):
    assert ask(tiny, "x ≤ 5").decision.probabilities != ask(tiny, "x ≥ 5").decision.probabilities
    assert ask(tiny, options=["👍", "👎"]).decision


@pytest.mark.parametrize("options", [["Zoë", "Zoe"], ["a b", "a  b"]])
def test_options_that_read_alike_are_refused(tiny, options):
    with pytest.raises(ModelError, match="cannot tell the options"):
        ask(tiny, options=options)


@pytest.mark.parametrize(
    "option", [{"base_url": "http://localhost:1"}, {"headers": {"a": "b"}}, {"extra_body": {}}, {"temperature": -1}]
)
def test_options_that_cannot_apply_are_refused(option):
    with pytest.raises(InputError, match=next(iter(option))):
        LocalJudge("google/flan-t5-base", **option)


def test_a_folder_is_converted_once_and_again_when_it_changes(tmp_path, capsys):
    name = str(build_tiny_t5(tmp_path))
    with ThreadPoolExecutor(4) as pool:
        (first,) = set(pool.map(converted, [name] * 4))
    before, identity = ask(name).decision, LocalJudge(name)._model._identity
    assert capsys.readouterr().err.count("Converting") == 1
    build_tiny_t5(tmp_path, seed=1)
    assert ask(name).decision != before
    assert LocalJudge(name)._model._identity != identity
    assert [path for path in first.parent.iterdir() if path.is_dir()] == [converted(name)]


def without_head(folder):
    tensors = load_file(folder / "model.safetensors")
    save_file({name: tensors[name] for name in tensors if name != "lm_head.weight"}, folder / "model.safetensors")


@pytest.mark.parametrize(
    ("damage", "said"),
    [
        (shutil.rmtree, "no such folder"),
        (lambda folder: (folder / "tokenizer.json").unlink(), "no tokenizer.json"),
        (lambda folder: (folder / "model.safetensors").unlink(), "no model.safetensors"),
        (lambda folder: (folder / "model.safetensors").write_text("version 1"), "cannot be read"),
        (lambda folder: (folder / "config.json").write_text("{"), "not a JSON object"),
        (lambda folder: edit(folder / "config.json", model_type="llama"), "'llama', and only T5"),
        (lambda folder: edit(folder / "config.json", architectures=["T5EncoderModel"]), "writes no text"),
        (lambda folder: edit(folder / "config.json", num_layers=1), "has no place"),
        (without_head, "lacks the weight lm_head"),
    ],
)
def test_an_unusable_folder_is_refused(tmp_path, damage, said):
    damage(folder := build_tiny_t5(tmp_path / "model"))
    with pytest.raises(InputError, match=said):
        ask(folder)


@pytest.mark.parametrize("shards", [1, 2])
def test_the_hub_is_asked_only_for_what_is_needed_and_only_once(tmp_path, hub, capsys, shards):
    server, name = hub(build_tiny_t5(tmp_path, shards=shards)), f"acme/tiny-{shards}"
    assert LocalTarget(name)(HELLO).output == REPLY
    asked = {received.path.rpartition("/")[2] for received in server.received}
    assert asked == {path.name for path in tmp_path.iterdir()} | {"model.safetensors"}
    assert not any("agent/" in received.headers["user-agent"] for received in server.received)
    printed = capsys.readouterr()
    assert f"Downloading {name}" in printed.err
    assert not printed.out
    server.received.clear()
    shutil.rmtree(constants.HF_HUB_CACHE)
    assert LocalTarget(name)(HELLO).output == REPLY
    assert not server.received


def test_another_architecture_is_refused_before_its_weights_are_downloaded(tmp_path, hub):
    edit(build_tiny_t5(tmp_path) / "config.json", model_type="gpt2")
    server = hub(tmp_path)
    with pytest.raises(InputError, match="only T5"):
        ask("acme/gpt")
    assert all(received.path.endswith("config.json") for received in server.received)


@pytest.mark.parametrize(
    ("sent", "said"),
    [
        (Sent(404, b"", {"x-error-code": "RepoNotFound"}), "no such model"),
        (Sent(403, b"", {"x-error-code": "GatedRepo"}), "is gated"),
        (Sent(0), "Check the connection"),
    ],
)
def test_a_failed_download_gives_the_cause(hub, monkeypatch, sent, said):
    hub(sent)
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    with pytest.raises(InputError, match=f"local:acme/absent: .*{said}"):
        ask("acme/absent")
