import importlib

import pytest

# pytester forgets the modules that a run imported, and a mock patches only the copy that it met.
for module in (
    "requests_mock",
    "responses",
    "respx",
    "pytest_httpserver",
    "pytest_envfidelity.environments.mocks.environment",
):
    importlib.import_module(module)


@pytest.fixture(autouse=True)
def no_cloud_account(monkeypatch, tmp_path):
    for name, value in {
        "ACCESS_KEY_ID": "dummy",
        "SECRET_ACCESS_KEY": "dummy",
        "EC2_METADATA_DISABLED": "true",
    }.items():
        monkeypatch.setenv(f"AWS_{name}", value)
    for name in ("CONFIG_FILE", "SHARED_CREDENTIALS_FILE"):
        monkeypatch.setenv(f"AWS_{name}", str(tmp_path / "none"))
    monkeypatch.delenv("AWS_PROFILE", raising=False)
