"""A table on disk, with the choices that only the user can make about it."""

import os
from dataclasses import dataclass
from typing import Literal, TypeAlias

from karakasa.files import PathLike

DateOrder: TypeAlias = Literal["dmy", "mdy", "ymd"]
DecimalMark: TypeAlias = Literal["point", "comma"]
Stray: TypeAlias = Literal["blank", "text"]  # what to make of other text among numbers or dates


@dataclass(frozen=True)
class TableFile:
    """Use this in place of a path when a file is ambiguous and an error has asked you to choose."""

    path: PathLike
    sheet: str | None = None
    encoding: str | None = None
    dates: DateOrder | None = None
    decimal: DecimalMark | None = None
    stray: Stray | None = None

    def __fspath__(self) -> str:
        return os.fspath(self.path)

    def __str__(self) -> str:
        return os.fspath(self.path)


def as_file(path: PathLike) -> TableFile:
    """A path with no choices about reading it, unless it has some."""
    return path if isinstance(path, TableFile) else TableFile(path)
