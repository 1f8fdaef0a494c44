"""Opening stored files: one check of a format's name and version, and one way to say what is wrong."""

import json
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, cast

from workbench.errors import SetupError

if TYPE_CHECKING:
    from pydantic import TypeAdapter

T = TypeVar("T")

DAMAGE = (ValueError, LookupError, TypeError, AttributeError, EOFError, RecursionError, zipfile.BadZipFile)


class NewerFormat(SetupError):
    """A later release wrote the file."""


def check_version(path: Path, found: int, known: int) -> None:
    if found > known:
        raise NewerFormat(
            f"{path} was saved by a newer workbench (format {found}), and was left as it is. "
            "Upgrade to open it."
        )


@dataclass(frozen=True)
class Format:
    """A kind of file, and the newest `version` of it. Errors call it `what`, and end with `advice`."""

    kind: str
    version: int
    what: str
    advice: str

    @property
    def header(self) -> dict[str, Any]:
        """The first fields of each file."""
        return {"kind": self.kind, "format": self.version}

    def body(self, path: Path, stored: Mapping[str, Any]) -> dict[str, Any]:
        """The fields after the header, if that is of this kind and of a known version."""
        if stored["kind"] != self.kind:
            raise ValueError(f"its kind is {stored['kind']!r:.40}")
        check_version(path, stored["format"], self.version)
        return {name: value for name, value in stored.items() if name not in self.header}

    @contextmanager
    def reading(self, path: Path, *more: type[Exception]) -> Iterator[None]:
        """Whatever goes wrong in the block, or `more`, becomes an error that names the file."""
        damage: tuple[type[Exception], ...] = (*DAMAGE, *more)
        try:
            yield
        except NewerFormat:
            raise
        except OSError as error:
            where, why = error.filename or path, error.strerror or error
            raise SetupError(f"Cannot read {where}: {why}. {self.advice}") from error
        except damage as error:
            why = f"it lacks {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
            raise SetupError(
                f"{path} is damaged, or is not {self.what} ({why:.200}). It was left as it is. {self.advice}"
            ) from error

    @contextmanager
    def opened(self, path: Path) -> Iterator[dict[str, Any]]:
        """The body of a JSON file, for a block that is `reading` it."""
        with self.reading(path):
            # Not pydantic's parser, which refuses the half of a character that a reply may end in.
            yield self.body(path, json.loads(path.read_bytes()))


def decoded(shape: type[T], value: object) -> T:
    """JSON's `value` as a `shape`, such as a dataclass. A wrong, missing or unknown field is a ValueError.

    >>> decoded(tuple[float, ...], [1, 0.5])
    (1.0, 0.5)
    """
    from pydantic import ValidationError

    try:
        return cast(T, _adapter(cast(Any, shape)).validate_python(value, extra="forbid"))
    except ValidationError as error:
        first = error.errors()[0]
        raise ValueError(f"{'.'.join(map(str, first['loc']))}: {first['msg']}".lstrip(": ")) from None


@cache
def _adapter(shape: Any) -> "TypeAdapter[Any]":
    from pydantic import TypeAdapter

    return TypeAdapter(shape)
