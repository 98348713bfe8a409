"""The flags that commands make from `Options`."""

from collections.abc import Callable, Mapping
from dataclasses import fields
from typing import Any, TypeVar

import click

from dtcore.options import Options, flag

_Command = TypeVar("_Command", bound=Callable[..., Any])


def option_flags(*groups: str) -> Callable[[_Command], _Command]:
    """Give a command the flags of these groups, or of all. Read them with `options_from`."""

    def decorate(command: _Command) -> _Command:
        for option in reversed(fields(Options)):
            if not groups or option.metadata["group"] in groups:
                rule = option.metadata["rule"]
                command = click.option(
                    flag(option.name),
                    metavar=rule.metavar or None,
                    is_flag=rule.switch or None,  # False would take -200 for another flag
                    multiple=rule.repeatable,
                    help=option.metadata["help"],
                )(command)
        return command

    return decorate


def options_from(given: Mapping[str, Any]) -> Options:
    """The checked options from what Click passes for those flags."""
    return Options.of({name: value or None for name, value in given.items()})
