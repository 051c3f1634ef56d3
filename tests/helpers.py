"""Tables with known answers, and ways to write and read them."""

import json
from pathlib import Path

import numpy as np

from pcatool.data.block import stack_blocks
from pcatool.data.values import to_dense
from pcatool.reading.columns.selection import ColumnOptions
from pcatool.reading.load import Inputs, load_table
from pcatool.reading.options import Reading
from pcatool.system.job import Job
from pcatool.system.resources import Resources


def planted(rows, columns, variances, seed=0):
    """A centred table whose principal variances are exactly `variances`, and its basis."""
    random, count = np.random.default_rng(seed), len(variances)
    left = np.linalg.qr(np.column_stack([np.ones(rows), random.normal(size=(rows, count))]))[0]
    basis = np.linalg.qr(random.normal(size=(columns, count)))[0]
    return left[:, 1:] * np.sqrt(np.asarray(variances) * (rows - 1.0)) @ basis.T, basis


def correlated(rows, columns, seed=0):
    random = np.random.default_rng(seed)
    return random.normal(size=(rows, columns)) @ random.normal(size=(columns, columns)) + 5


def lapack(table, scale=False):
    """Variances and scores by a plain SVD, with the documented signs."""
    centred = table - table.mean(axis=0)
    if scale:
        centred /= centred.std(axis=0, ddof=1)
    _, singular, basis = np.linalg.svd(centred, full_matrices=False)
    basis *= np.sign(basis[np.arange(len(basis)), abs(basis).argmax(axis=1)])[:, None]
    return singular**2 / (len(table) - 1), centred @ basis.T


def write(name, content):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return name


def write_table(name, table, header=True, labels=None, delimiter=","):
    rows = [[repr(x) for x in row] for row in np.asarray(table, float).tolist()]
    names = [f"f{i + 1}" for i in range(len(rows[0]))]
    if labels is not None:
        rows = [[str(label), *row] for label, row in zip(labels, rows, strict=True)]
        names = ["name", *names]
    return write(name, "".join(delimiter.join(row) + "\n" for row in [names] * header + rows))


class Listener(Job):
    def __init__(self):
        super().__init__(Resources())
        self.said = []

    def say(self, message):
        self.said.append(message)


class Read:
    """What the reader makes of some inputs."""

    def __init__(self, *paths, columns=(), label=(), exclude=(), metadata=None, on=None, **reading):
        with Listener() as job:
            chosen = ColumnOptions(columns, label, exclude, metadata=metadata, on=on)
            items = [str(path) if isinstance(path, Path) else path for path in paths]
            table = load_table(Inputs(items, Reading(**reading), chosen), job)
            whole = stack_blocks(list(table.store.map(lambda block: block)))
        self.values = to_dense(whole.values).astype(float)
        self.features, self.named = list(table.columns.features), table.columns.named
        self.labels = dict(
            zip(table.columns.labels, (c.texts() for c in whole.labels), strict=True)
        )
        self.is_sparse, self.layout = table.store.sparse, table.layout
        self.notes, self.warnings = job.said, job.warnings


def read_text(content, **options):
    return Read(write("table.txt", content), **options)


def fileset(stem, calls, ids=None, alleles=None):
    """Written bit by bit as the format's specification has it."""
    ids = ids or [f"rs{i}" for i in range(calls.shape[1])]
    bits = {2: "00", 1: "10", 0: "11"}
    body = bytearray(b"\x6c\x1b\x01")
    for variant in calls.T:
        pairs = [bits.get(call, "01") for call in variant]
        body += bytes(int("".join(pairs[i : i + 4][::-1]), 2) for i in range(0, len(pairs), 4))
    write(f"{stem}.fam", "".join(f"f{i % 4} s{i} 0 0 1 -9\n" for i in range(len(calls))))
    lines = zip(ids, alleles or ["A G"] * len(ids), strict=True)
    write(
        f"{stem}.bim",
        "".join(f"1\t{name}\t0\t{i}\t{pair}\n" for i, (name, pair) in enumerate(lines)),
    )
    return write(f"{stem}.bed", bytes(body))


def report_of(outcome, path="r.json"):
    assert outcome.code == 0, outcome.err
    return json.loads(Path(path).read_text("utf-8"))


def variances_of(report):
    return [component["variance"] for component in report["components"]]


def csv_text(*rows, delimiter=","):
    return "".join(delimiter.join(map(str, row)) + "\n" for row in rows)
