"""Two databases, each changed by a script in place of a probe."""

import sqlalchemy as sql

from pytest_envfidelity.compare.options import CompareOptions
from pytest_envfidelity.live.database.check import DatabaseCheck

EXACT = CompareOptions(exact=True)


def execute(url, script):
    """Statements end at a semicolon, except one that is doubled."""
    engine = sql.create_engine(url.replace("postgresql:", "postgresql+psycopg:"), poolclass=sql.NullPool)
    with engine.begin() as connection:
        for statement in filter(str.strip, script.replace(";;", "\0").split(";")):
            statement = statement.replace("SERIAL", "INTEGER") if url.startswith("sqlite") else statement
            connection.exec_driver_sql(statement.replace("\0", ";"), execution_options={"no_parameters": True})


def compared(new_database, setup, live="", env="", *, env_setup=None, id_pairs=(), step=None, **options):
    """`live` and `env` are what each side does during the probe. `step` is the call, and each side's answer."""
    urls = new_database(), new_database()
    execute(urls[0], setup)
    execute(urls[1], setup if env_setup is None else env_setup)
    check = DatabaseCheck(*urls, **options)
    check.before_requests()
    execute(urls[0], live)
    execute(urls[1], env)
    for history, answer in zip(check.histories, step[1:], strict=True) if step else ():
        history.note(step[0], answer, history.started)
    check.after_requests(id_pairs)
    return check.result()


def told(result):
    assert result.error is None
    return [(each.kind, each.table, each.key, each.column, each.severity, each.preexisting) for each in result.findings]
