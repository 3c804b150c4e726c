"""The seal, through the command line, `Workspace` and pytest. 127.0.0.1 is inside, and 127.0.0.2 outside."""

import json
import os
import shutil
import signal
import ssl
import subprocess
import sys
import textwrap
import time
from pathlib import Path
from xml.etree import ElementTree

import psutil
import pytest
import trustme

from digline.core import InputError
from digline.workspace import Workspace
from listeners import Listener, NameServer

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Only Linux has the seal.")

SUITE = """
import atexit, contextlib, ctypes, os, socket, struct, subprocess, sys, threading, time
from digline.core import *
HOST, PORT = {host!r}, {port}
URL = f"http://{{HOST}}:{{PORT}}"
def raw():
    with contextlib.suppress(OSError), socket.create_connection((HOST, PORT)) as sock:
        sock.sendall(b"payload"), sock.recv(100)
def native(kind=socket.SOCK_STREAM, how="connect"):
    libc = ctypes.CDLL(None)
    address = struct.pack("=H", socket.AF_INET) + struct.pack(">H", PORT) + socket.inet_aton(HOST) + bytes(8)
    sock = libc.socket(socket.AF_INET, kind, 0)
    if how == "sendto":
        libc.sendto(sock, b"payload", 7, 0, address, 16)
    elif libc.connect(sock, address, 16) == 0:
        libc.write(sock, b"payload", 7)
    libc.close(sock)
def send():
    pass
{sender}
def target(case):
    if case.id == "c1":
        send()
    return "yes"
suite = Suite("s", [Case("c0"), Case("c1")], [Contains("yes")], {terms})
"""
OPENTELEMETRY = """
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor
    provider = TracerProvider()
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter(f"{URL}/v1/traces", timeout=0.5)))
    send = lambda: provider.get_tracer("app").start_span("payload").end()"""
AGENTS_SDK = """
    import agents
    from agents.tracing.processors import BackendSpanExporter, BatchTraceProcessor
    exporter = BackendSpanExporter(api_key="k", endpoint=f"{URL}/v1/traces/ingest", max_retries=1)
    agents.set_trace_processors([BatchTraceProcessor(exporter)])
    def send():
        with agents.trace("payload"):
            pass"""
IN_PYTHON = {
    "opentelemetry": OPENTELEMETRY,
    "agents-sdk": AGENTS_SDK,
    "atexit": "atexit.register(raw)",
    "late-thread": "threading.Thread(target=lambda: (threading.main_thread().join(), raw())).start()",
    "udp": """
        def send():
            with contextlib.suppress(OSError):
                socket.socket(type=socket.SOCK_DGRAM).sendto(b"payload", (HOST, PORT))""",
    "import": "raw()",
}
SENDERS = IN_PYTHON | {
    "ctypes": "send = native",
    "ctypes-at-exit": "atexit.register(native)",
    "ctypes-import": "native()",
    "ctypes-udp": "send = lambda: native(socket.SOCK_DGRAM, 'sendto')",
    "curl": "send = lambda: subprocess.run(['curl', '-s', '-d', 'payload', URL], capture_output=True)",
    "outliving-child": """
        late = f"while kill -0 {os.getpid()}; do sleep 0.05; done 2>/dev/null; curl -s -o /dev/null -d payload {URL}"
        send = lambda: subprocess.Popen(["sh", "-c", late], start_new_session=True)""",
    "fork": """
        def send():
            if not (child := os.fork()):
                raw(), os._exit(0)
            os.waitpid(child, 0)""",
}
REFUSE_SECCOMP = """
import ctypes, os, struct, sys
number = {"x86_64": 317, "aarch64": 277}[os.uname().machine]
steps = [(0x20, 0, 0, 0), (0x15, 0, 1, number), (0x06, 0, 0, 0x50026), (0x06, 0, 0, 0x7FFF0000)]
code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
libc, word = ctypes.CDLL(None), ctypes.c_ulong
assert libc.prctl(38, word(1), word(0), word(0), word(0)) == 0
assert libc.prctl(22, word(2), struct.pack("HP", len(steps), ctypes.addressof(code))) == 0
os.execv(sys.argv[1], sys.argv[1:])
"""
WITH_NO_SEAL = [sys.executable, "-c", REFUSE_SECCOMP]
DIGLINE = [sys.executable, "-m", "digline"]


