"""What every stored file shares: how it is written, locked, recognised and decoded."""

from workbench._storage.files import locked, replacing
from workbench._storage.formats import DAMAGE, Format, check_version, decoded

__all__ = ["DAMAGE", "Format", "check_version", "decoded", "locked", "replacing"]
