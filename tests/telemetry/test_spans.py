"""What spans say, and where they hang."""

import json
import sys
import time
from pathlib import Path

import pytest
from conftest import Session, attributes, toolsight
from opentelemetry.proto.trace.v1.trace_pb2 import Span, Status

DEMO = ["--", "toolsight", "demo-server"]
RECORDER = ["--", sys.executable, str(Path(__file__).with_name("server.py"))]
TRACE, PARENT = "0af7651916cd43dd8448eb211c80319c", "00ad6b7169203331"
SAMPLED, UNSAMPLED = (f"00-{TRACE}-{PARENT}-{flags}" for flags in ["01", "00"])


def received_meta():
    return [json.loads(line)["params"]["_meta"] for line in Path("calls.jsonl").read_text().splitlines()]


@pytest.mark.parametrize("protocol", ["", "http/json"])
def test_a_hidden_failure_is_an_error_span_without_content(collector, protocol):
    before = time.time_ns()
    variables = {"OTEL_EXPORTER_OTLP_PROTOCOL": protocol, "TOOLSIGHT_RUN": "night"}
    finished = toolsight("call", "--format", "json", "get_contact", "id=4821", *DEMO, **variables)
    observation = json.loads(finished.stdout)
    [span] = collector.spans(1)
    assert ("json" in collector.requests[0][1]["Content-Type"]) == bool(protocol)
    assert (span.name, span.kind, span.parent_span_id) == ("tools/call get_contact", Span.SPAN_KIND_CLIENT, b"")
    assert (len(span.trace_id), len(span.span_id)) == (16, 8)
    assert before < span.start_time_unix_nano < span.end_time_unix_nano < time.time_ns()
    assert (span.status.code, span.status.message) == (Status.STATUS_CODE_ERROR, observation["status"])
    values = attributes(span)
    assert 0 < values.pop("toolsight.tokens.result") < values.pop("toolsight.tokens.observation")
    assert values.pop("jsonrpc.request.id") and values.pop("toolsight.server")
    assert values == {
        "mcp.method.name": "tools/call",
        "mcp.protocol.version": "2026-07-28",
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": "get_contact",
        "network.transport": "pipe",
        "error.type": observation["status"],
        "toolsight.run": "night",
        "toolsight.dry_run": False,
        "toolsight.hidden_failure": True,
        "toolsight.observation.id": observation["id"],
    } | {f"toolsight.{key}": observation[key] for key in ["status", "rule", "basis", "effect"]}


def test_commands_and_declared_tools_have_spans(collector):
    Path("toolsight.toml").write_text("[tools.greet]\ncommand = ['echo', 'hello']")
    toolsight("run", "--", "echo", "hello", TRACEPARENT=SAMPLED)
    toolsight("call", "greet")
    session = Session("serve", "--config", "toolsight.toml")
    session.call("greet")
    session.finish()
    spans = collector.spans(3)
    assert [(span.name, span.kind, span.parent_span_id.hex()) for span in spans] == [
        ("execute_tool echo", Span.SPAN_KIND_INTERNAL, PARENT),
        ("execute_tool greet", Span.SPAN_KIND_INTERNAL, ""),
        ("tools/call greet", Span.SPAN_KIND_SERVER, ""),
    ]
    assert not any(span.status.code or "error.type" in attributes(span) for span in spans)


def test_a_server_that_cannot_start_has_a_span_and_a_saved_result_has_none(collector):
    toolsight("observe")
    toolsight("call", "anything", "--", "./missing")
    assert attributes(collector.spans(1)[0])["error.type"] == "unavailable"


def test_a_cut_result_and_reading_it_back(collector):
    session = Session("wrap", "--name", "shop", *DEMO)
    session.call("read_server_log")
    cut = attributes(collector.spans(1)[0])
    assert cut["toolsight.tokens.result"] > 6000 >= cut["toolsight.tokens.observation"]
    session.call("shop_read_result", {"id": cut["toolsight.observation.id"]}, traceparent=SAMPLED)
    session.finish()
    span = collector.spans(2)[1]
    assert (span.name, span.parent_span_id.hex(), span.status.code) == ("tools/call shop_read_result", PARENT, 0)


def test_every_way_to_end_gives_one_span(collector):
    Path("toolsight.toml").write_text("[[rules]]\nname = 'never'\ntool = 'barred'\nhide = true")
    session = Session("wrap", "--config", "toolsight.toml", *RECORDER)
    session.send('"id":7,"method":"tools/call","params":{"name":"silent"}')
    for name in ["flagged", "broken", "barred", "asks"]:
        session.request("tools/call", json.dumps({"name": name}))
    session.send('"method":"notifications/cancelled","params":{"requestId":7}')
    session.finish()
    spans = {span.name.split()[1]: attributes(span) for span in collector.spans(5)}
    assert {name: values.get("error.type") for name, values in spans.items()} == {
        "flagged": "tool_error",
        "broken": "-32603",
        "barred": "denied",
        "asks": None,
        "silent": "cancelled",
    }
    assert spans["flagged"]["toolsight.hidden_failure"] is False
    assert spans["broken"]["rpc.status_code"] == "-32603"
    assert spans["barred"]["toolsight.rule"] == "never"
    assert spans["asks"]["toolsight.interim"] is True
    assert spans["silent"]["jsonrpc.request.id"] == "7"


