"""The `karakasa` command: its subcommands, and how a run ends."""

import atexit
import gc
import signal
import sys
from collections.abc import Sequence
from contextlib import closing
from importlib import import_module

import click

from karakasa import progress
from karakasa.cli.parsing import Group
from karakasa.cli.terminal import TerminalDisplay, tell
from karakasa.errors import KarakasaError

# The module of each command. None of them imports anything heavy until its command runs.
HOMES = {
    "inspect": "inspect",
    "anonymize": "anonymize",
    "audit": "audit",
    "train": "train",
    "predict": "train",
    "mine": "mine",
    "sweep": "sweep",
    "bounds": "sweep",
    "compare": "compare",
    "draft-schema": "compare",
    "recommend": "recommend",
    "reproduce": "reproduce",
    "noise": "noise",
    "keygen": "keygen",
    "joint": "joint",
    "survey": "survey",
    "ring": "ring",
}
REFUSED, INTERRUPTED = 2, 130


def build(names: Sequence[str] = tuple(HOMES)) -> click.Command:
    """The command tree: all of it, or these commands."""
    root = Group(
        help="Learn from personal data without exposing the people in it.",
        context_settings={
            "help_option_names": ["-h", "--help"],
            "max_content_width": 100,
            "show_default": True,
        },
    )
    for name in names:
        module = import_module(f"karakasa.cli.{HOMES[name]}")
        root.add_command(getattr(module, name.replace("-", "_")))
    return click.version_option(package_name="karakasa", message="%(version)s")(root)


def run(arguments: Sequence[str]) -> int:
    """Run one command and return its exit status: 0 done, 1 a check failed, 2 input refused."""
    root = build([word for word in arguments[:1] if word in HOMES] or tuple(HOMES))
    try:
        with closing(TerminalDisplay()) as display, progress.shown_on(display):
            root.main(arguments, prog_name="karakasa", standalone_mode=False)
    except KarakasaError as error:
        tell(f"Error: {error}")
        return error.exit_status
    except click.ClickException as error:
        error.show()
        return REFUSED
    except click.Abort:
        tell("Stopped.")
        return INTERRUPTED
    except MemoryError:
        tell("Error: The machine ran out of memory. Close other programs, or use fewer columns.")
        return REFUSED
    return 0


def main() -> None:
    """The console entry point. A request to terminate cleans up as Ctrl-C does."""
    # Imports make many objects and no garbage. Looking for some, then and again at exit, would
    # take a fifth of a short command's time.
    gc.set_threshold(200_000, 20, 20)
    atexit.register(gc.freeze)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    sys.exit(run(sys.argv[1:]))
