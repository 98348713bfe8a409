"""The `dtcore` command: argument parsing and printing, and no logic."""

from importlib import import_module
from typing import Any

import click

from dtcore.cli.common import Mistake
from dtcore.errors import DtcoreError, quote, suggest

# Each command and the module that defines it. Those modules import Numba and Polars only inside
# the commands that need them, so that help and the release commands answer at once.
_HOMES = {
    "train": "train",
    "predict": "predict",
    "evaluate": "evaluate",
    "compare": "compare",
    "show": "show",
    "export": "export",
    "versions": "release",
    "promote": "release",
    "rollback": "release",
    "end-trial": "release",
    "default": "release",
    "retire": "release",
    "replay": "replay",
}


class _Commands(click.Group):
    """Loads each command on first use, and shows users' mistakes without a traceback."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_HOMES)

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        if name in _HOMES:
            home = import_module(f"dtcore.cli.{_HOMES[name]}")
            command: click.Command = getattr(home, name.replace("-", "_"))
            return command
        if not ctx.resilient_parsing and not name.startswith("-"):
            ctx.fail(f"There is no command {quote(name)}.{suggest(name, _HOMES)}")
        return None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except DtcoreError as error:
            raise Mistake(str(error)) from error
        except ModuleNotFoundError as error:
            raise Mistake(
                f"This command needs the package {quote(error.name)}, which is not installed. "
                "The serving image only serves and releases; for the rest, install dtserve in full."
            ) from error
        except MemoryError as error:
            raise Mistake("Out of memory. Use fewer rows or columns, or more memory.") from error
        except KeyboardInterrupt:
            click.echo("\nInterrupted.", err=True)
            ctx.exit(130)  # the shell's code for SIGINT


@click.group("dtcore", cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="dtserve")
def main() -> None:
    """Train, inspect and release decision trees."""
