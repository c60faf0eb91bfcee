"""Our log of a replay. A traceback may quote any request, and its secrets are known only once the replay has ended."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from pytest_envfidelity.redaction.redactor import Redactor

_LOGGERS = ("pytest_envfidelity", "pytest_envfidelity.simulator")


@contextmanager
def redacted_log(redactor: Redactor) -> Iterator[None]:
    """Holds records back until the block ends, by when `redactor` has learned what it can."""
    held: list[logging.LogRecord] = []

    def hold(record: logging.LogRecord) -> bool:
        held.append(record)
        return False

    loggers = [*map(logging.getLogger, _LOGGERS)]
    for logger in loggers:
        logger.addFilter(hold)
    try:
        yield
    finally:
        for logger in loggers:
            logger.removeFilter(hold)
        for record in held:
            record.msg = redactor.text(logging.Formatter().format(record))
            record.args = record.exc_info = record.exc_text = None
            logging.getLogger(record.name).handle(record)
