"""Bringing ``study.sqlite`` up to date, with Alembic. A revision is named after the study format that it makes."""

import threading
from pathlib import Path

from sqlalchemy import Connection

# Alembic keeps the running migration in module globals.
_ONE_AT_A_TIME = threading.Lock()


def upgrade(connection: Connection) -> None:
    """Within the caller's transaction, so that a kill leaves all of it done or none."""
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    with _ONE_AT_A_TIME:
        command.upgrade(config, "head")
