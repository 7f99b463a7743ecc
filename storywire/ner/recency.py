"""Bounding a table whose entries are put back at its end whenever they are used."""

from collections.abc import Callable
from typing import TypeVar

Key = TypeVar("Key")
Value = TypeVar("Value")


def drop_oldest(table: dict[Key, Value], most: int, is_stale: Callable[[Value], bool]) -> None:
    dropped: list[Key] = []
    for key, value in table.items():
        if len(table) - len(dropped) <= most and not is_stale(value):
            break
        dropped.append(key)
    for key in dropped:
        del table[key]