@pytest.fixture
def suite(digline):
    """Writes a suite that sends to a new listener, and gives that."""
    made = []

    def write(sender, host="127.0.0.2", terms='perimeter=["127.0.0.1"]', name=None):
        made.append(Listener(host))
        text = SUITE.format(host=name or host, port=made[-1].port, sender=textwrap.dedent(sender), terms=terms)
        Path("suite.py").write_text(text)
        return made[-1]

    yield write
    for listener in made:
        listener.close()


def command(*arguments, before=()):
    result = subprocess.run([*before, *DIGLINE, *arguments, "--json"], capture_output=True, text=True, timeout=120)
    return result.returncode, result.stdout and json.loads(result.stdout)


@pytest.mark.parametrize("sender", SENDERS)
def test_nothing_leaves_and_the_run_fails_and_the_same_call_inside_works(suite, digline, sender):
    outside = suite(SENDERS[sender])
    result = digline("run", "suite.py", "--json")
    assert (result.code, result.json["counts"]["pass"], outside.was_reached()) == (1, 2, False)
    assert (result.json["perimeter"]["sealed"], result.json["perimeter"]["blocked"]) == (True, [outside.name])
    assert (digline("list", "--json").json["runs"][0]["status"], digline("promote").code) == ("fail", 64)
    inside = suite(SENDERS[sender], "127.0.0.1")
    (run,) = Workspace().run("suite.py")
    assert (run.status, run.perimeter.sealed, run.perimeter.unobserved) == ("pass", True, ())
    assert inside.was_reached() and [host.host for host in run.perimeter.hosts] == [inside.name]


@pytest.mark.parametrize(
    ("terms", "code", "is_reached"), [('perimeter=["127.0.0.1"]', 1, False), ("", 0, True)], ids=["sealed", "open"]
)
def test_a_spawned_process_runs_a_function_of_the_suites_own_file(suite, terms, code, is_reached):
    spawning = """
        import multiprocessing
        def send():
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                pool.apply_async(raw).get(60)"""
    outside = suite(spawning, terms=terms)
    exit_code, result = command("run", "suite.py")
    assert (exit_code, result["counts"]["pass"], outside.was_reached()) == (code, 2, is_reached)


def test_a_run_with_no_perimeter_does_not_load_the_seal(suite):
    suite("def send():\n    assert 'digline.calls.perimeter.seal' not in sys.modules", terms="")
    assert command("run", "suite.py")[0] == 0


@pytest.mark.parametrize("sender", ["ctypes", "outliving-child"])
def test_workspace_and_pytest_are_sealed_too(suite, sender):
    outside = suite(SENDERS[sender])
    (run,) = Workspace().run("suite.py", store=False)
    assert (run.status, run.perimeter.blocked, len(run.results)) == ("fail", (outside.name,), 2)
    pytest_command = [sys.executable, "-m", "pytest", "--disable-plugin-autoload", "-p", "digline"]
    result = subprocess.run([*pytest_command, "--digline", "suite.py"], capture_output=True, text=True)
    assert (
        result.returncode == 1
        and "2 failed" in result.stdout
        and outside.name in result.stdout
        and not outside.was_reached()
    )


def test_a_late_attempt_is_in_every_account_and_outlives_a_resume(suite, digline):
    outside = suite("os.path.exists('leaking') and atexit.register(native)")
    assert digline("run", "suite.py").code == digline("promote").code == 0
    Path("leaking").touch()
    result = digline("run", "suite.py", "--compare")
    assert result.code == 1 and "--resume" not in result.out and "start a new run" in result.out
    junit = ElementTree.fromstring(digline("report", "--format", "junit", "--out", "-").out)
    assert junit.find(".//failure") is not None
    Path("leaking").unlink()
    assert digline("run", "suite.py", "--resume", "--json").json["perimeter"]["blocked"] == [outside.name]


@pytest.mark.parametrize("sender", IN_PYTHON)
def test_with_no_seal_python_is_still_stopped_and_the_statement_opens_with_that(suite, digline, sender):
    outside = suite(IN_PYTHON[sender])
    code, found = command("run", "suite.py", before=WITH_NO_SEAL)
    assert (code, found["perimeter"]["sealed"], found["perimeter"]["blocked"]) == (1, False, [outside.name])
    assert not outside.was_reached()
    statement = digline("report", "--format", "markdown", "--out", "-").out.partition("# Perimeter")[2]
    assert statement.strip().startswith("The run was not sealed") and "Native code is not watched" in statement


