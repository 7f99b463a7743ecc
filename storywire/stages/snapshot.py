"""State as bytes: a versioned header, then MessagePack under Zstandard with its checksum."""

import struct
from typing import Any, TypeVar

import msgspec
import numpy as np
import zstandard

from storywire.errors import SnapshotError, StorywireError

FORMAT_VERSION = 1
_MAGIC = b"STORYWIRE"
_HEADER = struct.Struct(f"<{len(_MAGIC)}sH")

State = TypeVar("State")


def dump(state: object) -> bytes:
    packed = msgspec.msgpack.encode(state, enc_hook=_pack_array)
    compressor = zstandard.ZstdCompressor(level=1, write_checksum=True)
    return _HEADER.pack(_MAGIC, FORMAT_VERSION) + compressor.compress(packed)


def load(data: bytes, kind: type[State]) -> State:
    if len(data) < _HEADER.size or not data.startswith(_MAGIC):
        raise SnapshotError("This is not a Storywire snapshot.")
    _, version = _HEADER.unpack_from(data)
    if version > FORMAT_VERSION:
        raise StorywireError(
            f"The snapshot has format {version}, and this release reads up to {FORMAT_VERSION}. "
            "Upgrade Storywire."
        )
    try:
        packed = zstandard.decompress(data[_HEADER.size :])
        return msgspec.msgpack.decode(packed, type=kind, dec_hook=_unpack_array)
    except (zstandard.ZstdError, msgspec.DecodeError, MemoryError) as error:
        raise SnapshotError(f"The snapshot is damaged ({error}).") from None


def _pack_array(value: Any) -> Any:
    if not isinstance(value, np.ndarray):
        raise NotImplementedError(f"{type(value)} has no place in a snapshot")
    return value.dtype.str, value.shape, value.reshape(-1).view(np.uint8).data


def _unpack_array(kind: type, value: Any) -> Any:
    dtype, shape, data = value
    return np.frombuffer(data, dtype).reshape(shape).copy()
