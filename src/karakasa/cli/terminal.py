"""What commands print. Results go to standard output; messages and progress to standard error."""

import re
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from karakasa.progress import Advance

if TYPE_CHECKING:
    from rich.progress import Progress

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def _plain(text: str) -> str:
    """Users' text must not be able to steer the terminal."""
    return _CONTROL.sub("\ufffd", text)


def tell(*lines: str) -> None:
    """Print messages."""
    for line in lines:
        print(_plain(line), file=sys.stderr, flush=True)


def show(*lines: str) -> None:
    """Print a result."""
    for line in lines:
        print(_plain(line), flush=True)


def finish(
    as_json: bool,
    fields: Callable[[], Mapping[str, object]],
    show_text: Callable[[], object] | None = None,
    *,
    notes: Sequence[str] = (),
    files: Iterable[Path | None] = (),
    next_step: str = "",
) -> None:
    """End a command: its notes, its result as text or as one JSON object, and what it wrote."""
    written = [str(file) for file in files if file]
    tell(*notes)
    if as_json:
        import json

        result = {**fields(), "notes": notes, "files": written}
        print(json.dumps(result, indent=2, default=str, allow_nan=False), flush=True)
    elif show_text:
        show_text()
    if written:
        tell(f"Wrote {', '.join(written)}. {next_step}".rstrip())


def show_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a result in aligned columns."""
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    columns = [Column(Text(_plain(name)), overflow="fold") for name in header]
    table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for row in rows:
        table.add_row(*(Text("" if cell is None else _plain(str(cell))) for cell in row))
    Console(width=None if sys.stdout.isatty() else 200).print(table)


class TerminalDisplay:
    """Progress bars that appear on a terminal while work runs, and leave nothing behind."""

    def __init__(self) -> None:
        self._bars: Progress | None = None
        self._lock = threading.Lock()

    def announce(self, message: str) -> None:
        tell(message)

    def close(self) -> None:
        """Ctrl-C can land while a bar starts or stops, and would leave the cursor hidden."""
        if self._bars:
            self._bars.stop()
            self._bars.console.show_cursor()

    @contextmanager
    def task(self, description: str, total: float | None) -> Iterator[Advance]:
        if self._bars is None and not sys.stderr.isatty():
            yield lambda _amount: None
            return
        with self._lock:
            bars = self._bars = self._bars or _new_bars()
            task = bars.add_task(_plain(description), total=total)
            bars.start()
        try:
            yield lambda amount: bars.advance(task, amount)
        finally:
            with self._lock:
                bars.remove_task(task)
                if not bars.tasks:
                    bars.stop()


def _new_bars() -> "Progress":
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    return Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )
