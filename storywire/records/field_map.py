"""Finding an article's fields where the user says they are."""

from collections.abc import Collection, Mapping
from typing import Any


def lift_fields(
    fields: dict[str, Any], field_map: Mapping[Any, str], usual_keys: Collection[str]
) -> None:
    """Move each mapped value to its field's name. An absent one leaves the field as it is."""
    found = {name: _at(fields, path) for name, path in field_map.items()}
    found = {name: value for name, value in found.items() if value is not None}
    for name in found:
        if field_map[name] not in usual_keys:  # with id = "url", the URL is still the URL
            _at(fields, field_map[name], remove=True)
    fields |= found


def _at(fields: dict[str, Any], path: str, remove: bool = False) -> Any:
    """The value of a key, or at the end of a path such as `data.items.0.title`."""
    parent: Any = None
    value: Any = fields
    for step in [path] if path in fields else path.split("."):
        parent = value
        if isinstance(value, list) and step.isdecimal() and int(step) < len(value):
            value = value[int(step)]
        else:
            value = value.get(step) if isinstance(value, dict) else None
    if remove and isinstance(parent, dict):  # or a long text would be carried twice
        parent.pop(step, None)
    return value
