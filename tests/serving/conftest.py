import pytest

from tests.serving.running import serving, write_capture


@pytest.fixture(scope="session")
def capture(tmp_path_factory):
    return write_capture(tmp_path_factory.mktemp("capture") / "notes.har")


@pytest.fixture(scope="session")
def shared_server(capture):
    with serving(
        capture, "--env-mode=confirmed", "--max-body=100000", "--allow-host=mock.test", "--allow-origin=https://ui.test"
    ) as running:
        yield running


@pytest.fixture
def server(shared_server):
    """The notes in confirmed mode, freshly reset."""
    shared_server.post("/_envfidelity/reset").raise_for_status()
    return shared_server
