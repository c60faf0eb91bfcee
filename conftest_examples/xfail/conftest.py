"""Known disagreements as pytest's own xfail marks. For more than a few, let --env-update-known keep the list."""

import pytest

KNOWN = {
    "probe.har::006-get_tags": "the capture never read the tags",
    "probe.har::009-delete_notes_by_id": "the capture shows no locked note",
    "probe.har::010-get_notes": "the locked note was deleted",
}


def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    for item in items:
        if item.nodeid in KNOWN:
            item.add_marker(pytest.mark.xfail(reason=KNOWN[item.nodeid], raises=AssertionError, strict=True))
