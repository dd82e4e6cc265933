"""Public servers through `toolsight wrap`. A client that throws fails the test."""

import asyncio
import json
import subprocess
import sys
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters, types

HERE = Path(__file__).parent
WRAP = ["toolsight", "wrap", "--"]
EVERYTHING = ["mcp-server-everything", "stdio"]


def connect(server, **options):
    return Client(StdioServerParameters(command=server[0], args=server[1:]), **options)


def as_json(model):
    return model.model_dump(mode="json", by_alias=True, exclude_none=True)


def python(server, calls):
    async def drive():
        async with connect(server) as client:
            await client.list_tools()
            return [as_json(await client.call_tool(name, arguments)) for name, arguments in calls]

    return asyncio.run(drive())


def typescript(package, task=False):
    def drive(server, calls):
        plan = json.dumps({"server": server, "calls": calls, "task": task})
        return json.loads(subprocess.check_output(["node", HERE / "client.mjs", package, plan], timeout=120))

    return drive


@pytest.fixture(params=[python, typescript("sdk"), typescript("client")], ids=["python", "ts-1", "ts-2"])
def client(request):
    return request.param


def expect(client, server, script):
    """Runs (tool, arguments, status, words in the text) steps, and returns the results."""
    results = client(server, [step[:2] for step in script])
    for (tool, _, status, words), result in zip(script, results, strict=True):
        text = result["content"][0]["text"]
        assert text.startswith(f'<observation tool="{tool}" status="{status}"') and words in text, text
        assert result["_meta"]["toolsight/observation"]["status"] == status
        assert result.get("isError", False) == (status not in {"ok", "partial", "empty"})
    return results


def test_filesystem(client, tmp_path):
    (tmp_path / "app.log").write_text("Error: connection refused\nretrying\n")
    (tmp_path / "big.txt").write_text("".join(f"Paragraph {i} of a long report.\n" for i in range(9000)))
    (tmp_path / "void").mkdir()
    script = [
        ("read_text_file", {"path": f"{tmp_path}/app.log"}, "ok", "\nError: connection refused\n"),
        ("read_text_file", {"path": f"{tmp_path}/absent"}, "not_found", "ENOENT"),
        ("read_text_file", {"path": f"{tmp_path}/big.txt"}, "partial", "_read_result"),
        ("read_text_file", {}, "invalid_input", "path"),
        ("list_directory", {"path": f"{tmp_path}/void"}, "empty", "Next:"),
        ("search_files", {"path": str(tmp_path), "pattern": "zebra"}, "empty", "zebra"),
        ("write_file", {"path": f"{tmp_path}/new.txt", "content": "é"}, "ok", "new.txt"),
    ]
    expect(client, [*WRAP, "mcp-server-filesystem", str(tmp_path)], script)
    assert (tmp_path / "new.txt").read_text() == "é"


def test_everything(client):
    script = [
        ("echo", {"message": "hello"}, "ok", "hello"),
        ("get-structured-content", {"location": "Chicago"}, "ok", "temperature"),
        ("get-tiny-image", {}, "ok", "image"),
        ("get-resource-links", {"count": 2}, "ok", "links"),
        ("get-resource-reference", {}, "ok", "plaintext resource"),
        ("get-annotated-message", {"messageType": "success", "includeImage": True}, "ok", ""),
        ("no-such-tool", {}, "not_found", "no-such-tool"),
    ]
    results = expect(client, [*WRAP, *EVERYTHING], script)
    kinds = [[block["type"] for block in result["content"][1:]] for result in results[2:6]]
    assert kinds == [["image"], ["resource_link"] * 2, ["resource"], ["text", "image"]]


def test_keep_structured(client):
    script = [("get-structured-content", {"location": "Chicago"}, "ok", "temperature")]
    [result] = expect(client, ["toolsight", "wrap", "--keep-structured", "--", *EVERYTHING], script)
    assert set(result["structuredContent"]) == {"temperature", "conditions", "humidity"}


