"""`make` on a machine whose Python will not do."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(not shutil.which("make"), reason="make is not installed")

OLD = "import sys; sys.version_info = (3, 10, 12)"
NO_ENSUREPIP = "import sys; sys.modules['ensurepip'] = None"
FULL_DISK = "import venv; venv.EnvBuilder.setup_python = lambda *_: open('/', 'w')"


@pytest.fixture
def make(tmp_path):
    for name in ("Makefile", "pyproject.toml"):
        shutil.copy(Path(__file__).parents[1] / name, tmp_path)

    def run(target, fault=""):
        """`fault` runs whenever Python starts."""
        (tmp_path / "sitecustomize.py").write_text(fault)
        return subprocess.run(
            ["make", target, f"PYTHON={sys.executable}", "INSTALL=echo pip install"],
            cwd=tmp_path,
            env={"PATH": os.environ["PATH"], "PYTHONPATH": str(tmp_path)},
            capture_output=True,
            text=True,
        )

    return run


@pytest.mark.parametrize("target", ["demo", "test"])
@pytest.mark.parametrize(
    ("fault", "advice"),
    [(OLD, "Python 3.11 or newer"), (NO_ENSUREPIP, "python3-venv"), (FULL_DISK, "not create")],
    ids=["old", "no ensurepip", "full disk"],
)
def test_it_says_what_is_wrong_and_leaves_no_venv(make, tmp_path, target, fault, advice):
    result = make(target, fault)
    assert result.returncode and advice in result.stderr
    assert "pip install" not in result.stdout and not (tmp_path / ".venv").exists()


def test_a_half_made_venv_is_replaced_and_a_working_one_is_kept(make, tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / ".venv"], check=True)
    assert "pip install" in make(".venv/installed").stdout
    assert (tmp_path / ".venv/bin/pip").exists()

    again = make(".venv/installed")
    assert again.returncode == 0 and "pip install" not in again.stdout
