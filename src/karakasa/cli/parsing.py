"""How commands and their options are declared, so that all of them parse alike."""

import functools
import inspect
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import click

from karakasa.errors import InputError

Decorator: TypeAlias = Callable[[Callable[..., Any]], Callable[..., Any]]


class Group(click.Group):
    """Lists its commands in the order of use, each with its whole first sentence."""

    group_class = type

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        rows = [(name, one.get_short_help_str(200)) for name, one in self.commands.items()]
        with formatter.section("Commands"):
            formatter.write_dl(rows)


def path(*names: str, metavar: str = "FILE", **settings: Any) -> Decorator:
    """An option that names a file or a folder."""
    return click.option(*names, type=Path, metavar=metavar, **settings)


def choice(name: str, *values: str, **settings: Any) -> Decorator:
    """An option with a few values, in any letter case."""
    return click.option(name, type=click.Choice(values, case_sensitive=False), **settings)


def repeated(
    *names: str, read: Callable[[Sequence[Any]], object] = list, **settings: Any
) -> Decorator:
    """An option that may be given several times. It is None if it never is."""

    def gather(_context: click.Context, _option: click.Parameter, given: Sequence[Any]) -> object:
        return read(given) if given else None

    return click.option(*names, multiple=True, callback=gather, **settings)


def numbers(name: str, kind: type[float], example: str, **settings: Any) -> Decorator:
    """An option that lists numbers, as in `-k 2,5 -k 10`."""

    def read(given: Sequence[str]) -> list[float]:
        try:
            return [kind(one) for one in ",".join(given).split(",") if one.strip()]
        except ValueError:
            noun = "whole numbers" if kind is int else "numbers"
            raise InputError(
                f"{name} takes {noun}, joined by commas.", f"Try {name} {example}."
            ) from None

    return repeated(name, read=read, metavar=example, **settings)


def together(*decorators: Decorator) -> Decorator:
    """Several options as one, in this order."""
    return lambda command: functools.reduce(lambda f, add: add(f), reversed(decorators), command)


def gathered(name: str, build: Callable[..., object], *options: Decorator) -> Decorator:
    """Options that reach a command as one argument, `name`. They are the parameters of `build`."""

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(command)
        def run(**given: Any) -> Any:
            built = build(*(given.pop(option) for option in inspect.signature(build).parameters))
            return command(**given, **{name: built})

        return together(*options)(run)

    return decorate
