"""The Typer application: help, completion, and the explanation of wrong calls."""

from __future__ import annotations

import inspect
import os
import textwrap
from collections.abc import Callable, Sequence
from itertools import starmap
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from pcatool import __version__
from pcatool.cli.accepted import COMMON, SECTIONS, Argument
from pcatool.cli.command import Command
from pcatool.options import Option, either

_HELP = """Principal component analysis and its relatives, for tables in files and pipes.

A plain PCA is reduce. Give --scale if the columns have different units.

\b
Examples:
  pcatool inspect table.csv
  cat table.csv | pcatool explain-variance --scale
  pcatool reduce table.csv --scale -k 2 -o scores.csv --report report.html
  pcatool reduce -h
"""


class _Commands(TyperGroup):
    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        word = args[0]
        # By spelling alone, Typer would answer "pca" with pcoa and ica.
        means_pca = word.lower() == "pca" or os.path.exists(word)
        if means_pca and word not in self.commands and not ctx.resilient_parsing:
            ctx.fail(f"No such command {word!r}. A plain PCA is: pcatool reduce FILE")
        return super().resolve_command(ctx, args)


class _GroupedHelp(TyperCommand):
    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return [piece.strip("{}") for piece in super().collect_usage_pieces(ctx)]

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
        cls=_Commands,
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
        command = Command(name, arguments)
        examples = textwrap.indent(textwrap.dedent(command.module.EXAMPLES).strip(), "  ")
        text = f"{inspect.getdoc(command.module.command)}\n\n\b\nExamples:\n{examples}"
        is_brief = "-h" in arguments and "--help" not in arguments
        more = f"`pcatool {name} --help` shows every option." if is_brief else None
        app.command(name, cls=_GroupedHelp, help=text, epilog=more)(_for_typer(command, is_brief))
    return app


def _for_typer(command: Command, is_brief: bool) -> Callable[..., None]:
    """A function whose signature has the command's arguments, and a flag for each option."""

    def call(**values: Any) -> None:
        typed = {o.name: values[f"{o.name}_flag"] for o in command.options}
        raise typer.Exit(command.run(typed, {name: values[name] for name in command.arguments}))

    accepted = {declared.name: declared for declared in command.options}
    sections = {o.name: title for title, group in SECTIONS.items() for o in group}
    own = [name for name in accepted if name not in sections]
    unlisted, examples = getattr(command.module, "UNLISTED", {}), command.module.EXAMPLES.split()
    parameters = list(starmap(_argument, command.arguments.items()))
    for name in [*own, *(name for name in sections if name in accepted)]:
        declared = accepted[name]
        is_shown = not is_brief or name in COMMON or name in own or declared.flag in examples
        choices = [choice for choice in declared.choices if choice not in unlisted.get(name, ())]
        section = None if is_brief else sections.get(name)
        parameters.append(_flag(declared._replace(choices=choices), section, is_shown))
    call.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    call.__annotations__ = {p.name: p.annotation for p in parameters}
    return call


def _argument(name: str, declared: Argument) -> inspect.Parameter:
    default = typer.Argument(
        None if declared.repeats else ..., metavar=declared.metavar, help=declared.help
    )
    kind: Any = list[str] | None if declared.repeats else str
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=kind)


def _flag(declared: Option, section: str | None, is_shown: bool) -> inspect.Parameter:
    """Its value is text, or None if it was not given: the option itself reads and checks it."""
    flag = typer.Option(
        None,
        *declared.spellings.split(),
        metavar=declared.metavar or None,
        help=declared.help.format(choices=declared.choices and either(declared.choices)),
        rich_help_panel=section,
        hidden=not is_shown,
        autocompletion=(lambda: list(declared.choices)) if declared.choices else None,
    )
    kind: Any = list[str] if declared.is_collected else str if declared.metavar else bool
    keyword = inspect.Parameter.KEYWORD_ONLY
    return inspect.Parameter(f"{declared.name}_flag", keyword, default=flag, annotation=kind | None)
