"""The `dtserve` command, which starts gunicorn."""

import gc
import logging
import os
from typing import Any

import click
from gunicorn.app.base import BaseApplication

from dtcore.cpus import available_cpus
from dtcore.errors import DtcoreError
from dtcore.store import Store
from dtserve.app import create_app
from dtserve.bridge import Bridge
from dtserve.settings import Settings, flags
from dtserve.worker import Worker

_LOG_FORMAT = "[%(asctime)s] [%(process)d] [%(levelname)s] %(message)s"  # as gunicorn's
_SHARED_MEMORY = "/dev/shm"
_KEEP_ALIVE_SECONDS = 75  # longer than the 60 s after which the usual proxies drop an idle line


class _Server(BaseApplication):  # type: ignore[misc]
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        super().__init__()

    def load_config(self) -> None:
        host = self._settings.host
        options = {
            "bind": f"{f'[{host}]' if ':' in host else host}:{self._settings.port}",
            "workers": self._settings.workers or available_cpus(),
            "worker_class": Worker,
            "keepalive": _KEEP_ALIVE_SECONDS,
            "proc_name": "dtserve",
            # With these two, nothing is written to the root file system.
            "control_socket_disable": True,
            "worker_tmp_dir": _SHARED_MEMORY if os.access(_SHARED_MEMORY, os.W_OK) else None,
        }
        for name, value in options.items():
            self.cfg.set(name, value)

    def load(self) -> Bridge:
        """Runs in each new worker, which therefore starts from what is live now."""
        return Bridge(create_app(self._settings), self._settings.max_body_bytes)


@click.command(params=flags(), context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="dtserve")
def main(**given: Any) -> None:
    """Serve the live version of each model in a store."""
    settings = Settings(**given)
    try:
        store = Store(settings.store)
    except DtcoreError as error:
        raise click.UsageError(str(error)) from None
    logging.basicConfig(format=_LOG_FORMAT, datefmt="%Y-%m-%d %H:%M:%S %z", level=logging.INFO)
    logging.getLogger(__name__).info("Watching %s for models", store.location)
    gc.freeze()  # the collector would write to, and so copy, the pages that workers share
    _Server(settings).run()
