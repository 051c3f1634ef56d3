"""How an option is declared: once, for the command line and for Python alike.

The options themselves stand beside the code that they steer.
"""

from __future__ import annotations

import copy
import math
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import field, fields
from functools import cache
from typing import Any, NamedTuple, TypeVar

from pcatool.errors import UsageError, quoted


class Option(NamedTuple):
    spellings: str  # such as "-k --components" or "--center/--no-center"
    metavar: str  # of its value; a switch has none
    help: str  # {choices} stands for their list
    default: Any = None
    parse: Callable[[str], Any] = str  # of what was typed; a ValueError says what is wanted
    choices: Collection[str] = ()
    repeats: bool = False
    is_destination: bool = False  # so a second one must not silently take the first one's place

    @property
    def is_collected(self) -> bool:
        """Whether the command line gives a list of all that was typed for it."""
        return self.repeats or self.is_destination

    @property
    def flag(self) -> str:
        return _flag_and_name(self.spellings)[0]

    @property
    def name(self) -> str:
        """Its keyword in Python."""
        return _flag_and_name(self.spellings)[1]

    def read(self, text: str) -> Any:
        try:
            value = self.parse(text)
        except ValueError as wanted:
            raise UsageError(f"{self.flag} is {wanted}, not {quoted(text)}") from None
        self.check(value)
        return value

    def accept(self, value: Any) -> Any:
        """A value from Python, held to the same rules as one that was typed."""
        if value is None or not self.metavar:
            return value
        items = [value] if isinstance(value, str) or not isinstance(value, Iterable) else value
        texts = list(map(str, items))
        if self.is_destination and not texts:
            return self.default
        if self.is_destination and not self.repeats and len(texts) > 1:
            raise UsageError(f"{self.flag} is given {len(texts)} times, but it writes one file")
        return texts if self.repeats else self.read(",".join(texts))

    def check(self, value: object) -> None:
        if self.choices and value is not None and value not in self.choices:
            raise UsageError(f"{self.flag} is {either(self.choices)}, not {quoted(str(value))}")


@cache
def _flag_and_name(spellings: str) -> tuple[str, str]:
    flag = spellings.split()[-1].split("/")[0]
    return flag, flag.removeprefix("--").replace("-", "_")


def option(*declaration: Any, **details: Any) -> Any:
    """A field of an `Options` record, from what `Option` takes."""
    declared = Option(*declaration, **details)
    return field(default=declared.default, metadata={"option": declared})


class Options:
    """A group of options, as a frozen dataclass whose fields are made by `option`."""

    @classmethod
    def declared(cls, *names: str) -> list[Option]:
        """All of the group's options, or those with these `names`."""
        record: Any = cls
        found = _options_of(record)
        return [found[name] for name in names or found]

    def __post_init__(self) -> None:
        for declared in self.declared():
            declared.check(getattr(self, declared.name))
        self.check()

    def check(self) -> None:
        """Refuse values that make no sense."""


@cache
def _options_of(group: Any) -> dict[str, Option]:
    return {f.name: f.metadata["option"] for f in fields(group)}


OptionGroup = TypeVar("OptionGroup", bound=Options)


class OptionValues:
    """The options of one call. Those that it does not accept have their defaults."""

    def __init__(
        self, accepted: Iterable[Option], values: Mapping[str, Any], command: str | None = None
    ) -> None:
        self.accepted = {declared.name: declared for declared in accepted}
        self.command = command  # as it was typed
        self.preset: Mapping[str, Any] = {}  # the values that came from --preset
        if unknown := sorted(values.keys() - self.accepted.keys()):
            raise TypeError(f"unexpected keyword {unknown[0]!r}")
        self._values = {
            name: self.accepted[name].accept(value)
            for name, value in values.items()
            if value is not None
        }

    def __getitem__(self, declared: Option) -> Any:
        name = declared.name
        return self._values.get(name, self.accepted.get(name, declared).default)

    def __contains__(self, declared: Option) -> bool:
        """Whether the option was given another value than its default."""
        return self[declared] not in (declared.default, [])

    def gather(self, group: type[OptionGroup]) -> OptionGroup:
        return group(**{declared.name: self[declared] for declared in group.declared()})

    def with_preset_among(self, options: Iterable[Option]) -> OptionValues:
        """Without the preset's other values, for a call that turns out to take fewer options."""
        other, unfit = copy.copy(self), self.preset.keys() - {declared.name for declared in options}
        other.preset = {name: value for name, value in self.preset.items() if name not in unfit}
        other._values = {name: value for name, value in self._values.items() if name not in unfit}
        return other

    def with_defaults(self, defaults: Mapping[str, Any]) -> OptionValues:
        """With other values for options that were not given."""
        other = copy.copy(self)
        other._values = {**defaults, **self._values}
        return other


def require(condition: object, message: str) -> None:
    if not condition:
        raise UsageError(message)


def either(choices: Collection[str]) -> str:
    *others, last = [choice if choice[0].isalnum() else repr(choice) for choice in choices]
    return f"{', '.join(others)} or {last}" if others else last


def whole_number(text: str) -> int:
    try:
        return int(text)
    except ValueError:
        raise ValueError("a whole number") from None


def positive_number(text: str) -> float:
    if not 0 < number(text) < math.inf:
        raise ValueError("a number above 0")
    return float(text)


def counting_number(text: str) -> int:
    if whole_number(text) < 1:
        raise ValueError("1 or more")
    return int(text)


def number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise ValueError("a number") from None
