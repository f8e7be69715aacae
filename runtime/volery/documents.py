"""Reads the files that people type into typed models, with errors that name the line and the mend."""

import difflib
import reprlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeVar, get_args, get_origin

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from pydantic_core import ErrorDetails

from volery.errors import InputError

MAX_DOCUMENT_BYTES = 8 << 20
MAX_NESTING = 16
MAX_VALUES = 1_000_000  # after aliases are expanded
_MAX_PROBLEMS_SHOWN = 12

Place = Sequence[str | int]


class Section(BaseModel):
    """A part of a document: fixed once read, with no unknown key and no infinity or NaN."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True)

    @model_validator(mode="before")
    @classmethod
    def _without_empty_groups(cls, keys: Any) -> Any:
        """A list or a section may be left empty. A number that is left blank was probably meant to be filled in."""
        if not isinstance(keys, dict):
            return keys
        blank = [key for key, value in keys.items() if isinstance(value, str) and not value and key in cls.model_fields]
        kinds = {key: cls.model_fields[key].annotation for key in blank}
        groups = {key for key, kind in kinds.items() if models_in(kind) or get_origin(kind) in (tuple, dict)}
        return {key: value for key, value in keys.items() if key not in groups} if groups else keys


Model = TypeVar("Model", bound=BaseModel)


def read_text(path: Path, max_bytes: int = MAX_DOCUMENT_BYTES) -> str:
    try:
        if path.stat().st_size > max_bytes:
            raise InputError(f"{path}: the file is larger than the limit of {max_bytes >> 20} MiB.")
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"{path}: cannot read it ({error.strerror}). Check the path.") from None
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: byte {error.start} is not UTF-8 text. Save the file as UTF-8.") from None


class Document:
    """A YAML file whose values stay text until the schema gives them a type.

    So `1e-2`, `"5"` and `010` are the numbers they look like, and keys match in any letter case.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lines: dict[tuple[str | int, ...], int] = {}
        text = read_text(path)
        try:
            self._refuse_deep_nesting(text)
            root = yaml.compose(text, yaml.CSafeLoader)
        except yaml.YAMLError as error:
            mark = getattr(error, "problem_mark", None)
            number = mark.line if mark else text.count("\n", 0, getattr(error, "position", 0))
            line = "".join(text.splitlines()[number : number + 1])[:80]
            problem = getattr(error, "problem", None) or "a control character"
            raise InputError(
                f"{path}:{number + 1}: this is not valid YAML ({problem}), at {line!a}. "
                "Check the brackets, and use plain spaces: no tabs and no no-break spaces."
            ) from None
        data = None if root is None else self._plain(root, ())
        if not isinstance(data, dict):
            raise InputError(f"{path}: expected lines of `key: value`. Start from an example in configs/.")
        self.data: dict[str, Any] = data

    def _refuse_deep_nesting(self, text: str) -> None:
        depth = 0
        for event in yaml.parse(text, yaml.CSafeLoader):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > MAX_NESTING:
                line = getattr(event.start_mark, "line", 0) + 1
                raise InputError(f"{self.path}:{line}: nested deeper than the limit of {MAX_NESTING} levels.")

    def _plain(self, node: yaml.Node, place: tuple[str | int, ...]) -> Any:
        self._lines.setdefault(place, node.start_mark.line + 1)
        if len(self._lines) > MAX_VALUES or len(place) > MAX_NESTING:
            raise InputError(
                f"{self.path}: more than {MAX_VALUES:,} values or {MAX_NESTING} levels once aliases are expanded."
            )
        if isinstance(node, yaml.ScalarNode):
            return None if node.tag.endswith(":null") and node.value else node.value
        if isinstance(node, yaml.SequenceNode):
            return [self._plain(item, (*place, index)) for index, item in enumerate(node.value)]
        return self._mapping(node, place)

    def _mapping(self, node: yaml.Node, place: tuple[str | int, ...]) -> dict[str, Any]:
        inherited: dict[str, Any] = {}
        entries: dict[str, Any] = {}
        for key_node, value_node in node.value:
            key, line = str(key_node.value).strip().lower(), key_node.start_mark.line + 1
            if key in entries:
                raise InputError(f"{self.path}:{line}: `{key}` is given twice. Keep one.")
            self._lines[(*place, key)] = line
            entries[key] = self._plain(value_node, (*place, key))
            if key == "<<" and isinstance(entries[key], dict):
                inherited = entries.pop(key)
        return {key: value for key, value in (inherited | entries).items() if value is not None}

    @property
    def places(self) -> list[tuple[str | int, ...]]:
        """Of every key and entry."""
        return list(self._lines)

    def problem(self, place: Place, text: str) -> str:
        """One line of an error: file, line number, key and text."""
        known: tuple[str | int, ...] = ()
        for part in place:
            if (*known, part) in self._lines:
                known = (*known, part)
        name = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in known).lstrip(".")
        return f"{self.path}:{self._lines[known]}: {name + ': ' if name else ''}{text}"

    def error(self, problems: Sequence[tuple[Place, str]]) -> InputError:
        lines = [self.problem(place, text) for place, text in problems[:_MAX_PROBLEMS_SHOWN]]
        if len(problems) > len(lines):
            lines.append("There are more problems after these.")
        return InputError("\n".join(lines))

    def read(self, model: type[Model], place: Place = (), part: Any = None) -> Model:
        """The whole document, or a `part` that stands for what is at a `place` in it."""
        try:
            return model.model_validate(part if place else self.data, context=self.path.parent)
        except ValidationError as error:
            details = sorted(error.errors(), key=lambda detail: detail["type"] != "extra_forbidden")
            # A list whose entries failed is also reported as too short, which would mislead.
            parents = {detail["loc"][:end] for detail in details for end in range(len(detail["loc"]))}
            causes = [detail for detail in details if detail["loc"] not in parents]
            raise self.error([((*place, *detail["loc"]), _explain(model, detail)) for detail in causes]) from None


def models_in(annotation: Any) -> list[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return [annotation]
    return [model for argument in get_args(annotation) for model in models_in(argument)]


def _keys_at(model: type[BaseModel], place: Place) -> list[str]:
    models = [model]
    for part in place:
        fields = [each.model_fields[part] for each in models if isinstance(part, str) and part in each.model_fields]
        inner = [found for field in fields for found in models_in(field.annotation)]
        models = inner or [each for each in models if each.__name__.lower() == part] or models
    return list(dict.fromkeys(key for each in models for key in each.model_fields))


def _explain(model: type[BaseModel], detail: ErrorDetails) -> str:
    place, kind = detail["loc"], detail["type"]
    if kind == "extra_forbidden":
        keys = _keys_at(model, place[:-1])
        nearest = difflib.get_close_matches(str(place[-1]), keys, n=1, cutoff=0.0)[0]
        return f"unknown key. Did you mean `{nearest}`? The keys here are {', '.join(keys)}."
    if kind == "missing":
        return f"`{place[-1]}` is missing. Add it."
    if isinstance(detail["input"], str) and not detail["input"]:
        return "it has no value. Give it one, or take the line out."
    if kind == "value_error":
        return detail["msg"].removeprefix("Value error, ")
    if kind == "model_type":
        return f"expected `key: value` pairs, not {reprlib.repr(detail['input'])}."
    if kind == "tuple_type":
        return f"expected a list, not {reprlib.repr(detail['input'])}."
    return f"{detail['msg']}. Found {reprlib.repr(detail['input'])}."
