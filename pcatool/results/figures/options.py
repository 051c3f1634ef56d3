"""The options that say how figures are drawn."""

from __future__ import annotations

import re
from dataclasses import dataclass

from pcatool.options import Options, counting_number, option, require
from pcatool.results.figures.kinds import KINDS, MOST_AXES

_INCHES, _DOTS, _MOST_PIXELS = (2, 50), (20, 1200), 100_000_000


def _axes(text: str) -> tuple[int, ...]:
    items = [re.fullmatch(r"(-?)[A-Za-z]*([1-9]\d{0,8})", item.strip()) for item in text.split(",")]
    axes = tuple(int(item[1] + item[2]) for item in items if item)
    if len(set(map(abs, axes))) < len(items):
        raise ValueError("a list of different components, such as 1,2 or -1,3")
    return axes


def _size(text: str) -> tuple[float, float]:
    least, most = _INCHES
    wanted = f"a width and a height of {least} to {most} inches, such as 7x5"
    try:
        width, height = map(float, re.split("[xX×,]", text))
    except ValueError:
        raise ValueError(wanted) from None
    if not (least <= width <= most and least <= height <= most):
        raise ValueError(wanted)
    return width, height


@dataclass(frozen=True)
class Drawing(Options):
    kind: str | None = option(
        "--kind",
        "KIND",
        "The kind of picture: {choices}. Default: the most useful.",
        choices=tuple(KINDS),
    )
    axes: tuple[int, ...] = option(
        "--axes", "1,2[,3]", "The components to draw. A minus mirrors one.", (), _axes
    )
    color: str | None = option("--color", "COLUMN", "Colour the points by this label or feature.")
    shape: str | None = option("--shape", "COLUMN", "Shape the points by this column's groups.")
    ellipses: bool = option(
        "--ellipses", "", "Draw each group's 95% ellipse and its centre.", False
    )
    mean_ellipses: bool = option(
        "--mean-ellipses", "", "Draw the 95% confidence ellipse of each group's mean.", False
    )
    hulls: bool = option("--hulls", "", "Draw each group's convex hull.", False)
    names: bool | None = option(
        "--names/--no-names", "", "Name the points. Default: if up to 60 have room."
    )
    title: str | None = option("--title", "TEXT", "The title of the picture or the page.")
    size: tuple[float, float] | None = option(
        "--size", "WxH", "The picture's size in inches, such as 7x5.", parse=_size
    )
    dpi: int = option("--dpi", "N", "Pixels to the inch. Default: 200.", 200, counting_number)

    def check(self) -> None:
        require(_DOTS[0] <= self.dpi <= _DOTS[1], f"--dpi is from {_DOTS[0]} to {_DOTS[1]}")
        width, height = self.size or (0, 0)
        require(
            width * height * self.dpi**2 <= _MOST_PIXELS,
            f"the picture would have over {_MOST_PIXELS:,} pixels; lower --size or --dpi",
        )
        count = len(self.axes)
        require(count <= MOST_AXES, f"--axes names at most {MOST_AXES} components")
        if self.kind and count:
            least, most = KINDS[self.kind].least_axes, KINDS[self.kind].most_axes
            require(most, f"--kind {self.kind} shows every component, so leave out --axes")
            span = f"{least} to {most}" if least < most else least
            require(
                least <= count <= most, f"--kind {self.kind} takes {span} of --axes, not {count}"
            )

    @property
    def outlines(self) -> dict[str, str]:
        """The flags of those that are asked for, by their names."""
        options = self.declared("ellipses", "mean_ellipses", "hulls")
        return {o.name: o.flag for o in options if getattr(self, o.name)}

    def check_is_used(self, has_figure: bool) -> None:
        """Refuse these options where nothing is drawn."""
        given = [o.flag for o in self.declared() if getattr(self, o.name) != o.default]
        require(
            has_figure or not given,
            f"nothing is drawn, so {', '.join(given)} would have no effect.\n"
            "Ask for a figure with --plot FILE.png or --report FILE.html.",
        )
