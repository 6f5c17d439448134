"""Match a file's labels to a model's classes, or refuse."""

import re
from collections.abc import Mapping, Sequence

from shortcut_lens.errors import InputError


def match_labels(
    labels: Sequence[str], classes: Sequence[str], label_map: Mapping[str, str] | None = None
) -> list[int]:
    """Each label's class id: all by name, whatever the case, or else all by id."""
    renamed = {label: (label_map or {}).get(label, label) for label in sorted(set(labels))}
    if unused := set(label_map or {}) - set(renamed):
        raise InputError(f"--label-map: the data has no label {min(unused)!r}.")
    by_name = {name.casefold(): index for index, name in enumerate(classes)}
    ids = {label: by_name.get(name.casefold(), -1) for label, name in renamed.items()}
    # Classes that are themselves named by numbers are never matched by id.
    if -1 in ids.values() and not any(map(str.isdecimal, classes)):
        numbers = {label: re.fullmatch(r"(\d+)(\.0+)?", name) for label, name in renamed.items()}
        ids = {label: int(number[1]) if number else -1 for label, number in numbers.items()}
    # Without a 0, ids among three or more classes may well be counted from 1.
    by_id = any(name.casefold() not in by_name for name in renamed.values())
    shifted = by_id and not label_map and len(classes) > 2 and 0 not in ids.values()
    if shifted or not all(0 <= index < len(classes) for index in ids.values()):
        listed = ", ".join(f"{index} ({name})" for index, name in enumerate(classes))
        raise InputError(
            f"The data's labels, {', '.join(map(repr, list(renamed)[:12]))}, do not match the "
            "model's "
            f"classes, {listed}. Match each with --label-map, as in "
            f"'{next(iter(renamed))}={classes[0]}'."
        )
    return [ids[label] for label in labels]
