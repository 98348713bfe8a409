"""The `dtserve` command, which starts gunicorn."""

import gc
import logging
import resource
from contextlib import suppress
from math import ceil
from typing import Any

import click
from gunicorn.app.base import BaseApplication

from dtcore.cpus import available_cpus
from dtcore.errors import DtcoreError
from dtcore.heap import keep_one_heap
from dtcore.store import Store
from dtserve.app import create_app
from dtserve.audit.files import LogFolder
from dtserve.monitoring.folder import SharedFolder
from dtserve.monitoring.logs import GunicornLogger, start_logging
from dtserve.server.bridge import Bridge
from dtserve.server.worker import Worker
from dtserve.settings import Settings, flags

_KEEP_ALIVE_SECONDS = 75  # longer than the 60 s after which the usual proxies drop an idle line
_SPARE_BYTES = 4 * 2**20  # room for a batch
_FINISH_SECONDS = 30  # for the requests in flight, after draining
_SILENT_WORKER_SECONDS = 120  # a new worker is silent until it has loaded every live version


class _Server(BaseApplication):  # type: ignore[misc]
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._folder = SharedFolder()
        super().__init__()

    def load_config(self) -> None:
        host = self.settings.host
        options = {
            "bind": f"{f'[{host}]' if ':' in host else host}:{self.settings.port}",
            "workers": self.settings.workers or available_cpus(),
            "worker_class": Worker,
            "logger_class": GunicornLogger,
            "keepalive": _KEEP_ALIVE_SECONDS,
            "graceful_timeout": ceil(self.settings.drain_seconds) + _FINISH_SECONDS,
            "timeout": _SILENT_WORKER_SECONDS,
            "proc_name": "dtserve",
            # With these two, nothing is written to the root file system.
            "control_socket_disable": True,
            "worker_tmp_dir": str(self._folder.path.parent),
        }
        for name, value in options.items():
            self.cfg.set(name, value)

    def load(self) -> Bridge:
        """Runs in each new worker, which therefore starts from what is live now."""
        app = create_app(self.settings, self._folder)
        app.app_context().push()  # for all requests on the loop to share, as none uses `flask.g`
        return Bridge(app, self.settings)


@click.command(params=flags(), context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="dtserve")
def main(**given: Any) -> None:
    """Serve the live version of each model in a store."""
    settings = Settings(**given)
    try:
        store = Store(settings.store)
        if settings.decision_log:
            LogFolder(settings.decision_log).require_usable()
    except DtcoreError as error:
        raise click.UsageError(str(error)) from None
    start_logging()
    logging.getLogger(__name__).info("Watching %s for models", store.location)
    _allow_many_connections()
    keep_one_heap(_SPARE_BYTES)
    gc.freeze()  # the collector would write to, and so copy, the pages that workers share
    _Server(settings).run()


def _allow_many_connections() -> None:
    """Under the usual soft limit of 1,024 files, that many idle clients would shut others out."""
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):  # macOS states a hard limit that it does not grant
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