def test_with_no_seal_a_program_starts_only_if_it_is_named(suite):
    inside = suite(SENDERS["curl"], "127.0.0.1")
    code, found = command("run", "suite.py", before=WITH_NO_SEAL)
    assert (code, found["perimeter"]["blocked"], inside.was_reached()) == (1, ["program curl"], False)
    code, found = command("run", "suite.py", "--allow-program", "curl", before=WITH_NO_SEAL)
    assert code == 0 and inside.was_reached() and "curl" in " ".join(found["perimeter"]["unobserved"])


@pytest.mark.skipif(not shutil.which("setpriv") or os.geteuid() != 0, reason="The other tests are an ordinary user's.")
def test_it_needs_no_privilege(suite):
    outside = suite(SENDERS["outliving-child"])
    code, found = command("run", "suite.py", before=["setpriv", "--bounding-set=-all", "--inh-caps=-all"])
    assert (code, found["perimeter"]["sealed"], found["perimeter"]["blocked"]) == (1, True, [outside.name])
    assert not outside.was_reached()


@pytest.mark.parametrize(
    ("terms", "is_bound"),
    [
        ('perimeter=["127.0.0.1"]', True),
        ("perimeter=HOSTS", True),
        ('**{"perimeter": ("127.0.0.1",)}', True),
        ('perimeter="127.0.0.1,".split(",")[:1]', False),
        ("**shared.TERMS", False),
        ("**terms", False),
    ],
)
def test_a_literal_perimeter_binds_the_import_and_a_computed_one_judges_it(suite, digline, terms, is_bound):
    Path("shared.py").write_text("TERMS = {'perimeter': ['127.0.0.1']}")
    unrelated = "Suite('dev', [Case('c', {'enforce': False}, expected='perimeter')], perimeter=['127.0.0.2'])"
    setup = "import shared\nHOSTS, terms = ['127.0.0.1'], {}\nterms.update(shared.TERMS)"
    outside = suite(f"{setup}\n{unrelated if is_bound else ''}\nnative()", terms=terms)
    result = digline("run", "suite.py", "--json")
    assert (result.code, result.json["perimeter"]["sealed"], outside.was_reached()) == (1, True, not is_bound)
    assert result.json["perimeter"]["blocked" if is_bound else "outside"] == [outside.name]
    assert result.json["counts"]["pass"] == (2 if is_bound else 0)
    result = digline("check", "suite.py")
    assert result.code == 64 and outside.name in result.err and outside.was_reached() != is_bound


@pytest.mark.parametrize(
    "ending", ["import acme\nsuite = acme.locked(suite)", "from acme import Suite\n{line}", "from acme import suite"]
)
def test_a_perimeter_that_other_code_adds_is_sealed_too(suite, ending):
    Path("acme.py").write_text(
        "import dataclasses, digline.core as core\n"
        "locked = lambda suite: dataclasses.replace(suite, perimeter=['127.0.0.1'])\n"
        "Suite = lambda *arguments: locked(core.Suite(*arguments))\n"
        "suite = Suite('s', [core.Case('c')], [core.Contains('yes')])"
    )
    outside = suite("atexit.register(native)", terms="")
    text = Path("suite.py").read_text()
    Path("suite.py").write_text(text + ending.format(line=text.splitlines()[-1]))
    code, found = command("run", "suite.py")
    assert (code, found["perimeter"]["sealed"], outside.was_reached()) == (1, True, False)


def test_a_file_with_no_perimeter_runs_in_this_process(digline):
    Path("suite.py").write_text(
        "import os\nfrom digline.core import *\ntarget = lambda case: str(os.getpid())\n"
        "def make():\n    return Suite('s', [Case('c', {'perimeter': '12 cm'})], [Contains('yes')])\nsuite = make()"
    )
    (run,) = Workspace().run("suite.py")
    assert (run.perimeter, run.results[0].responses[0].output) == (None, str(os.getpid()))


def test_a_run_is_not_finished_until_its_last_process_is_gone(suite, digline):
    suite("atexit.register(lambda: (open('ending', 'w').close(), time.sleep(60)))")
    with subprocess.Popen([*DIGLINE, "run", "suite.py"]) as process:
        wait_until(Path("ending").exists)
        process.kill()
    assert (digline("list", "--json").json["runs"][0]["status"], digline("promote").code) == ("unfinished", 64)


def test_only_watching_finds_native_code_too_and_fails(suite, digline):
    outside = suite("send = native", terms='perimeter=["127.0.0.1"], enforce=False')
    result = digline("run", "suite.py", "--json")
    found = result.json["perimeter"]
    assert (result.code, found["sealed"], found["outside"], outside.was_reached()) == (1, False, [outside.name], True)
    outside = suite("send = native", terms='perimeter=["127.0.0.1"], enforce=False')
    assert digline("run", "suite.py", "--enforce").code == 1 and not outside.was_reached()


