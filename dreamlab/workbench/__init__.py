"""JupyterLab on a workspace: on loopback, with its token, and asking nothing of the internet."""

import os
from collections.abc import Sequence
from pathlib import Path

from traitlets.config import Config

from dreamlab.workspace import SHIPPED, Workspace, cell_sources

_LARGEST_UPLOAD = 100 * 2**20


def serve(workspace: Workspace, arguments: Sequence[str]) -> None:
    """Until it is stopped. `arguments` are JupyterLab's own, such as --no-browser."""
    from jupyterlab.labapp import LabApp

    workspace.install_shipped_files()
    os.environ["DREAMLAB_HOME"] = str(workspace.home)
    # Another environment's `python3` kernel would lack dreamlab.
    os.environ.setdefault("JUPYTER_PREFER_ENV_PATH", "1")
    shipped = [cell_sources(notebook) for notebook in SHIPPED.glob("notebooks/*.ipynb")]
    config = Config()
    config.ServerApp.ip = "127.0.0.1"
    config.ServerApp.root_dir = str(workspace.home)
    config.ServerApp.tornado_settings = {
        "page_config_data": {"dreamlabNotebooks": shipped},
        "websocket_max_message_size": _LARGEST_UPLOAD + 2**20,
    }
    config.LabApp.default_url = "/lab/tree/notebooks/dream.ipynb"
    config.LabApp.extra_labextensions_path = [str(Path(__file__).with_name("extensions"))]
    # Open tabs are remembered for each workspace, apart from the user's other work in Lab.
    config.LabApp.workspaces_dir = str(workspace.home / ".jupyter")
    config.LabApp.news_url = None
    config.LabApp.check_for_updates_class = "jupyterlab.NeverCheckForUpdate"
    config.LabApp.extension_manager = "readonly"
    # JupyterLab has no annotations for this method.
    LabApp.initialize_server(list(arguments), config=config).start()  # type: ignore[no-untyped-call]
