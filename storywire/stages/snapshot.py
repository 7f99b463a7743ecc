"""State as bytes: a header with the format's version and a checksum, then a Zstandard stream.

The stream holds MessagePack, and after it the arrays' bytes, which are thus never copied whole.
"""

import io
import struct
from typing import Any, TypeVar
from zlib import crc32

import msgspec
import numpy as np
import zstandard

from storywire.errors import SnapshotError, StorywireError

FORMAT_VERSION = 1
_MAGIC = b"STORYWIRE"
_HEADER = struct.Struct(f"<{len(_MAGIC)}sHI")
_LENGTH = struct.Struct("<Q")

State = TypeVar("State")


def dump(state: object) -> bytes:
    arrays: list[Any] = []
    written = 0

    def set_aside(value: Any) -> Any:
        nonlocal written
        if not isinstance(value, np.ndarray):
            raise NotImplementedError(f"{type(value)} has no place in a snapshot")
        arrays.append(value.reshape(-1).view(np.uint8))
        written += value.nbytes
        return value.dtype.str, value.shape, written - value.nbytes

    packed, file = msgspec.msgpack.encode(state, enc_hook=set_aside), io.BytesIO()
    file.seek(_HEADER.size)
    with zstandard.ZstdCompressor(level=1).stream_writer(file, closefd=False) as stream:
        stream.write(_LENGTH.pack(len(packed)))
        stream.write(packed)
        del packed
        for array in arrays:
            stream.write(array)
    with file.getbuffer() as whole:
        _HEADER.pack_into(whole, 0, _MAGIC, FORMAT_VERSION, crc32(whole[_HEADER.size :]))
    return file.getvalue()


def load(data: bytes, kind: type[State]) -> State:
    if len(data) < _HEADER.size or not data.startswith(_MAGIC):
        raise SnapshotError("This is not a Storywire snapshot.")
    _, version, checksum = _HEADER.unpack_from(data)
    if version > FORMAT_VERSION:
        raise StorywireError(
            f"The snapshot has format {version}, and this release reads up to {FORMAT_VERSION}. "
            "Upgrade Storywire."
        )
    compressed = memoryview(data)[_HEADER.size :]
    if not compressed or crc32(compressed) != checksum:
        raise SnapshotError("The snapshot is damaged.")
    stream = zstandard.ZstdDecompressor().stream_reader(compressed)
    packed = stream.read(_LENGTH.unpack(stream.read(_LENGTH.size))[0])
    arrays_start = stream.tell()

    def read_array(kind: type, value: Any) -> Any:
        dtype, shape, offset = value
        array = np.empty(shape, dtype)
        stream.seek(arrays_start + offset)
        if array.size:
            stream.readinto(array.reshape(-1).view(np.uint8))
        return array

    try:
        return msgspec.msgpack.decode(packed, type=kind, dec_hook=read_array)
    except msgspec.DecodeError as error:
        raise SnapshotError(f"The snapshot holds something else ({error}).") from None