@pytest.mark.parametrize(
    ("sender", "blocked"),
    [
        ("socket.create_server(('0.0.0.0', 0))", ["server at 0.0.0.0:0"]),
        ("socket.socket(socket.AF_INET, socket.SOCK_RAW, socket.IPPROTO_UDP)", ["raw socket"]),
        ("socket.create_server(('127.0.0.1', 0))", []),
    ],
)
def test_other_ways_out_are_closed(suite, sender, blocked):
    suite(f"with contextlib.suppress(PermissionError):\n    {sender}")
    assert list(Workspace().run("suite.py")[0].perimeter.blocked) == blocked


def test_ipv6_and_ports(suite, digline):
    curl = "send = lambda: subprocess.run(['curl', '-s', f'http://[::1]:{PORT}'], capture_output=True)"
    outside = suite(curl, "::1", 'perimeter=["[::1]:9"]')
    assert digline("run", "suite.py").code == 1 and not outside.was_reached()
    inside = suite(curl, "::1", 'perimeter=["::1"]')
    assert digline("run", "suite.py").code == 0 and inside.was_reached()


def test_a_name_and_tls(digline, serve):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("localhost").configure_cert(context)
    authority.cert_pem.write_to_path("ca.pem")
    server = serve(lambda got: {"answer": "yes"}, tls=context)
    Path("suite.toml").write_text(f"""
        perimeter = ["localhost"]
        cases = [{{ id = "c", question = "Well?" }}]
        assertions = [{{ type = "contains", needle = "yes" }}]
        [target]
        url = "https://localhost:{server.host.rpartition(":")[2]}/ask"
        body = {{ q = "{{question}}" }}
        output = "answer"
        verify = "ca.pem"
    """)
    result = digline("run", "suite.toml", "--json")
    assert (result.code, result.json["perimeter"]["sealed"], len(server.received)) == (0, True, 1)


def test_a_proxy_inside_carries_calls_and_does_not_hide_a_late_one_to_a_host_outside(suite, digline, monkeypatch):
    post = "import requests\npost = lambda host: requests.post(f'http://{host}/', 'payload')\n"
    terms = 'perimeter=["127.0.0.1", "llm.acme.test"]'
    proxy = suite(post + "send = lambda: post('llm.acme.test')", "127.0.0.1", terms)
    monkeypatch.setenv("HTTP_PROXY", f"http://{proxy.name}")
    assert digline("run", "suite.py").code == 0 and b"llm.acme.test" in b"".join(proxy.received)
    proxy = suite(post + "atexit.register(post, 'traces.vendor.test')", "127.0.0.1", terms)
    monkeypatch.setenv("HTTP_PROXY", f"http://{proxy.name}")
    result = digline("run", "suite.py", "--json")
    assert (result.code, result.json["perimeter"]["blocked"]) == (1, ["traces.vendor.test:80"])
    assert not any(proxy.received)


@pytest.fixture
def with_own_name_server(digline):
    """A name server that gives 127.0.0.1 for any name, and the start of a command that asks no other."""
    if subprocess.run(["sh", "-c", "unshare --mount true"], capture_output=True).returncode:
        pytest.skip("It takes root to give a process its own resolv.conf.")
    Path("resolv.conf").write_text("nameserver 127.0.0.77\nsearch corp.test\noptions ndots:5\n")
    mounting = 'mount --bind resolv.conf /etc/resolv.conf && exec "$@"'
    with NameServer("127.0.0.77") as server:
        yield server, ["unshare", "--mount", "sh", "-c", mounting, "-"]


@pytest.mark.parametrize("sender", ["send = raw", SENDERS["curl"]], ids=["python", "curl"])
def test_a_name_inside_resolves_and_one_outside_is_never_asked_for(suite, with_own_name_server, sender):
    server, before = with_own_name_server
    inside = suite(sender, "127.0.0.1", 'perimeter=["*.acme.test"]', name="llm.acme.test")
    code, found = command("run", "suite.py", before=before)
    assert code == 0 and inside.was_reached()
    assert [host["host"] for host in found["perimeter"]["hosts"]] == [f"llm.acme.test:{inside.port}"]
    server.names.clear()
    outside = suite(sender, "127.0.0.1", 'perimeter=["*.acme.test"]', name="secret.vendor.test")
    code, found = command("run", "suite.py", before=before)
    assert (code, server.names, outside.was_reached()) == (1, [], False)
    assert "vendor.test" in " ".join(found["perimeter"]["blocked"])


