"""How large a table may be."""

MAX_BYTES = 100_000_000
MAX_UNZIPPED_BYTES = 300_000_000
MAX_CELLS = 10_000_000


def check_bytes(size: int, name: str) -> None:
    if size > MAX_BYTES:
        raise ValueError(
            f"{name} is {size / 1e6:,.0f} MB, and the limit is {MAX_BYTES / 1e6:,.0f} MB. "
            "Save a sample of its rows and read that."
        )


def check_unzipped(size: int, name: str) -> None:
    if size > MAX_UNZIPPED_BYTES:
        raise ValueError(
            f"{name} unzips to {size / 1e6:,.0f} MB, and the limit is {MAX_UNZIPPED_BYTES / 1e6:,.0f} MB. "
            "Save the rows that you need as CSV."
        )


def check_cells(rows: int, columns: int, name: str) -> None:
    if rows * columns > MAX_CELLS:
        raise ValueError(
            f"{name} spans at least {rows:,} rows by {columns:,} columns, and the limit is {MAX_CELLS:,} "
            "cells. Delete stray cells and unused columns, or save a sample of its rows."
        )
