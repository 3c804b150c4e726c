"""A newcomer's likely mistakes with an agent, each with a message that names the next step."""

from pathlib import Path


def test_a_goal_with_no_user_to_pursue_it(write_suite, digline, server):
    write_suite("target, cases = OpenAITarget('m', base_url=URL), [Case('c', goal='Get a refund.')]")
    result = digline("run", "suite.py")
    assert result.code == 64 and "no simulated `user`" in result.err and not server.received


def test_a_function_that_returns_its_messages_as_they_are(write_suite, digline):
    write_suite("target = lambda case: [{'role': 'assistant', 'content': 'Hello.'}]")
    result = digline("run", "suite.py")
    assert result.code == 2 and "Response.from_messages" in result.out


def test_a_service_whose_tool_calls_have_no_path(digline, serve):
    server = serve(lambda received: {"reply": "Done."})
    Path("suite.toml").write_text(f"""
        cases = [{{ id = "c", prompt = "Hello." }}]
        assertions = [{{ type = "tool_not_called", tool = "refund" }}]
        target = {{ url = "{server.url}", body = {{ q = "{{prompt}}" }}, output = "reply" }}
    """)
    result = digline("run", "suite.toml")
    assert result.code == 2 and "the path of its `tool_calls`" in " ".join(result.out.split())
