"""Fonts for labels in scripts that Matplotlib's own font lacks."""

from __future__ import annotations

import unicodedata
from contextlib import suppress

from matplotlib import font_manager

from pcatool.system.job import Job

_DEFAULT = "DejaVu Sans"


def families_for(text: str, job: Job) -> list[str]:
    families = [_DEFAULT]
    if text.isascii():
        return families
    missing = set(map(ord, text)) - set(
        font_manager.get_font(font_manager.findfont(_DEFAULT)).get_charmap()
    )
    # The system is asked afresh, as Matplotlib's list misses fonts installed since it was made.
    paths = font_manager.findSystemFonts() if missing else []
    for path in sorted(paths, key=lambda path: ("Sans" not in path, "Regular" not in path, path)):
        with suppress(OSError, RuntimeError):
            font = font_manager.get_font(path)
            if font.scalable and (covered := missing.intersection(font.get_charmap())):
                font_manager.fontManager.addfont(path)
                families.append(font.family_name)
                missing -= covered
        if not missing:
            break
    if missing:
        sample = "".join(map(chr, sorted(missing)[:8]))
        script = unicodedata.name(sample[0], "UNKNOWN").split()[0]
        is_east_asian = script in ("CJK", "HIRAGANA", "KATAKANA", "HANGUL", "IDEOGRAPHIC")
        needed = "Noto Sans CJK" if is_east_asian else f"a Noto font for {script.title()}"
        job.warn(f"no installed font has {sample!r}; install {needed}, or use --report FILE.html")
    return families
