"""Write reference.md from the commands' help and the public names' docstrings."""

import inspect
import re
from pathlib import Path
from types import ModuleType

import click

import karakasa
from karakasa.cli.app import build

INTRODUCTION = """# Reference

Written from the code by `docs/make_reference.py`. The [guides](../README.md#documentation)
explain what these do.

Every command prints results on standard output, and messages and progress on standard error.
`--json` prints one object, which always has `notes` (the messages about the result) and `files`
(what was written, the `-o` file first). The exit status is 0 when done, 1 when a check fails, 2
when input is refused and 130 when interrupted. Commands that read a table also take `--sheet`,
`--encoding`, `--dates`, `--decimal` and `--stray` ([Files](files.md#when-a-file-is-ambiguous)).

Python functions raise a subclass of `karakasa.KarakasaError`, which has a `cause` and a
`next_step`. `OMP_NUM_THREADS` caps Karakasa's own threads, and `POLARS_MAX_THREADS` Polars'.

## Commands
"""
EVERYWHERE = {"sheet", "encoding", "dates", "decimal", "stray", "as_json", "help"}


def cell(text):
    return " ".join(text.split()).replace("|", "\\|")


def leaves(command=None, words=("karakasa",)):
    """Each command that can be run, with the words that name it."""
    command = command or build()
    if not hasattr(command, "commands"):
        yield " ".join(words), command
    for name, inner in getattr(command, "commands", {}).items():
        yield from leaves(inner, (*words, name))


def options(command):
    given = (p for p in command.params if p.param_type_name == "option")
    return [option for option in given if option.name not in EVERYWHERE]


def command_lines():
    for name, command in leaves():
        context = click.Context(command, show_default=True)
        usage = " ".join([name, *command.collect_usage_pieces(context)])
        yield f"\n### {name}\n\n`{usage}`\n\n{inspect.cleandoc(command.help)}"
        if options(command):
            yield "\n| Option | Meaning |\n|---|---|"
        for option in options(command):
            spelling, meaning = option.get_help_record(context)
            yield f"| `{cell(spelling)}` | {cell(meaning)} |"


def public_names(module):
    listed = getattr(module, "__all__", None) or [
        name
        for name, value in vars(module).items()
        if getattr(value, "__module__", "") == module.__name__ and not name.startswith("_")
    ]
    return {name: getattr(module, name) for name in listed}


def python_names(module, title):
    names = public_names(module)
    yield f"\n### {title}\n\n| Name | Purpose |\n|---|---|"
    for name, value in names.items():
        if not isinstance(value, ModuleType):
            purpose = re.split(r"\n\s*\n", inspect.getdoc(value))[0]
            yield f"| `{cell(name + parameters(value))}` | {cell(purpose)} |"
    for name, value in names.items():
        if isinstance(value, ModuleType):
            yield from python_names(value, f"{title}.{name}")


def parameters(value):
    if isinstance(value, type) and (issubclass(value, Exception) or hasattr(value, "model_fields")):
        return ""
    signature = inspect.signature(value)
    bare = [p.replace(annotation=p.empty) for p in signature.parameters.values()]
    return str(signature.replace(parameters=bare, return_annotation=signature.empty))


if __name__ == "__main__":
    lines = [*command_lines(), "\n## Python", *python_names(karakasa, "karakasa"), ""]
    Path(__file__).with_name("reference.md").write_text(INTRODUCTION + "\n".join(lines), "utf-8")
