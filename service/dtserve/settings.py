"""The service's settings, declared once for the flags, the `DTSERVE_*` variables and Python."""

import os
from dataclasses import Field, dataclass, field, fields
from typing import Any, Self

import click

from dtcore.errors import OptionError, quote, suggest

_COUNT = click.IntRange(min=1)


def _setting(kind: click.ParamType[Any], metavar: str, text: str, default: Any = None) -> Any:
    return field(default=default, metadata={"type": kind, "metavar": metavar, "help": text})


@dataclass(frozen=True)
class Settings:
    """Everything that steers the service. `Settings.of` also reads the environment."""

    store: str = _setting(click.STRING, "STORE", "A folder, or s3://BUCKET/PREFIX.", "models")
    host: str = _setting(click.STRING, "ADDRESS", "The address to listen on.", "127.0.0.1")
    port: int = _setting(click.IntRange(0, 65535), "N", "The port; 0 takes a free one.", 8000)
    workers: int | None = _setting(_COUNT, "N", "Processes. Default: the CPUs that are available.")
    default_model: str | None = _setting(
        click.STRING, "NAME", "Answers requests that name no model. Default: the store's."
    )
    poll_seconds: float | None = _setting(
        click.FloatRange(0.05, 3600), "S", "Between looks at the store. Default: 0.5; on S3, 1.25."
    )
    strict: bool = _setting(click.BOOL, "", "Refuse a row with an unknown feature.", False)
    decision_log: str | None = _setting(
        click.STRING, "DIR", "Record every decision in this folder. Default: none is recorded."
    )
    max_body_bytes: int = _setting(_COUNT, "N", "The largest request.", 32 * 2**20)
    max_upload_bytes: int = _setting(_COUNT, "N", "The largest uploaded model file.", 32 * 2**20)
    max_rows: int = _setting(_COUNT, "N", "The most rows in a batch.", 50_000)
    max_answer_bytes: int = _setting(_COUNT, "N", "The largest answer to a batch.", 256 * 2**20)
    client_timeout_seconds: float = _setting(
        click.FloatRange(0, 3600, min_open=True), "S", "How long a client may stall.", 10
    )
    drain_seconds: float = _setting(
        click.FloatRange(0, 3600), "S", "How long to go on serving, not ready, after SIGTERM.", 0
    )
    log_requests: bool = _setting(click.BOOL, "", "Log every request, not only errors.", False)

    @classmethod
    def of(cls, **given: Any) -> Self:
        """Check and convert settings. One that is not given comes from its variable, if set."""
        known = {setting.name: setting for setting in fields(cls)}
        for name in given.keys() - known.keys():
            raise OptionError(f"There is no setting {quote(name)}.{suggest(name, known)}")
        values = {}
        for name, setting in known.items():
            source, value = name, given.get(name)
            if value is None:
                source, value = _variable(setting), _from_environment(_variable(setting))
            if value is not None:
                try:
                    values[name] = setting.metadata["type"].convert(value, None, None)
                except click.BadParameter as error:
                    raise OptionError(f"{source}: {error.message}") from None
        return cls(**values)


class _Flag(click.Option):
    def resolve_envvar_value(self, ctx: click.Context) -> str | None:
        return _from_environment(str(self.envvar))


def flags() -> list[click.Parameter]:
    """A command-line flag for each setting."""
    return [
        _Flag(
            ["--" + setting.name.replace("_", "-")],
            is_flag=setting.type is bool,
            default=setting.default,
            show_default=True,
            envvar=_variable(setting),
            show_envvar=True,
            **setting.metadata,
        )
        for setting in fields(Settings)
    ]


def _variable(setting: Field[Any]) -> str:
    return f"DTSERVE_{setting.name.upper()}"


def _from_environment(variable: str) -> str | None:
    value = os.environ.get(variable, "")
    # Kubernetes and Docker links set DTSERVE_PORT to the address of a service named dtserve.
    return None if value.startswith("tcp://") else value or None
