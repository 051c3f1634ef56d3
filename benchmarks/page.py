"""What the page of a large table costs: its size, the time it adds, and a selection's answer.

    python benchmarks/page.py [ROWS]

The last needs Chromium on the PATH.
"""

import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow
import pyarrow.csv
from measure import PCATOOL, medians

FEATURES, GROUPS = 50, 8
MOST_MEGABYTES, MOST_ADDED, SLOWEST_ANSWER = 10, 0.6, 1
# Seconds until the card is painted, and until the figures in view are drawn again.
SELECTING = """async () => {
  const start = performance.now(), list = document.getElementById("group");
  const painted = () => new Promise((end) => requestAnimationFrame(() => setTimeout(end)));
  list.value = "group: g0";
  list.onchange({ target: list });
  await painted();
  const card = performance.now();
  await refresh().then(painted);
  return [card, performance.now()].map((end) => (end - start) / 1000);
}"""


def write_clusters(path, rows):
    """Group g is high in feature g."""
    random = np.random.default_rng(0)
    table, groups = random.normal(size=(rows, FEATURES)), random.integers(GROUPS, size=rows)
    table[np.arange(rows), groups] += 6
    labels = {"sample": [f"s{row}" for row in range(rows)], "group": [f"g{g}" for g in groups]}
    columns = {f"x{at}": column for at, column in enumerate(table.round(4).T)}
    pyarrow.csv.write_csv(pyarrow.table(labels | columns), path)


def selecting(page_path):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(page_path.as_uri())
        page.wait_for_selector("body[aria-busy=false]", timeout=120_000)
        seconds = page.evaluate(SELECTING)
        if (first := page.text_content("#selection td")) != "x0":
            raise SystemExit(f"the group is set apart by x0, not by {first}")
        return seconds


def main(rows=200_000):
    with tempfile.TemporaryDirectory() as name:
        table, page = Path(name, "t.csv"), Path(name, "r.html")
        write_clusters(table, int(rows))
        plain = [PCATOOL, "reduce", table, "-k", 10, "-o", Path(name, "scores.csv")]
        found = medians({"plain": plain, "page": [*plain, "--report", page]}, 5)
        figures = [
            ("MB", page.stat().st_size / 1e6, MOST_MEGABYTES),
            ("s added to the run", found["page"][0] - found["plain"][0], MOST_ADDED),
        ]
        if shutil.which("chromium"):
            card, whole = selecting(page)
            figures.append(("s until a selection's card", card, SLOWEST_ANSWER))
            figures.append(("s until its points are drawn again", whole, SLOWEST_ANSWER))
    for unit, value, aim in figures:
        print(f"{value:6.2f} {unit}: {value / aim:.2f} of the aim, {aim}")


if __name__ == "__main__":
    main(*sys.argv[1:])