def test_git(client, tmp_path):
    author = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    for command in (["init", "-q", "repo"], ["-C", "repo", *author, "commit", "-qm", "Fix error 404", "--allow-empty"]):
        subprocess.run(["git", *command], check=True)
    repo = {"repo_path": str(tmp_path / "repo")}
    script = [
        ("git_log", repo, "ok", "Fix error 404"),
        ("git_show", repo | {"revision": "deadbeef"}, "not_found", "deadbeef"),
        ("git_create_branch", repo | {"branch_name": "topic"}, "ok", "topic"),
    ]
    expect(client, [*WRAP, "mcp-server-git"], script)


def test_sqlite(client):
    script = [
        ("read_query", {"query": "SELECT * FROM jobs"}, "not_found", "Database error: no such table"),
        ("create_table", {"query": "CREATE TABLE jobs (status TEXT)"}, "ok", "created"),
        ("read_query", {"query": "SELECT * FROM jobs"}, "empty", "Next:"),
        ("write_query", {"query": "INSERT INTO jobs VALUES ('failed')"}, "ok", "affected_rows"),
        ("read_query", {"query": "SELECT * FROM jobs"}, "ok", "[{'status': 'failed'}]"),
    ]
    expect(client, [*WRAP, "mcp-server-sqlite", "--db-path", "shop.db"], script)


def test_a_task_result_is_observed():
    script = [("simulate-research-query", {"topic": "tides"}, "ok", "tides")]
    expect(typescript("sdk", task=True), [*WRAP, *EVERYTHING], script)


def test_the_newest_revision_is_used_where_the_server_has_it():
    async def drive():
        async with connect([*WRAP, "mcp-server-git"]) as client:
            return client.protocol_version, client.instructions

    revision, instructions = asyncio.run(drive())
    assert revision == "2026-07-28"
    assert "<observation>" in instructions


def test_resources_and_prompts_are_the_same_as_without_the_proxy():
    async def drive(server):
        async with connect(server) as client:
            resources = await client.list_resources()
            document = await client.read_resource(resources.resources[0].uri)
            prompt = await client.get_prompt("args-prompt", {"city": "Osaka"})
            return [as_json(it) for it in (resources, document, await client.list_prompts(), prompt)]

    assert asyncio.run(drive([*WRAP, *EVERYTHING])) == asyncio.run(drive(EVERYTHING))


def test_sampling_elicitation_and_progress_reach_the_client():
    steps = []

    async def sample(context, params):
        return types.CreateMessageResult(role="assistant", content=types.TextContent(text="a haiku"), model="test")

    async def elicit(context, params):
        return types.ElicitResult(action="accept", content={"name": "Northside"})

    async def note_progress(progress, total, message):
        steps.append(progress)

    async def drive():
        async with connect([*WRAP, *EVERYTHING], sampling_callback=sample, elicitation_callback=elicit) as client:
            work = {"duration": 0.6, "steps": 3}
            return [
                await client.call_tool("trigger-long-running-operation", work, progress_callback=note_progress),
                await client.call_tool("trigger-sampling-request", {"prompt": "Write"}),
                await client.call_tool("trigger-elicitation-request", {}),
            ]

    for result, words in zip(asyncio.run(drive()), ["completed", "a haiku", "Northside"], strict=True):
        assert 'status="ok"' in result.content[0].text and words in result.content[0].text
    assert steps[:2] == [1, 2]


def test_a_crash_and_a_hang_give_observations_and_the_next_call_works():
    bench = [sys.executable, HERE / "../../bench/proxy_bench.py", "faults", "--wait", "6"]
    report = subprocess.check_output([*bench, "-p", "ours=toolsight wrap --timeout 3 --"], text=True)
    statuses = [line.split('status=\\"')[1].split("\\")[0] for line in report.splitlines() if line.startswith("ours")]
    assert statuses == ["unavailable", "ok", "timeout", "ok"]
