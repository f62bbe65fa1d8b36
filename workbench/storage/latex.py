"""The equations as LaTeX for a paper."""

from workbench.dynamics.equations import FIGURES
from workbench.fitting.model import Model


def latex(model: Model, figures: int | None = FIGURES) -> str:
    """An `equation` environment. It needs only amsmath."""
    return (
        f"% Found by Attractor Workbench. Its verdict: {model.verdict}. Needs \\usepackage{{amsmath}}.\n"
        f"\\begin{{equation}}\n{model.equations.latex(figures)}\n\\end{{equation}}\n"
    )
