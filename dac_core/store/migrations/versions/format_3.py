"""From format 2 to format 3."""

from pathlib import Path

revision = "3"
down_revision = "2"


def upgrade() -> None:
    """The steps in the database, which run in one transaction."""


def upgrade_files(study: Path) -> None:
    """The steps in the other files. After a kill they run again, so each must do no harm the second time."""
