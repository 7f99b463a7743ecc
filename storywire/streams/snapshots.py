"""Snapshots as immutable files, named by their input offset and checksum."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import msgspec

from storywire.errors import SnapshotError
from storywire.storage import write_atomically


class SnapshotName(msgspec.Struct, frozen=True):
    offset: int
    sha256: str

    @property
    def file_name(self) -> str:
        return f"{self.offset:020d}-{self.sha256[:16]}.snapshot"


class SnapshotFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        path.mkdir(parents=True, exist_ok=True)

    def write(self, offset: int, data: bytes) -> SnapshotName:
        name = SnapshotName(offset, hashlib.sha256(data).hexdigest())
        write_atomically(self.path / name.file_name, data)
        return name

    def read(self, name: SnapshotName) -> bytes:
        path = self.path / name.file_name
        try:
            data = path.read_bytes()
        except FileNotFoundError:
            raise SnapshotError(f"{path} is missing.") from None
        if hashlib.sha256(data).hexdigest() != name.sha256:
            raise SnapshotError(f"{path} is damaged.")
        return data

    def prune(self, kept: Sequence[SnapshotName]) -> None:
        """Delete only what is older than all of `kept`: newer files may be another owner's."""
        oldest = f"{min(name.offset for name in kept):020d}"
        for path in self.path.glob("*.snapshot*"):
            if path.name < oldest:
                path.unlink(missing_ok=True)
