"""A real Ollama server with SmolLM2-135M-Instruct, on a port of its own."""

import os
import shutil
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import httpx

from tests.support.world import free_port

CACHE = Path(__file__).parents[2] / ".cache"
WEIGHTS = CACHE / "smollm2"
PROGRAM = shutil.which("ollama", path=CACHE / "ollama" / "bin") or shutil.which("ollama")

_MODELFILE = '''FROM {weights}
TEMPLATE """{{{{ range .Messages }}}}<|im_start|>{{{{ .Role }}}}
{{{{ .Content }}}}<|im_end|>
{{{{ end }}}}<|im_start|>assistant
"""
PARAMETER stop <|im_end|>
'''


@contextmanager
def serving(folder):
    """Yields the server's URL. The model is named `smol`."""
    host = f"127.0.0.1:{free_port()}"
    env = os.environ | {"OLLAMA_HOST": host, "OLLAMA_NO_CLOUD": "1", "HOME": str(folder)}
    env["OLLAMA_MODELS"] = str(folder / "models")
    quiet = {"env": env, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([PROGRAM, "serve"], **quiet) as server:
        try:
            _wait_for(f"http://{host}")
            (folder / "Modelfile").write_text(_MODELFILE.format(weights=WEIGHTS))
            subprocess.run([PROGRAM, "create", "smol"], cwd=folder, check=True, **quiet)
            yield f"http://{host}"
        finally:
            server.terminate()


def _wait_for(url):
    for _ in range(300):
        try:
            return httpx.get(url, timeout=60)
        except httpx.TransportError:
            time.sleep(0.2)
    raise TimeoutError("Ollama did not start")
