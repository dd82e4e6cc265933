"""A server of the official Python SDK behind that SDK's authorization server: login_server.py http|sse.

Refresh tokens rotate, and one that is used twice ends the login, as at the strictest providers. A POST to /state
changes `state` and returns it.
"""

import secrets
import socket
import sys
import time

import anyio
import uvicorn
from mcp.server.auth.middleware.auth_context import get_access_token
from mcp.server.auth.provider import AccessToken, AuthorizationCode, RefreshToken, construct_redirect_uri
from mcp.server.auth.settings import AuthSettings, ClientRegistrationOptions, RevocationOptions
from mcp.server.mcpserver import MCPServer
from mcp.shared.auth import OAuthToken
from starlette.responses import JSONResponse, RedirectResponse, Response

state = {
    "life": 3600,
    "allows": True,
    "is_down": False,
    "refresh_seconds": 0.3,
    "moved_to": None,
    "valid": [],
    "issued": [],
    "spent": [],
    "reuses": 0,
    "calls": 0,
}
clients, codes, tokens = {}, {}, {}


def issue(client, scopes, resource):
    access, refresh = secrets.token_hex(16), secrets.token_hex(16)
    grant = {"client_id": client.client_id, "scopes": scopes, "resource": resource}
    tokens[access] = AccessToken(token=access, expires_at=int(time.time()) + state["life"] + 5, **grant)
    tokens[refresh] = RefreshToken(token=refresh, **grant)
    state["valid"] = [access, refresh]
    state["issued"] += [access, refresh]
    return OAuthToken(access_token=access, refresh_token=refresh, expires_in=state["life"])


class Provider:
    async def get_client(self, client_id):
        return clients.get(client_id)

    async def register_client(self, client_info):
        clients[client_info.client_id] = client_info

    async def authorize(self, client, params):
        if not state["allows"]:
            return construct_redirect_uri(str(params.redirect_uri), error="access_denied", state=params.state)
        code = secrets.token_hex(16)
        grant = params.model_dump(exclude={"state"})
        codes[code] = AuthorizationCode(code=code, client_id=client.client_id, expires_at=time.time() + 600, **grant)
        return construct_redirect_uri(str(params.redirect_uri), code=code, state=params.state)

    async def load_authorization_code(self, client, authorization_code):
        return codes.pop(authorization_code, None)

    async def exchange_authorization_code(self, client, authorization_code):
        return issue(client, authorization_code.scopes, authorization_code.resource)

    async def load_refresh_token(self, client, refresh_token):
        if refresh_token in state["spent"]:
            state.update(reuses=state["reuses"] + 1, valid=[])
        return tokens[refresh_token] if refresh_token in state["valid"] else None

    async def exchange_refresh_token(self, client, refresh_token, scopes):
        state["spent"].append(refresh_token.token)
        await anyio.sleep(state["refresh_seconds"])
        return issue(client, scopes, refresh_token.resource)

    async def load_access_token(self, token):
        return tokens[token] if token in state["valid"] and isinstance(tokens[token], AccessToken) else None

    async def revoke_token(self, token):
        state["valid"].remove(token.token)


listener = socket.create_server(("127.0.0.1", 0))
origin = f"http://127.0.0.1:{listener.getsockname()[1]}"
settings = AuthSettings(
    issuer_url=origin,
    resource_server_url=f"{origin}/mcp",
    validate_token_resource=True,
    required_scopes=["orders"],
    client_registration_options=ClientRegistrationOptions(enabled=True),
    revocation_options=RevocationOptions(enabled=True),
)
server = MCPServer("shop", auth_server_provider=Provider(), auth=settings)


@server.tool()
def order(item: str) -> str:
    state["calls"] += 1
    return f"ordered {item} with {get_access_token().token}"


@server.custom_route("/state", methods=["POST"])
async def change_state(request):
    state.update(await request.json())
    return JSONResponse(state)


served = server.sse_app(sse_path="/mcp") if sys.argv[1] == "sse" else server.streamable_http_app()


async def app(scope, receive, send):
    answer = served
    if state["moved_to"] and scope.get("path") in ("/mcp", "/token"):
        answer = RedirectResponse(state["moved_to"])
    elif state["is_down"] and scope.get("path") == "/token":
        answer = Response(status_code=503)
    await answer(scope, receive, send)


print(f"running on {origin}", flush=True)
uvicorn.Server(uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=1)).run([listener])
