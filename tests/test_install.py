"""Which build of PyTorch `make install` asks for. Python, pip, uname and nvidia-smi are stand-ins."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
CONFIGURED, PYTORCH, THE_REST = "+cpu\n", "download.pytorch.org/whl/cpu\n", "-r requirements.txt -e .\n"


@pytest.mark.skipif(not shutil.which("make"), reason="needs make")
@pytest.mark.parametrize(
    ("system", "gpus", "cpu_build_at", "asked"),
    [
        ("Linux", "exit 127", "+cpu", [CONFIGURED, THE_REST]),
        ("Linux", "exit 127", "/whl/cpu", [CONFIGURED, PYTORCH, THE_REST]),
        ("Linux", "echo No devices found.", "nowhere", [CONFIGURED, PYTORCH, THE_REST]),
        ("Linux", "echo GPU 0: NVIDIA A10", "+cpu", [THE_REST]),
        ("Darwin", "exit 127", "+cpu", [THE_REST]),
    ],
)
def test_the_cpu_build_is_taken_where_there_is_no_gpu_and_it_can_be_had(tmp_path, system, gpus, cpu_build_at, asked):
    for name in ("Makefile", "requirements.txt", "pyproject.toml"):
        shutil.copy(ROOT / name, tmp_path)
    (tools := tmp_path / ".venv" / "bin").mkdir(parents=True)
    pip = f'echo "$*" >> asked; case "$*" in *{cpu_build_at}) ;; *torch==*) exit 1;; esac'
    for name, script in {"python": pip, "uname": f"echo {system}", "nvidia-smi": gpus}.items():
        (tools / name).write_text(f"#!/bin/sh\n{script}\n")
        (tools / name).chmod(0o700)
    environment = {"PATH": f"{tools}{os.pathsep}{os.environ['PATH']}"}
    said = subprocess.check_output(["make", "install"], cwd=tmp_path, env=environment, text=True)
    with (tmp_path / "asked").open() as calls:
        assert all(call.endswith(ending) for call, ending in zip(calls, asked, strict=True))
    assert ("can't be reached" in said) == (cpu_build_at == "nowhere")
