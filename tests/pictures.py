"""Matplotlib's figures as they were saved, for tests to measure."""

from matplotlib.figure import Figure


def saved_figures(monkeypatch):
    """A list that each figure joins when it is saved."""
    figures, save = [], Figure.savefig

    def keeping(figure, *arguments, **options):
        figures.append(figure)
        save(figure, *arguments, **options)

    monkeypatch.setattr(Figure, "savefig", keeping)
    return figures
