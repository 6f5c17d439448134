"""The code that a script runs: its own, the project's modules that it imports, and their data."""

import ast
import hashlib
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from shortcut_lens.cache.digests import files_in
from shortcut_lens.errors import InputError


@dataclass(frozen=True)
class Code:
    """Files as they were when read. A job runs from a copy of these, and sees no others."""

    files: dict[str, bytes]
    """By path from the folder that goes on `sys.path`."""
    digests: dict[str, str]
    """The same, but blind to comments, docstrings and formatting."""
    libraries: frozenset[str]
    """Top-level names of the imports that are neither the project's nor Python's."""

    def write(self, folder: Path) -> None:
        for name, content in self.files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)


@dataclass(frozen=True)
class _Module:
    digest: str
    imports: frozenset[str]
    strings: frozenset[str]


def collect_code(script: Path, package: Path, modules: Iterable[str] = ()) -> Code:
    """Follow imports from a script, and from `modules`, which it loads by name.

    The project's modules are those beside the script and those in the folder `package`.
    A string that names a file or folder beside a module counts as that module's data.
    """
    files: dict[str, bytes] = {}
    digests: dict[str, str] = {}
    libraries = set()
    pending, seen = [script.stem, *modules], set()
    while pending:
        name = pending.pop()
        if name in seen or not name:
            continue
        seen.add(name)
        pending.append(name.rpartition(".")[0])
        located = _locate(name, script.parent, package)
        if located is None:
            if "." not in name and name not in sys.stdlib_module_names:
                libraries.add(name)
            continue
        path, relative = located
        files[str(relative)] = path.read_bytes()
        module = _parse(files[str(relative)], relative)
        digests[str(relative)] = module.digest
        pending += module.imports
        for data in _data_files(path.parent, module.strings):
            key = str(relative.parent / data.relative_to(path.parent))
            files[key] = data.read_bytes()
            digests[key] = hashlib.sha256(files[key]).hexdigest()
    if script.name not in files:
        raise InputError(f"There is no script {script}.")
    return Code(files, digests, frozenset(libraries))


def _locate(name: str, scripts: Path, package: Path) -> tuple[Path, Path] | None:
    root = package.parent if name.partition(".")[0] == package.name else scripts
    stem = name.replace(".", "/")
    for relative in (Path(stem, "__init__.py"), Path(f"{stem}.py")):
        if (root / relative).is_file():
            return root / relative, relative
    return None


def _data_files(folder: Path, strings: frozenset[str]) -> Iterator[Path]:
    for entry in folder.iterdir():
        if entry.name in strings and not (entry / "__init__.py").exists():
            for path in files_in(entry) if entry.is_dir() else [entry]:
                left_by_an_editor = path.name.startswith((".", "#")) or path.name.endswith("~")
                if path.suffix != ".py" and not left_by_an_editor:
                    yield path


@cache
def _parse(source: bytes, relative: Path) -> _Module:
    try:
        tree = ast.parse(source, str(relative))
    except SyntaxError as error:
        raise InputError(f"{relative}, line {error.lineno}: {error.msg}") from error
    imports, strings = set(), set()
    for node in ast.walk(tree):
        if isinstance(body := getattr(node, "body", None), list):
            body[:] = filter(_does_something, body)
        if isinstance(node, ast.Import):
            imports |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            package = relative.parts[: -node.level] if node.level else ()
            origin = ".".join([*package, *filter(None, [node.module])])
            imports |= {f"{origin}.{alias.name}" for alias in node.names}
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            strings.add(node.value.partition("/")[0])
    digest = hashlib.sha256(ast.dump(tree).encode()).hexdigest()
    return _Module(digest, frozenset(imports), frozenset(strings))


def _does_something(statement: ast.stmt) -> bool:
    return not (isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant))
