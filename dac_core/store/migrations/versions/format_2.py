"""Format 2 only adds, so that a migration that was killed before its last step leaves a whole study of format 1."""

from dac_core.store.migrations.triggers import make_append_only

revision = "2"
down_revision = "1"


def upgrade() -> None:
    for name in ("policy_activations", "certification_tries"):
        make_append_only(name)
