"""A command as its module declares it, and what happens around every call of one."""

from __future__ import annotations

import os
import shlex
import warnings
from collections.abc import Mapping, Sequence
from importlib import import_module
from typing import Any, get_args

from pcatool.cli.accepted import Argument
from pcatool.cli.commands import COMMANDS
from pcatool.cli.console import Console, say
from pcatool.errors import PcaError
from pcatool.options import Option
from pcatool.presets import with_preset
from pcatool.system.resources import Resources
from pcatool.writing.options import Writing


class Command:
    def __init__(self, name: str, words: Sequence[str]) -> None:
        """`words` are the whole call, for the report."""
        self.module = import_module(f"{__package__}.commands.{name.replace('-', '_')}")
        self.options: Sequence[Option] = self.module.OPTIONS
        self._line = shlex.join(["pcatool", *words])
        self.arguments: dict[str, Argument] = {
            parameter: details[1]
            for parameter, hint in self.module.command.__annotations__.items()
            if (details := get_args(hint))
        }

    def run(self, typed: Mapping[str, Any], arguments: Mapping[str, Any]) -> int:
        """Returns the exit code. The options are `typed` as texts, which each reads itself."""
        is_debugging = bool(os.environ.get("PCATOOL_DEBUG"))
        try:
            with warnings.catch_warnings():
                if not is_debugging:
                    warnings.simplefilter("ignore")
                given = with_preset(self.options, typed, self._line, every_option)
                with Console(given.gather(Resources), given.gather(Writing).quiet) as job:
                    self.module.command(job, given, **arguments)
        except PcaError as error:
            say(str(error), "error")
            return error.exit_code
        except BrokenPipeError:
            pass
        except MemoryError:
            say("the machine ran out of memory.\nLower --memory, or ask for less with -k.", "error")
            return 1
        except Exception as error:
            if is_debugging:
                raise
            say(
                f"unexpected {type(error).__name__}: {str(error)[:300]}\n"
                "This is a fault in pcatool; PCATOOL_DEBUG=1 shows where.",
                "error",
            )
            return 1
        return 0


def every_option() -> set[str]:
    """The names of all the commands' options. It imports every command, so it is called seldom."""
    return {declared.name for name in COMMANDS for declared in Command(name, ()).options}
