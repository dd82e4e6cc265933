"""Other users of the machine."""

import json
import os
import socket
import subprocess

import pytest
from harness import SERVER

NOBODY = 65534
GREETING = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {"protocolVersion": "2025-11-25"}})


def status_for(user, address, start, headers=""):
    """The HTTP status that a request gets over a socket of this user's."""
    os.seteuid(user)
    try:
        client = socket.create_connection(address)
    finally:
        os.seteuid(0)
    head = f"{start} HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n{headers}"
    with client:
        client.sendall(f"{head}Content-Length: {len(GREETING)}\r\n\r\n{GREETING}".encode())
        return int(client.recv(4096).split()[1])


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as another user")
@pytest.mark.parametrize("token, status", [({}, 403), ({"TOOLSIGHT_TOKEN": "shared-word"}, 200)])
def test_another_user_gets_in_only_with_a_token(token, status):
    command = ["toolsight", "wrap", "--listen", "0", "--", *SERVER]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=os.environ | token) as proxy:
        try:
            address = ("127.0.0.1", int(proxy.stderr.readline().rsplit(":", 1)[1].split("/")[0]))
            bearer = "Authorization: Bearer shared-word\r\n"
            assert status_for(0, address, "POST /mcp", bearer) == 200
            assert status_for(NOBODY, address, "POST /mcp", bearer) == status
            assert status_for(NOBODY, address, "GET /health") == 200
        finally:
            proxy.terminate()
