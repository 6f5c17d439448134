"""The base of every group of settings."""

from collections.abc import Mapping
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, ConfigDict, StringConstraints, ValidationError

from shortcut_lens.errors import InputError

Name = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]*$")]


class Settings(BaseModel):
    """Frozen, typed settings that refuse unknown keys."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, use_attribute_docstrings=True, allow_inf_nan=False
    )


Group = TypeVar("Group", bound=Settings)


def validated(group: type[Group], values: Mapping[str, Any]) -> Group:
    """The settings, or an error that names each key at fault."""
    try:
        return group.model_validate(values)
    except ValidationError as error:
        lines = [f"  {_describe(problem)}" for problem in error.errors()]
        raise InputError("\n".join(["These settings are not valid:", *lines])) from None


def _describe(problem: Mapping[str, Any]) -> str:
    key = ".".join(map(str, problem["loc"]))
    message = problem["msg"].removeprefix("Value error, ")
    if problem["type"] == "extra_forbidden":
        message = "unknown key"
    elif not isinstance(problem["input"], Mapping):
        message += f", not {problem['input']!r}"
    return f"{key}: {message}" if key else message
