"""From a VCF to filtered, pruned components beside plink2; then with ten times the variants."""

import shlex
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from arguments import common_parser
from fields import agreement, scores_in
from measure import PCATOOL, medians

K, MAF, PRUNE = 10, "0.05", ["200", "50", "0.2"]
POPULATIONS, CHROMOSOMES = 4, 20
BLOCK, FOUNDERS = 20, 32  # variants that are inherited together, and their distinct haplotypes
BATCH = 50  # blocks that are drawn at once


def linked_genotypes(stem, random, samples, variants):
    """A .vcf.gz of drifted populations, with linkage, rare variants and 0.5% of calls missing."""
    home = random.integers(POPULATIONS, size=samples)
    with open(f"{stem}.bed", "wb") as bed:
        bed.write(b"\x6c\x1b\x01")
        for _ in range(variants // (BATCH * BLOCK)):
            shares = random.beta(0.6, 1.2, (BATCH, BLOCK, 1))
            founders = (random.random((BATCH, BLOCK, FOUNDERS)) < shares).astype(np.uint8)
            # Each population has its own pool of 64 draws from the founders.
            weights = np.cumsum(random.dirichlet(np.full(FOUNDERS, 0.4), BATCH), axis=1)
            pools = (random.random((BATCH, POPULATIONS * 64, 1)) > weights[:, None, :-1]).sum(2)
            drawn = 64 * home + random.integers(64, size=(BATCH, 2, samples))
            copies = np.concatenate(
                [
                    block[:, pool[pair[0]]] + block[:, pool[pair[1]]]
                    for block, pool, pair in zip(founders, pools, drawn, strict=True)
                ]
            )
            codes = np.array([3, 2, 0], np.uint8)[copies]
            codes.put(random.integers(codes.size, size=codes.size // 200), 1)
            codes = np.pad(codes, ((0, 0), (0, -samples % 4)))
            bed.write(sum(codes[:, at::4] << 2 * at for at in range(4)).tobytes())
    Path(f"{stem}.fam").write_text("".join(f"0 S{i} 0 0 0 -9\n" for i in range(samples)))
    with open(f"{stem}.bim", "w") as bim:
        each = variants // CHROMOSOMES
        bim.writelines(f"{i // each + 1} rs{i} 0 {i + 1} A G\n" for i in range(variants))
    export = ["plink2", "--bfile", stem, "--export", "vcf", "bgz", "--out", stem]
    subprocess.run(export, check=True, stdout=subprocess.DEVNULL)


def made(arguments, samples, variants):
    stem = arguments.data / f"linked-{samples}x{variants}-{arguments.seed}"
    if not stem.with_suffix(".done").exists():
        linked_genotypes(stem, np.random.default_rng(arguments.seed), samples, variants)
        stem.with_suffix(".done").touch()
    return stem.with_suffix(".vcf.gz")


def our_call(source, scratch):
    steps = ["--maf", MAF, "--prune", ",".join(PRUNE)]
    return [PCATOOL, "reduce", source, "-k", K, *steps, "-o", scratch / "ours.csv"]


def peer_call(source, scratch):
    start = ["plink2", "--vcf", str(source), "--out", str(scratch / "theirs")]
    prune = [*start, "--maf", MAF, "--indep-pairwise", *PRUNE]
    pca = [*start, "--extract", str(scratch / "theirs.prune.in"), "--pca", str(K)]
    return ["sh", "-c", f"{shlex.join(prune)} && {shlex.join(pca)}"]


def check_answer(source, scratch):
    """The same variants are kept, and the populations' axes span the same space."""
    basis = [*our_call(source, scratch), "-q", "--basis", scratch / "basis.csv"]
    subprocess.run(list(map(str, basis)), check=True)
    kept = [line.split(",")[0] for line in (scratch / "basis.csv").read_text().splitlines()[1:]]
    assert kept == (scratch / "theirs.prune.in").read_text().split(), "other variants are kept"
    both = (scores_in(scratch / name, K) for name in ("ours.csv", "theirs.eigenvec"))
    least = agreement(*(scores[:, : POPULATIONS - 1] for scores in both))
    assert least > 0.9999, f"the scores agree only to {least}"
    return len(kept)


def main():
    parser = common_parser(__doc__)
    parser.add_argument("--variants", type=int, default=80_000, help="a multiple of 1,000")
    arguments = parser.parse_args()
    arguments.data.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=arguments.data) as folder:
        scratch, variants = Path(folder), arguments.variants
        source = made(arguments, 1200, variants)
        calls = {"pcatool": our_call(source, scratch), "plink2": peer_call(source, scratch)}
        found = medians(calls, arguments.runs, warm=source)
        (seconds, megabytes), (peer_seconds, peer_megabytes) = found.values()
        print(
            f"1,200 × {variants:,}, of which {check_answer(source, scratch):,} are kept: "
            f"pcatool {seconds:.2f} s and {megabytes:,.0f} MB (aim: under 500), "
            f"plink2 {peer_seconds:.2f} s and {peer_megabytes:,.0f} MB; "
            f"{peer_seconds / seconds:.2f}× plink2 (aim: 1)",
            flush=True,
        )
        calls = {n: our_call(made(arguments, 300, n), scratch) for n in (variants, 10 * variants)}
        few, many = medians(calls, 1).values()
        print(
            f"300 × {variants:,}: {few[0]:.2f} s and {few[1]:,.0f} MB. Ten times the variants: "
            f"{many[0]:.2f} s ({many[0] / few[0]:.1f}×) and {many[1]:,.0f} MB "
            f"({many[1] / few[1]:.1f}×)"
        )


if __name__ == "__main__":
    main()
