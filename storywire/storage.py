"""Where lasting data goes by default, and writing a file so that it is whole or absent."""

import os
import uuid
from pathlib import Path

from platformdirs import user_data_path


def data_folder() -> Path:
    return user_data_path("storywire")


def write_atomically(path: Path, data: bytes) -> None:
    partial = path.with_name(f"{path.name}.{uuid.uuid4().hex[:8]}.partial")
    try:
        with partial.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        partial.unlink(missing_ok=True)