def test_our_span_stands_between_the_clients_and_an_sdk_servers(collector):
    server = ["--", sys.executable, str(Path(__file__).with_name("sdk_server.py"))]
    session = Session("wrap", *server)
    relayed = session.call("parent", traceparent=SAMPLED, tracestate="shop=7")
    session.finish()
    direct = toolsight("call", "parent", *server).stdout
    proxy, client = collector.spans(2)
    assert (proxy.trace_id.hex(), proxy.parent_span_id.hex(), proxy.trace_state) == (TRACE, PARENT, "shop=7")
    assert f"{TRACE}-{proxy.span_id.hex()} shop=7" in relayed
    assert f"{client.trace_id.hex()}-{client.span_id.hex()}" in direct


def test_a_malformed_parent_starts_a_new_trace(collector):
    session = Session("wrap", *RECORDER)
    session.call("work", traceparent="00-nonsense", tracestate="shop=7", baggage="a=b", big=10**30, progressToken=1)
    session.finish()
    [span] = collector.spans(1)
    ours = f"00-{span.trace_id.hex()}-{span.span_id.hex()}-01"
    assert (span.parent_span_id, span.trace_state) == (b"", "")
    assert received_meta() == [{"traceparent": ours, "baggage": "a=b", "big": 10**30, "progressToken": 1}]


@pytest.mark.parametrize(
    ("sampler", "ratio", "recorded"),
    [
        ("", "", [True, False, True]),
        ("always_on", "", [True, True, True]),
        ("always_off", "", [False, False, False]),
        ("parentbased_traceidratio", "0", [True, False, False]),
    ],
)
def test_the_sampler_decides_and_the_server_is_told(collector, sampler, ratio, recorded):
    session = Session("wrap", *RECORDER, OTEL_TRACES_SAMPLER=sampler, OTEL_TRACES_SAMPLER_ARG=ratio)
    for meta in [{"traceparent": SAMPLED}, {"traceparent": UNSAMPLED}, {}]:
        session.call("work", **meta)
    session.finish()
    collector.spans(sum(recorded))
    assert [meta["traceparent"].endswith("-01") for meta in received_meta()] == recorded


def test_a_ratio_takes_its_share_of_traces(collector):
    session = Session("wrap", *RECORDER, OTEL_TRACES_SAMPLER="traceidratio", OTEL_TRACES_SAMPLER_ARG="0.25")
    for digit in "0123456789abcdef":
        session.call("work", traceparent=f"00-{'1' + digit * 31}-{PARENT}-01")
    session.finish()
    collector.spans(4)


@pytest.mark.parametrize(
    "switch", [{"OTEL_EXPORTER_OTLP_ENDPOINT": ""}, {"OTEL_SDK_DISABLED": "true"}, {"OTEL_TRACES_EXPORTER": "none"}]
)
def test_when_it_is_off_a_request_passes_as_it_is(collector, switch):
    params = f'{{ "_meta" : {{ "traceparent":"{SAMPLED}", "progressToken": 1, "n": 1.50 }}, "name":"work" }}'
    session = Session("wrap", *RECORDER, **switch)
    session.request("tools/call", params)
    threads = [path.read_text() for path in Path(f"/proc/{session.process.pid}/task").glob("*/comm")]
    assert session.finish() == ""
    assert params in Path("calls.jsonl").read_text()
    assert "otlp\n" not in threads and not collector.requests


def test_content_is_redacted_and_bounded(collector):
    Path("toolsight.toml").write_text("[redact]\nenv = ['KEY']")
    variables = {"KEY": "s3cr3t-key", "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT": "true"}
    shown = toolsight("run", "--", "echo", "s3cr3t-key", **variables).stdout
    toolsight("run", "--budget", "none", "--", "echo", "é" * 20_000, **variables)
    small, large = map(attributes, collector.spans(2))
    assert json.loads(small["gen_ai.tool.call.arguments"]) == {"argv": ["echo", "[redacted]"]}
    assert small["gen_ai.tool.call.result"] == shown.strip() and "s3cr3t" not in str(small)
    for key in ["gen_ai.tool.call.arguments", "gen_ai.tool.call.result"]:
        assert len(large[key]) == 8192 and large[key].endswith("é…")


def test_content_is_masked_like_the_history(collector):
    variables = {"OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT": "true"}
    token = "glpat-" + "Xy7z" * 6
    shown = toolsight("run", "--", "echo", "--password=tr0mbone", token, **variables).stdout
    [span] = map(attributes, collector.spans(1))
    assert "tr0mbone" in shown and token in shown
    assert "--password=[masked] [masked]" in span["gen_ai.tool.call.result"]
    assert "tr0mbone" not in str(span) and token not in str(span)