WAITING = """
def send():
    subprocess.Popen(["sleep", "60"])
    open("started", "w").close()
    time.sleep(60 if os.path.exists("slow") else 0)
"""


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.mark.parametrize(
    ("stop", "code"),
    [
        (lambda process: os.killpg(process.pid, signal.SIGINT), 130),
        (lambda process: process.terminate(), 130),
        (lambda process: process.kill(), -9),
    ],
    ids=["ctrl-c", "terminate", "kill"],
)
def test_however_it_is_stopped_no_process_is_left_and_it_resumes(suite, stop, code):
    suite(WAITING)
    Path("slow").touch()
    arguments = [*DIGLINE, "run", "suite.py", "--concurrency", "1"]
    with subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True, start_new_session=True) as process:
        wait_until(Path("started").exists)
        tree = psutil.Process(process.pid).children(recursive=True)
        stop(process)
        said = process.stderr.read()
    assert process.returncode == code and ("--resume" in said) == (code == 130) and "Traceback" not in said
    wait_until(lambda: not any(item.is_running() and item.status() != "zombie" for item in tree))
    suite("")
    code, found = command("run", "suite.py", "--resume")
    assert (code, found["perimeter"]["sealed"]) == (0, True)


def test_what_is_left_running_is_ended_and_progress_and_notes_reach_the_caller(suite, monkeypatch):
    from contextlib import contextmanager

    monkeypatch.setattr("digline.calls.perimeter.seal.child.LINGER_SECONDS", 2)
    suite(WAITING)
    heard, before = [], psutil.Process().children(recursive=True)

    @contextmanager
    def progress(title, total):
        yield lambda: heard.append((title, total))

    (run,) = Workspace(note=heard.append, progress=progress).run("suite.py")
    assert run.status == "pass" and heard[:2] == [("s", 2)] * 2 and "left running" in heard[2]
    assert set(psutil.Process().children(recursive=True)) <= set(before)


def test_a_native_attempt_just_before_a_kill_is_not_forgotten(suite, digline):
    outside = suite("")
    Path("suite.py").write_text(
        Path("suite.py").read_text()
        + "target = lambda case: os.path.exists('dying') and (native() if case.id == 'c0' else os.kill(os.getpid(), 9))"
        + " or 'yes'"
    )
    Path("dying").touch()
    result = digline("run", "suite.py", "--concurrency", 1)
    assert result.code == 2 and "signal 9" in result.err
    Path("dying").unlink()
    assert digline("run", "suite.py", "--resume", "--json").json["perimeter"]["blocked"] == [outside.name]


def test_resuming_inherits_the_command_lines_perimeter(suite, digline):
    outside = suite("send = lambda: socket.create_connection((HOST, PORT))", terms="")
    assert digline("run", "suite.py", "--perimeter", "127.0.0.1").code == 1
    result = digline("run", "suite.py", "--resume", "--json")
    assert (result.code, result.json["perimeter"]["sealed"], outside.was_reached()) == (1, True, False)


def test_rejudging_inherits_it_too(suite, digline):
    outside = suite("", terms="")
    assert digline("run", "suite.py", "--perimeter", "127.0.0.1").code == 0
    text = Path("suite.py").read_text()
    Path("suite.py").write_text(text.replace('Contains("yes")', "Check(lambda *_: native() or True, name='own')"))
    assert digline("rejudge").code == 1
    judged = "LlmRubric('Good.', OpenAIJudge('m', base_url=URL), threshold=0.5)"
    Path("suite.py").write_text("from digline_openai import *" + text.replace('Contains("yes")', judged))
    with pytest.raises(InputError, match="outside the perimeter"):
        Workspace().rejudge()
    assert not outside.was_reached()


def test_the_statement_adds_up_the_connections_of_several_targets(suite, digline):
    outside = suite("send = raw", terms='perimeter=["127.0.0.1"], enforce=False')
    Path("suite.py").write_text(Path("suite.py").read_text() + "targets, target = dict.fromkeys('abc', target), None")
    assert digline("run", "suite.py").code == 1 and len(outside.received) == 3
    rows = [row for row in digline("report", "--format", "markdown", "--out", "-").out.splitlines() if "OUTSIDE" in row]
    assert [row.split("|")[3].strip() for row in rows] == ["3"]
