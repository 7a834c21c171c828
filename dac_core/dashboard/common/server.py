"""Starting Streamlit so that patient data stays on this machine."""

import os
import socket
import tomllib
from pathlib import Path

from streamlit import net_util
from streamlit.web import cli

from dac_core.errors import InputError
from dac_core.jobs.job import clear_killed_jobs
from dac_core.locations import APP_ROOT

ADDRESS = "127.0.0.1"
STUDY_VARIABLE = "DAC_STUDY"


def serve(study: Path | None, port: int | None) -> None:
    """Run the dashboard until it is stopped."""
    arguments = ["run", str(APP_ROOT / "app.py"), *_private_flags()]
    if port is not None:
        _check_free(port)
        arguments.append(f"--server.port={port}")
    if study is not None:
        os.environ[STUDY_VARIABLE] = str(study)
    clear_killed_jobs()
    forgo_address_lookups()
    cli.main(arguments, prog_name="dac app")


def forgo_address_lookups() -> None:
    """When a foreign page knocks, Streamlit asks an outside service for this machine's address. It has no setting."""
    net_util.get_external_ip = net_util.get_internal_ip = lambda: None  # type: ignore[assignment]


def _private_flags() -> list[str]:
    """The privacy settings again as flags, which outrank the environment as the file does not."""
    config = tomllib.loads((APP_ROOT / ".streamlit" / "config.toml").read_text(encoding="utf-8"))
    return [
        f"--{section}.{name}={str(item).lower()}"
        for section in ("server", "browser", "client")
        for name, value in config[section].items()
        for item in (value if isinstance(value, list) else [value])
    ]


def _check_free(port: int) -> None:
    try:
        socket.create_server((ADDRESS, port)).close()
    except OSError as error:
        raise InputError(f"Port {port} is not free. Choose another with --port.") from error
