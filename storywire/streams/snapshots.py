"""Snapshots as immutable files in a folder or an object store, named by offset and checksum."""

import hashlib
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import fsspec
import msgspec
from fsspec.implementations.local import LocalFileSystem

from storywire.errors import SnapshotError, StoreError, StorywireError
from storywire.storage import write_atomically


class SnapshotName(msgspec.Struct, frozen=True):
    offset: int
    sha256: str
    time: float  # on the wall

    @property
    def file_name(self) -> str:
        return f"{self.offset:020d}-{self.sha256[:16]}.snapshot"


class SnapshotStore:
    """Methods raise `StoreError` when the store cannot be reached, or has no room."""

    def __init__(self, location: str, *folders: str) -> None:
        try:
            self._files, root = fsspec.url_to_fs(location, use_listings_cache=False)
        except (ImportError, ValueError) as error:
            raise StorywireError(f"Cannot keep snapshots where 'state' says: {error}") from None
        self.path = "/".join([root.rstrip("/"), *folders])

    def write(self, offset: int, data: bytes) -> SnapshotName:
        name = SnapshotName(offset, hashlib.sha256(data).hexdigest(), time.time())
        self._put(name.file_name, data)
        return name

    def read(self, name: SnapshotName) -> bytes:
        path = f"{self.path}/{name.file_name}"
        with self._reaching("read"):
            try:
                data: bytes = self._files.cat_file(path)
            except FileNotFoundError:
                raise SnapshotError(f"{path} is missing.") from None
        if hashlib.sha256(data).hexdigest() != name.sha256:
            raise SnapshotError(f"{path} is damaged.")
        return data

    def prune(self, kept: Sequence[SnapshotName]) -> None:
        """Delete only what is older than all of `kept`: newer files may be another owner's."""
        oldest = f"{min(name.offset for name in kept):020d}"
        with self._reaching("prune"):
            for path in self._files.ls(self.path, detail=False):
                name = path.rpartition("/")[2]
                if ".snapshot" in name and name < oldest:
                    self._files.rm_file(path)

    def _put(self, name: str, data: bytes) -> None:
        with self._reaching("write"):
            if isinstance(self._files, LocalFileSystem):
                Path(self.path).mkdir(parents=True, exist_ok=True)
                write_atomically(Path(self.path, name), data)
            else:
                self._files.pipe_file(f"{self.path}/{name}", data)

    @contextmanager
    def _reaching(self, action: str) -> Iterator[None]:
        try:
            yield
        except SnapshotError:
            raise
        except Exception as error:  # each store's library has its own kinds
            cause = getattr(error, "strerror", None) or error
            raise StoreError(f"Cannot {action} snapshots in {self.path}: {cause}.") from None
