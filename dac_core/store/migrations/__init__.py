"""The only code that knows an older format. Each is an Alembic revision, named after the format that it makes.

A revision's ``upgrade`` changes the database. Its ``upgrade_files``, if it has one, runs once the database is up to
date. Both work on a copy of the study's records, which ``opening.py`` puts in place.
"""

import threading
from pathlib import Path
from typing import TYPE_CHECKING

from sqlalchemy import Connection

if TYPE_CHECKING:
    from alembic.config import Config

# Alembic keeps the running migration in module globals.
_ONE_AT_A_TIME = threading.Lock()


def upgrade_database(connection: Connection) -> None:
    from alembic import command

    config = _config()
    config.attributes["connection"] = connection
    with _ONE_AT_A_TIME:
        command.upgrade(config, "head")


def upgrade_files(study: Path, records: Path, version: int) -> None:
    """Run the steps of every format after ``version``, oldest first."""
    from alembic.script import ScriptDirectory

    newer = ScriptDirectory.from_config(_config()).iterate_revisions("head", str(version))
    for revision in reversed(list(newer)):
        if hasattr(revision.module, "upgrade_files"):
            revision.module.upgrade_files(study, records)


def _config() -> "Config":
    from alembic.config import Config

    config = Config()
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    return config
