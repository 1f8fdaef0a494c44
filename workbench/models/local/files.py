"""Where a local model's files are: on the Hugging Face hub, in its download cache, or in a folder."""

import json
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, TypeVar

from workbench.errors import DownloadNeeded, SetupError
from workbench.models import cache, scope

T = TypeVar("T")

WEIGHTS = ("model.safetensors", "pytorch_model.bin")
MODEL_SUFFIXES = (".safetensors", ".bin", ".json", ".jinja", ".model")

_importing = threading.Lock()


@contextmanager
def importing() -> Iterator[None]:
    """For imports of torch and its kin, which are optional, and break if two threads import them at once."""
    with scope.holding(_importing):
        try:
            yield
        except ModuleNotFoundError as error:
            raise SetupError(
                f'This needs {error.name}. Run: pip install "prompt-workbench[local]"'
            ) from error


def varies(template: str) -> bool:
    """Whether a chat template, left to itself, may think or write the day's date."""
    return "thinking" in template or "strftime_now" in template


@dataclass(frozen=True)
class Files:
    """`stamp` is None for the hub. For a folder it changes whenever a model's file there is rewritten."""

    name: str
    revision: str | None = None
    stamp: str | None = None

    @classmethod
    def named(cls, name: str, revision: str | None) -> Self:
        folder = Path(name).expanduser()
        if not folder.is_dir():
            return cls(name, revision)
        stats = {path.name: path.stat() for path in folder.iterdir() if path.suffix in MODEL_SUFFIXES}
        stamp = cache.key_of({file: (stat.st_size, stat.st_mtime_ns) for file, stat in stats.items()})
        return cls(str(folder.resolve()), stamp=stamp)

    @property
    def identity(self) -> dict[str, Any]:
        return {"local": self.name, "revision": self.stamp or self.revision}

    def version(self) -> str | None:
        """A folder's stamp, or the hub's commit that is on this machine, if any. It needs no network."""
        try:
            return self.stamp or (config.parent.name if (config := self._cached("config.json")) else None)
        except (ModuleNotFoundError, ValueError):  # no hub library, or a name that is not the hub's
            return None

    def load(self, from_pretrained: Callable[..., T], **options: Any) -> T:
        """What is on this machine comes first, so that a fetched model starts at once with no network."""
        try:
            try:
                return from_pretrained(self.name, revision=self.revision, local_files_only=True, **options)
            except (OSError, ValueError):
                return from_pretrained(self.name, revision=self.revision, **options)
        except (OSError, ValueError) as error:
            raise self.unloadable(error) from error

    def unloadable(self, error: Exception) -> SetupError:
        cause = " ".join(str(error).split())[:300]
        return SetupError(
            f"Cannot load the model {self.name!r}. Check the name (such as "
            f"'ibm-granite/granite-4.0-350m') or the folder, and the connection. The cause: {cause}"
        )

    def is_here(self, *names: str) -> bool:
        """Whether any of these files of the model is on this machine."""
        return self.stamp is not None or any(map(self._cached, names))

    def template_varies(self) -> bool:
        """`varies`, for the files on this machine. It needs no tokenizer, and is False without them."""
        names = ("chat_template.jinja", "tokenizer_config.json")
        try:
            paths = [Path(self.name, name) if self.stamp else self._cached(name) for name in names]
        except (ModuleNotFoundError, ValueError):
            return False
        return any(varies(path.read_text("utf-8", "replace")) for path in paths if path and path.is_file())

    def require_weights(self) -> None:
        """Raise `DownloadNeeded`, with the size, unless the weights are on this machine."""
        if self.is_here(*WEIGHTS):
            return
        if index := self._cached("model.safetensors.index.json"):
            shards = set(json.loads(index.read_bytes())["weight_map"].values())
            if all(map(self._cached, shards)):
                return
        size = self._size()
        amount = "of unknown size" if size is None else f"of {size / 1e9:.1f} GB"
        raise DownloadNeeded(f"This call is new, so it needs {self.name}: a download {amount}.")

    def _cached(self, file: str) -> Path | None:
        from huggingface_hub import try_to_load_from_cache

        found = try_to_load_from_cache(self.name, file, revision=self.revision)
        return Path(found) if isinstance(found, str) else None

    def _size(self) -> int | None:
        import huggingface_hub as hub

        def whole(file: str) -> int | None:
            return hub.get_hf_file_metadata(hub.hf_hub_url(self.name, file, revision=self.revision)).size

        def sharded(file: str) -> int | None:
            index = Path(hub.hf_hub_download(self.name, f"{file}.index.json", revision=self.revision))
            return int(json.loads(index.read_bytes())["metadata"]["total_size"])

        for file in WEIGHTS:
            for size in (whole, sharded):
                try:
                    return size(file)
                except Exception:  # the model has another layout, or the hub is out of reach
                    continue
        return None
