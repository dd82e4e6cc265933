import socket

import pytest
from hosts import HOSTS
from model import Model


@pytest.fixture
def model():
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "run these tests through .ci/checks/hosts.sh"
    with Model() as model:
        yield model
        model.shutdown()


@pytest.fixture(params=HOSTS)
def host(request, tmp_path, model):
    """Each host in turn. `@pytest.mark.parametrize("host", ["codex"], indirect=True)` chooses some."""
    return HOSTS[request.param](tmp_path, model)
