"""Writes the sample files beside this script. All are synthetic, from a fixed seed."""

from pathlib import Path

import numpy as np

HERE = Path(__file__).parent


def write_csv(path, header, rows):
    path.write_text("".join(",".join(map(str, row)) + "\n" for row in [header, *rows]))


def points(folder, random):
    """Two correlated columns."""
    cloud = random.normal(size=(1000, 2)) * [1.7, 0.6] @ [[0.6, 0.8], [-0.8, 0.6]] + [10, 8]
    np.savetxt(folder / "testSet.txt", cloud, fmt="%.6f", delimiter="\t")


def plants(folder, random):
    """Three groups, columns in different units, and one plant with a mistyped leaf width."""
    names = ["height_cm", "leaf_length_mm", "leaf_width_mm", "stem_mm", "seed_mass_mg", "water_pct"]
    typical = np.array([45, 80, 32, 6, 420, 71])
    habitats = {"meadow": [1, 0], "forest": [-0.3, 1.6], "alpine": [-1.5, -0.9]}
    by_size, by_shade = [9, 8, 2, 1, 60, -0.5], [-2, 7, 4.5, -0.3, -25, 3]
    noise = [3, 4, 1.5, 0.4, 35, 1.5]

    def rows(count, first):
        for index in range(count):
            habitat = list(habitats)[index % 3]
            size, shade = habitats[habitat] + random.normal(0, 0.45, 2)
            values = typical + size * np.array(by_size) + shade * np.array(by_shade)
            yield [f"P{first + index:03}", habitat, *random.normal(values, noise).round(1)]

    fitted = list(rows(150, 1))
    fitted[41][4] = round(fitted[41][4] + 20, 1)
    write_csv(folder / "plants.csv", ["plant", "habitat", *names], fitted)
    write_csv(folder / "new_plants.csv", ["plant", "habitat", *names], rows(6, 151))


def counts(folder, random):
    """A sparse table of counts, whose rows fall into three topics."""
    rates = np.full((3, 60), 0.04)
    for topic in range(3):
        rates[topic, 20 * topic : 20 * topic + 8] = 0.8 + 0.4 * topic
    table = random.poisson(rates[np.arange(120) % 3])
    entries = [f"{i + 1} {j + 1} {table[i, j]}" for i, j in zip(*table.nonzero(), strict=True)]
    lines = ["%%MatrixMarket matrix coordinate integer general", f"120 60 {len(entries)}", *entries]
    (folder / "counts.mtx").write_text("\n".join(lines) + "\n")


def survey(folder, random):
    """Nine answers on a scale of 1 to 7, driven by three traits."""
    traits = {"calm": [0.8, 0.7, -0.6], "social": [0.85, 0.65, 0.7], "tidy": [0.75, -0.7, 0.6]}
    columns = {}
    for trait, loadings in traits.items():
        level = random.normal(size=400)
        for number, loading in enumerate(loadings, 1):
            answer = loading * level + np.sqrt(1 - loading**2) * random.normal(size=400)
            columns[f"{trait}{number}"] = (4 + 1.3 * answer).round().clip(1, 7).astype(int)
    write_csv(
        folder / "survey.csv", ["id", *columns], zip(range(1, 401), *columns.values(), strict=True)
    )


def signals(folder, random):
    """A sine, a square wave and Laplace noise, as three microphones hear them."""
    time = np.arange(1500) / 100
    sources = [np.sin(2.9 * time), np.sign(np.sin(4.3 * time)), random.laplace(0, 0.6, 1500)]
    mixed = np.transpose(sources) @ [[1, 0.5, 1.5], [1, 2, 1], [1, 1, 2]]
    write_csv(folder / "signals.csv", ["left", "middle", "right"], mixed.round(4))


def roll(folder, random):
    """A Swiss roll, with each point's true place along it."""
    turn = np.sqrt(random.uniform((1.5 * np.pi) ** 2, (4.5 * np.pi) ** 2, 1200))
    table = [turn, turn * np.cos(turn), random.uniform(0, 15, 1200), turn * np.sin(turn)]
    write_csv(folder / "roll.csv", ["turn", "x", "y", "z"], np.transpose(table).round(3))


def questionnaire(folder, random):
    """Twelve answers in words, on three correlated traits. About one in 25 was left blank."""
    words = np.array(["Never", "Rarely", "Sometimes", "Often", "Always"])
    traits = [
        {"tired": 0.8, "tense": 0.75, "sleepless": 0.65, "relaxed": -0.6},
        {"ignored": 0.8, "alone": 0.7, "left_out": 0.75, "supported": -0.65},
        {"bored": 0.75, "idle": 0.65, "distracted": 0.6, "absorbed": -0.7},
    ]
    shared, columns = random.normal(size=350), {}
    for items in traits:
        level = 0.6 * shared + 0.8 * random.normal(size=350)
        for item, loading in items.items():
            answer = loading * level + np.sqrt(1 - loading**2) * random.normal(size=350)
            codes = np.searchsorted([-1.3, -0.5, 0.4, 1.2], answer + random.uniform(-0.4, 0.4))
            columns[item] = np.where(random.random(350) < 0.04, "", words[codes])
    rows = zip(range(1, 351), *columns.values(), strict=True)
    write_csv(folder / "questionnaire.csv", ["id", *columns], rows)


def write_all(folder):
    for seed, write in enumerate((points, plants, counts, survey, signals, roll, questionnaire)):
        write(folder, np.random.default_rng(seed))


if __name__ == "__main__":
    write_all(HERE)
