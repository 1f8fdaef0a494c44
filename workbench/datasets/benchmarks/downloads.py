"""Benchmark files: fetched once, and checked against their sha256 whenever they are read."""

import hashlib
from pathlib import Path

HOST = "https://raw.githubusercontent.com"
TIMEOUT_SECONDS = 30


def fetch(url: str, sha256: str, path: Path) -> bytes:
    """The content of `path`, downloaded first if it is missing. Nothing is written where it is present."""
    if not path.is_file():
        _download(url, sha256, path)
    content = path.read_bytes()
    if hashlib.sha256(content).hexdigest() != sha256:
        raise OSError(
            f"{path} is not the published file: its sha256 should be {sha256}. "
            f"Delete it to have it downloaded again, or replace it with {url}."
        )
    return content


def _download(url: str, sha256: str, path: Path) -> None:
    import pooch

    downloader = pooch.HTTPDownloader(timeout=TIMEOUT_SECONDS)
    try:
        pooch.retrieve(url, f"sha256:{sha256}", fname=path.name, path=path.parent, downloader=downloader)
    except (OSError, ValueError) as error:  # pooch raises ValueError for a wrong hash
        raise OSError(
            f"Could not download {url}: {_cause(error)}. Fetch it another way and save it as {path}, "
            "or set WORKBENCH_DATA to a folder that holds the benchmarks."
        ) from error


def _cause(error: Exception) -> str:
    if isinstance(error, ValueError):
        return "what arrived has the wrong sha256"
    if (response := getattr(error, "response", None)) is not None:
        return f"the server answered {response.status_code}"
    if isinstance(error, PermissionError) or getattr(error, "filename", None):
        return "the folder cannot be written to"
    return f"the connection failed ({type(error).__name__})"
