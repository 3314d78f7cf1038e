"""The project's import graph, read from the source."""

import ast
from pathlib import Path

ROOT = Path(__file__).parents[1]
# No result depends on these, so no stage lists them.
UNTRACKED_CODE = ("botsift/runtime", "botsift/core/errors.py", "botsift/core/files.py")


def iter_imported_names(node):
    """Yield the modules and names that the syntax tree `node` imports at run time."""
    match node:
        case ast.If(test=ast.Name(id="TYPE_CHECKING")):
            return
        case ast.Import():
            yield from (alias.name for alias in node.names)
        case ast.ImportFrom():
            yield node.module
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
    for child in ast.iter_child_nodes(node):
        yield from iter_imported_names(child)


def read_imported_names(path):
    return set(iter_imported_names(ast.parse(path.read_text(encoding="utf-8"))))


def find_imported_files(path):
    candidates = (ROOT / f"{name.replace('.', '/')}.py" for name in read_imported_names(path))
    files = {candidate for candidate in candidates if candidate.is_file()}
    if path == ROOT / "botsift/detectors/registry.py":  # it imports the detectors by name
        files |= set(path.parent.glob("*.py")) - {path.with_name("__init__.py")}
    return files


def collect_code_dependencies(path):
    """Return `path` and every file that it imports, directly or not, except UNTRACKED_CODE."""
    visited, pending = set(), {path}
    while pending:
        visited.add(current := pending.pop())
        pending |= find_imported_files(current) - visited
    files = {file.relative_to(ROOT) for file in visited}
    return {file for file in files if not any(map(file.is_relative_to, UNTRACKED_CODE))}
