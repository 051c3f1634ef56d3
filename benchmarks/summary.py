"""Turns saved figures into the table and chart of docs/speed.md: summary.py FIGURES CHART"""

import json
import statistics
import sys
from pathlib import Path

NOT_READY_MADE = ("pcatool", "expert", "start-up", "other")


def ready_made(record):
    return {name: found for name, found in record["medians"].items() if name not in NOT_READY_MADE}


def ratio(record, name=None):
    """How many times faster pcatool is than `name`, or than the fastest ready-made peer."""
    medians, peers = record["medians"], ready_made(record)
    other = medians.get(name) if name else min(peers.values(), default=None)
    return other and other[0] / medians["pcatool"][0]


def line(record):
    times = "  ".join(f"{name} {s:.2f}s {mb:.0f}MB" for name, (s, mb) in record["medians"].items())
    ratios = {
        "fastest peer": ratio(record),
        "expert": ratio(record, "expert"),
        "other": ratio(record, "other"),
    }
    shown = [f"{value:.2f}x {name}" for name, value in ratios.items() if value]
    if record["is_small"]:
        shown.append(f"{1 / ratio(record, 'start-up'):.2f} of start-up")
    rows, columns = record["shape"]
    return f"{record['case']} ({rows:,} x {columns:,}): {', '.join(shown)}\n    {times}"


def table(large, small):
    yield (
        "| case | shape | k | pcatool, s | fastest peer, s | × peer | × expert | pcatool, MB "
        "| leanest peer, MB | small, ÷ start-up |"
    )
    yield "| --- | ---: | ---: | ---: | --- | ---: | ---: | ---: | ---: | ---: |"
    for record in large:
        peers, (seconds, megabytes) = ready_made(record), record["medians"]["pcatool"]
        fastest = min(peers, key=peers.get, default=None)
        faster, expert = ratio(record), ratio(record, "expert")
        cells = [
            record["case"],
            "{:,} × {:,}".format(*record["shape"]),
            record["k"] or "all",
            f"{seconds:.2f}",
            f"{peers[fastest][0]:.2f} {fastest}" if peers else "",
            _marked(faster, faster and faster < 2),
            _marked(expert, expert and expert < 1),
            f"{megabytes:,.0f}",
            f"{min(mb for _, mb in peers.values()):,.0f}" if peers else "",
            _marked(start := 1 / ratio(small[record["case"]], "start-up"), start > 1.5),
        ]
        yield "| " + " | ".join(map(str, cells)) + " |"


def _marked(value, falls_short):
    return "" if not value else f"**{value:.2f}**" if falls_short else f"{value:.2f}"


def chart(large, path):
    from matplotlib.figure import Figure

    records = sorted(filter(ratio, large), key=ratio)
    figure = Figure((7.5, 0.21 * len(records) + 1), layout="constrained")
    plot = figure.add_subplot()
    colors = ["#0072B2" if ratio(record) >= 2 else "#D55E00" for record in records]
    bars = plot.barh([r["case"] for r in records], [ratio(r) for r in records], color=colors)
    plot.bar_label(bars, fmt="%.1f", padding=2, fontsize=8)
    plot.axvline(2, color="black", linestyle="--", linewidth=0.8)
    plot.set(xlabel="times faster than the fastest ready-made peer", ylim=(-1, len(records)))
    plot.tick_params(labelsize=8)
    plot.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=110)


def main(figures, picture):
    records = [json.loads(text) for text in Path(figures).read_text().splitlines()]
    large = list({r["case"]: r for r in records if not r["is_small"]}.values())
    print("\n".join(table(large, {r["case"]: r for r in records if r["is_small"]})))
    for name in (None, "expert"):
        mean = statistics.geometric_mean(filter(None, (ratio(r, name) for r in large)))
        print(f"\ngeometric mean against {name or 'the fastest peer'}: {mean:.2f}")
    chart(large, picture)


if __name__ == "__main__":
    main(*sys.argv[1:])
