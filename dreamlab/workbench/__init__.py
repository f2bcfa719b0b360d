"""JupyterLab on a workspace: on loopback, with its token, and asking nothing of the internet."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from jupyter_server.base.handlers import AuthenticatedFileHandler
from traitlets.config import Config

from dreamlab.views.run_index import URL_VARIABLE
from dreamlab.workspace import SHIPPED, Workspace, cell_sources

_LARGEST_UPLOAD = 100 * 2**20
_RUN_PAGE = re.compile(r"runs/(index|[0-9]+/[0-9]+)\.html")


class _Files(AuthenticatedFileHandler):
    """Lab shows HTML in a sandbox, whose links carry no referrer, and refuses files without one.

    The runs' pages are let off that check. They still need the login, and no other site can
    frame them or load them as a script.
    """

    def check_xsrf_cookie(self) -> None:
        if not (self.path_args and _RUN_PAGE.fullmatch(self.path_args[0])):
            super().check_xsrf_cookie()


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
    # Containers often have no other user.
    config.ServerApp.allow_root = True
    config.ServerApp.root_dir = str(workspace.home)
    config.ServerApp.tornado_settings = {
        "page_config_data": {"dreamlabNotebooks": shipped},
        "websocket_max_message_size": _LARGEST_UPLOAD + 2**20,
    }
    config.ContentsManager.files_handler_class = _Files
    config.LabApp.default_url = "/lab/tree/notebooks/dream.ipynb"
    config.LabApp.extra_labextensions_path = [str(Path(__file__).with_name("extensions"))]
    # Open tabs are remembered for each workspace, apart from the user's other work in Lab.
    config.LabApp.workspaces_dir = str(workspace.home / ".jupyter")
    config.LabApp.news_url = None
    config.LabApp.check_for_updates_class = "jupyterlab.NeverCheckForUpdate"
    config.LabApp.extension_manager = "readonly"
    # JupyterLab has no annotations for this method.
    server = LabApp.initialize_server(list(arguments), config=config)  # type: ignore[no-untyped-call]
    os.environ[URL_VARIABLE] = f"{server.base_url}files/runs/index.html"
    server.start()
