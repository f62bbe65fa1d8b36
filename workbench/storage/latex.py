"""The equations as LaTeX for a paper."""

import re
import unicodedata

from workbench.dynamics.equations import FIGURES
from workbench.fitting.model import Model

_GREEK_LETTERS = re.compile("[α-ξπρσ-ωΓΔΘΛΞΠΣΦΨΩ]")  # those that LaTeX has a command for


def latex(model: Model, figures: int | None = FIGURES) -> str:
    """An `equation` environment. It needs only amsmath."""
    body = _GREEK_LETTERS.sub(_command, model.equations.latex(figures))
    return (
        f"% Found by Attractor Workbench. Its verdict: {model.verdict}. Needs \\usepackage{{amsmath}}.\n"
        f"\\begin{{equation}}\n{body}\n\\end{{equation}}\n"
    )


def _command(letter: re.Match[str]) -> str:
    """pdfLaTeX does not take Greek letters as typed."""
    name = unicodedata.name(letter[0]).rpartition(" ")[2].replace("LAMDA", "LAMBDA")
    return "{\\" + (name.title() if letter[0].isupper() else name.lower()) + "}"
