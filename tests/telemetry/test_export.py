"""How spans travel, and what a collector in trouble does to calls."""

import socket
import ssl
import threading

import pytest
import trustme
from conftest import Collector, Session, attributes, toolsight

ECHO = ["run", "--", "echo", "hello"]
WRAP = ["wrap", "--store", "none", "--", "toolsight", "demo-server"]


def test_the_standard_variables_shape_the_request(collector):
    toolsight(
        *ECHO,
        OTEL_EXPORTER_OTLP_ENDPOINT=f"{collector.url}/team/",
        OTEL_EXPORTER_OTLP_HEADERS="Authorization=Basic%20YTpi==, x-team = shop",
        OTEL_SERVICE_NAME="crm",
        OTEL_RESOURCE_ATTRIBUTES="service.name=other,region=eu%2Cwest",
    )
    toolsight(*ECHO, OTEL_EXPORTER_OTLP_TRACES_ENDPOINT=f"{collector.url}/exact")
    collector.spans(2)
    (path, headers, named), (exact, _, unnamed) = collector.requests
    assert (path, exact) == ("/team/v1/traces", "/exact")
    assert (headers["Authorization"], headers["X-Team"]) == ("Basic YTpi==", "shop")
    assert attributes(named.resource_spans[0].resource).items() >= {("service.name", "crm"), ("region", "eu,west")}
    assert attributes(unnamed.resource_spans[0].resource)["service.name"] == "toolsight"


def test_a_short_command_does_not_wait_for_a_batch_to_fill(collector):
    toolsight(*ECHO, OTEL_BSP_SCHEDULE_DELAY="3600000")
    collector.spans(1)


def test_mutual_tls():
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.configure_trust(context)
    context.verify_mode = ssl.CERT_REQUIRED
    client = authority.issue_cert("client.test")
    files = {
        "CERTIFICATE": authority.cert_pem,
        "CLIENT_CERTIFICATE": client.cert_chain_pems[0],
        "CLIENT_KEY": client.private_key_pem,
    }
    for name, pem in files.items():
        pem.write_to_path(name)
    variables = {f"OTEL_EXPORTER_OTLP_{name}": name for name in files}
    with Collector() as collector:
        collector.socket = context.wrap_socket(collector.socket, server_side=True)
        threading.Thread(target=collector.handle_request, daemon=True).start()
        session = Session(*WRAP, OTEL_EXPORTER_OTLP_ENDPOINT=collector.url.replace("http", "https"), **variables)
        session.call("list_refunds")
        collector.spans(1)
        session.finish()


def test_grpc_gets_one_warning(collector):
    session = Session(*WRAP, OTEL_EXPORTER_OTLP_PROTOCOL="grpc")
    session.call("list_refunds")
    session.call("list_refunds")
    [warning] = session.finish().splitlines()
    assert "gRPC is not supported" in warning and "http/protobuf" in warning
    assert not collector.requests


def test_a_passing_refusal_is_tried_again(collector):
    collector.refusals += [503, 429]
    session = Session(*WRAP)
    session.call("list_refunds")
    collector.spans(1)
    assert "dropped" not in session.finish()


def test_a_lasting_refusal_is_reported_without_the_credential(collector):
    collector.refusals.append(401)
    session = Session(*WRAP, OTEL_EXPORTER_OTLP_ENDPOINT=f"{collector.url}/s3cr3t?key=s3cr3t")
    session.call("list_refunds")
    assert session.process.stderr.readline().endswith(f"{collector.url} answered 401 Unauthorized\n")
    session.call("list_orders")
    assert collector.spans(1)[0].name == "tools/call list_orders"
    session.finish()


def test_a_dead_collector_changes_no_answer():
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        finished = toolsight(*ECHO, OTEL_EXPORTER_OTLP_ENDPOINT=f"http://127.0.0.1:{unheard.getsockname()[1]}")
    assert (finished.returncode, finished.stdout) == (0, toolsight(*ECHO).stdout)
    assert "not confirmed: 1" in finished.stderr


def test_a_stalled_collector_holds_up_neither_calls_nor_the_exit(collector):
    """With no timeout, whatever waited for the collector would wait for ever."""
    collector.may_answer.clear()
    session = Session(*WRAP, OTEL_EXPORTER_OTLP_TIMEOUT="0")
    first = session.call("list_refunds")
    collector.spans(1)
    assert all(session.call("list_refunds") == first for _ in range(3000))
    assert session.finish() == "toolsight: spans that the collector has not confirmed: 3001\n"


@pytest.mark.parametrize("name", ["OTEL_EXPORTER_OTLP_TIMEOUT", "OTEL_EXPORTER_OTLP_TRACES_TIMEOUT"])
def test_an_export_is_given_up_at_its_timeout(collector, name):
    collector.may_answer.clear()
    session = Session(*WRAP, **{"OTEL_EXPORTER_OTLP_TIMEOUT": "0", name: "200"})
    session.call("list_refunds")
    first, again = collector.spans(2)
    assert first == again
    session.finish()
