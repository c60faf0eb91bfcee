import logging

import pytest


@pytest.fixture(autouse=True)
def no_contained_defect(caplog):
    """The simulator logs an unforeseen exception and carries on. Here that fails the test."""
    yield
    logged = [record for record in caplog.get_records("call") if record.levelno >= logging.WARNING]
    assert not logged, logging.Formatter().format(logged[0])
