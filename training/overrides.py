"""Changes a recipe from a TOML file or from `name=value` flags, and checks the result."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from facesift.training.errors import TrainingError
from facesift.training.recipe import Recipe
from facesift.training.text import read_text


def _merged(base: Any, change: Any) -> Any:
    if isinstance(change, Mapping):
        old = base if isinstance(base, Mapping) else {}
        return {**old, **{name: _merged(old.get(name), value) for name, value in change.items()}}
    # TOML has no null.
    return None if change == "null" else change


def override[R: Recipe](recipe: R, *changes: Mapping[str, Any]) -> R:
    """The recipe with each of `changes` applied in turn. Tables merge field by field."""
    fields = recipe.model_dump()
    for change in changes:
        fields = _merged(fields, change)
    try:
        return recipe.model_validate(fields)
    except ValidationError as error:
        problems = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
        raise TrainingError(f"recipe {recipe.name}: {'; '.join(problems)}") from error


def parse_flag(flag: str) -> dict[str, Any]:
    """`a.b=1` as nested fields. The recipe's own types convert the value; lists are TOML's."""
    name, equals, text = flag.partition("=")
    if not equals:
        raise TrainingError(f"--set {flag}: write it as name=value")
    value: Any = text.strip()
    if value.startswith(("[", "{")):
        value = _toml(f"value = {text}", f"--set {name}")["value"]
    elif value in ("true", "false"):
        value = value == "true"
    for key in reversed(name.strip().split(".")):
        value = {key: value}
    return dict(value)


def parse_file(path: Path) -> dict[str, Any]:
    return _toml(read_text(path), str(path))


def _toml(text: str, origin: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        hint = "; put a Windows path in 'single quotes'" if "\\" in text else ""
        raise TrainingError(f"{origin} is not valid TOML: {error}{hint}") from error
