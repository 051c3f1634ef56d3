"""The Typer application, and what happens around every command."""

from __future__ import annotations

import inspect
import os
import shlex
import textwrap
import warnings
from collections.abc import Callable, Sequence
from importlib import import_module
from itertools import starmap
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from pcatool import __version__
from pcatool.cli.accepted import SECTIONS
from pcatool.cli.console import Console, say
from pcatool.errors import PcaError
from pcatool.options import Given, Option, either
from pcatool.system.resources import Resources
from pcatool.writing.options import Writing

_HELP = """Principal component analysis and its relatives, for tables in files and pipes.

\b
Examples:
  pcatool reduce table.csv -k 2 -o scores.csv
  cat table.csv | pcatool explain-variance
  pcatool reduce table.csv --scale --report report.html -o scores.csv
  pcatool reduce -h
"""


class _GroupedHelp(TyperCommand):
    def format_options(self, ctx: Any, formatter: Any) -> None:
        groups: dict[str, list[tuple[str, str]]] = {}
        for parameter in self.get_params(ctx):
            if record := parameter.get_help_record(ctx):
                default = "Arguments" if parameter.param_type_name == "argument" else "Options"
                title = getattr(parameter, "rich_help_panel", None) or default
                # Typer shows an argument's Python type, which means nothing to a user.
                groups.setdefault(title, []).append((record[0].split(" <")[0], record[1]))
        for title in sorted(groups, key=lambda title: title not in ("Arguments", "Options")):
            with formatter.section(title):
                formatter.write_dl(groups[title])


def _show_version(is_asked: bool) -> None:
    if is_asked:
        print(f"pcatool {__version__}")
        raise typer.Exit


def build_app(names: Sequence[str], arguments: Sequence[str]) -> typer.Typer:
    app = typer.Typer(
        help=_HELP,
        no_args_is_help=True,
        add_completion=len(names) > 1,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )

    @app.callback()
    def _root(
        version: Annotated[
            bool,
            typer.Option(
                "--version", callback=_show_version, is_eager=True, help="Show the version."
            ),
        ] = False,
    ) -> None:
        pass

    for name in names:
        module = import_module(f"{__package__}.commands.{name.replace('-', '_')}")
        examples = textwrap.indent(textwrap.dedent(module.EXAMPLES).strip(), "  ")
        text = f"{inspect.getdoc(module.command)}\n\n\b\nExamples:\n{examples}"
        command = _with_flags(module.command, module.OPTIONS, shlex.join(["pcatool", *arguments]))
        app.command(name, cls=_GroupedHelp, help=text)(command)
    return app


def _with_flags(
    command: Callable[..., None], options: Sequence[Option], line: str
) -> Callable[..., None]:
    """Spread `options` into flags for Typer, and gather them again for `command`."""
    _, _, *arguments = inspect.signature(command, eval_str=True).parameters.values()

    def from_flags(**typed: Any) -> None:
        def work() -> None:
            given = Given(options, {o.name: typed[f"{o.name}_flag"] for o in options}, line)
            with Console(given.gather(Resources), given.gather(Writing).quiet) as job:
                command(job, given, **{a.name: typed[a.name] for a in arguments})

        raise typer.Exit(_exit_code_of(work))

    own = [
        (declared, None)
        for declared in options
        if not any(declared in s for s in SECTIONS.values())
    ]
    shared = [(o, title) for title, section in SECTIONS.items() for o in section if o in options]
    spread = [p.replace(kind=p.KEYWORD_ONLY) for p in arguments] + list(
        starmap(_flag, [*own, *shared])
    )
    from_flags.__signature__ = inspect.Signature(spread)  # type: ignore[attr-defined]
    from_flags.__annotations__ = {p.name: p.annotation for p in spread}
    return from_flags


def _flag(declared: Option, section: str | None) -> inspect.Parameter:
    """Its value is text, or None if it was not given: the option itself reads and checks it."""
    flag = typer.Option(
        None,
        *declared.spellings.split(),
        metavar=declared.metavar or None,
        help=declared.help.format(choices=declared.choices and either(declared.choices)),
        rich_help_panel=section,
        autocompletion=(lambda: list(declared.choices)) if declared.choices else None,
    )
    kind: Any = list[str] if declared.repeats else str if declared.metavar else bool
    keyword = inspect.Parameter.KEYWORD_ONLY
    return inspect.Parameter(f"{declared.name}_flag", keyword, default=flag, annotation=kind | None)


def _exit_code_of(work: Callable[[], None]) -> int:
    is_debugging = bool(os.environ.get("PCATOOL_DEBUG"))
    try:
        with warnings.catch_warnings():
            if not is_debugging:
                warnings.simplefilter("ignore")
            work()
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
