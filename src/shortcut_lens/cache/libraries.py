"""The versions of the libraries behind a set of imports."""

import platform
from collections.abc import Iterable
from functools import cache
from importlib import metadata

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ALIASES = {"sklearn": "scikit-learn", "yaml": "pyyaml"}
"""Saves a search through every installed file list for the imports that we know."""


def library_versions(imports: Iterable[str]) -> dict[str, str]:
    """Python, the distributions that provide the imports, and all that those require."""
    versions = {"python": ".".join(platform.python_version_tuple()[:2])}
    pending = [provider for name in imports for provider in _providers(name)]
    while pending:
        name = canonicalize_name(pending.pop())
        if name not in versions and (installed := _installed(name)):
            versions[name], requirements = installed
            pending += requirements
    return dict(sorted(versions.items()))


def forget_versions() -> None:
    """Look at the installed libraries afresh, as they may have been upgraded since."""
    _installed.cache_clear()
    _all_providers.cache_clear()


def _providers(module: str) -> list[str]:
    name = ALIASES.get(module, module)
    return [name] if _installed(canonicalize_name(name)) else _all_providers().get(module, [])


@cache
def _all_providers() -> dict[str, list[str]]:
    return dict(metadata.packages_distributions())


@cache
def _installed(name: str) -> tuple[str, list[str]] | None:
    try:
        fields = metadata.distribution(name).metadata
    except metadata.PackageNotFoundError:
        return None
    lines = [line for line in fields.get_all("Requires-Dist", []) if "extra ==" not in line]
    needed = [
        r.name for r in map(Requirement, lines) if not r.marker or r.marker.evaluate({"extra": ""})
    ]
    return fields["Version"], needed
