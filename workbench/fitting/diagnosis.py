"""What stands between a model and the verdict "supported": the likely cause, and the next step."""

from dataclasses import replace

import numpy as np

from workbench.arrays import Bools, Floats
from workbench.dynamics.equations import Equations
from workbench.dynamics.library import Candidates, Library
from workbench.fitting.derivatives import step_rates
from workbench.fitting.observations import RESOLVED
from workbench.fitting.offers import offered, on_terms, prices, widened, within_reach
from workbench.fitting.rivals import CLEAR_LEAD, Rival, rivals
from workbench.fitting.track import CHANCE, SLIGHT, SYSTEMATIC, Linear, Track
from workbench.fitting.tracking import Tracker

CLOSE = 0.03  # a coefficient within this share of its best value is right
VALUES_PER_TERM = 10  # with fewer, many equations pass through the samples
MOST_TERMS = 60  # a longer model is not searched for rivals: its own terms are each other's
RELIEVED = 0.75  # share of a misfit that a few terms must get below to be named as its cause
CURED = 0.25  # and that the whole of a wide library must get below
MATCH = 1e-5  # of a rate's spread: an error so small is rounding
PRECISE = 0.01  # of the spread: residuals this small speak for themselves, even if the noise is unknown
NAMED = 3  # terms that a sentence lists

NO_CHANGE = (
    "No dynamics show: from one sample to the next there is only noise. "
    "If something does change, sample it faster or record for longer."
)
RANDOM = (
    "What is left looks like random kicks, which no term would explain. Chance may drive the system, "
    "or an unmeasured cause acts in bursts: give it as an input, or try the delay "
    "autoencoder for a hidden variable."
)
HIDDEN = (
    "What is left is smooth, but no added term explains it. A hidden variable is likely: try the delay "
    "autoencoder, or give an outside drive as an input. Otherwise a rate may need a term of your own."
)
SMALL_LIBRARY = (
    "What is left depends on the state, but no few terms capture it. The library is too small: "
    "the true rate may not be a polynomial, so add a term of your own, such as x/(K + x)."
)
ROUGH = (
    "The residuals are larger or smoother than the noise between samples. The sensor may filter its noise, "
    "or something fast is missing from the model."
)
SLIGHT_MISFIT = (
    "A little more than noise is left. A rate may differ slightly from the library's terms, so try one of "
    "your own, such as x/(K + x). Or the sensor, or the solver that made the data, has small errors."
)
EULER = (
    "The samples are Euler steps of these equations, which stray from their exact solution. "
    "A smaller step or a better solver would close the gap."
)
NOT_FOLLOWED = (
    "The equations match the given derivatives, but the samples do not follow those derivatives. "
    "Check that each row's derivative belongs to its time, and that the rows form a trajectory."
)


def examine(
    tracker: Tracker, given: Track, library: Library, *, predicts: bool, fitted: bool
) -> tuple[list[str], str]:
    """Sentences on each doubt about the equations of a track, and one for when there is none."""
    observations = tracker.observations
    candidates, own_terms = _candidates(tracker, given.equations, library)
    equations = on_terms(given.equations, candidates.terms)
    free = (equations.coefficients != 0) & np.isnan(candidates.fixed)
    if free.sum() > MOST_TERMS:
        return [f"With {free.sum()} terms the model can imitate almost anything. Ask for fewer."], ""
    track = tracker.fit(equations, free, given, iterations=6)
    costs = prices(library, candidates, len(observations.data))
    linear = tracker.linearise(track, within_reach(candidates, free))[0]
    others = [
        rival for rival in rivals(linear, candidates, costs, track.temper) if (rival.free != free).any()
    ]

    doubts = []
    if not track.at_noise or not (predicts or given.deviance > track.deviance + 100 * CHANCE):
        doubts.append(_cause(tracker, equations, linear, others, own_terms))
    elif others and others[0].margin < (CLEAR_LEAD if fitted else -CLEAR_LEAD):
        doubts.append(_rivalry(track, others[0], own_terms))
    if not doubts or not predicts:
        doubts += _miscalibration(equations, track, fitted) if track.at_noise else []

    residual = observations.level * np.sqrt(track.noise) / observations.spread
    if observations.count < VALUES_PER_TERM * (free.sum() + len(equations.names)):
        doubts.append(
            f"There is too little data to be sure: {observations.count} values for {free.sum()} terms. Record more."
        )
    elif observations.pace < RESOLVED and residual.max() > PRECISE and predicts:
        doubts.append("The samples are too far apart to tell noise from misfit. Sample faster to be sure.")
    noise = (
        "rounding"
        if residual.max() < 1e-4
        else f"the noise, at most {100 * residual.max():.2g}% of a variable's spread"
    )
    praise = f"Simulations of the model match the data down to {noise}"
    return doubts, praise + (", and no other choice of terms does as well." if fitted else ".")


def _candidates(tracker: Tracker, equations: Equations, library: Library) -> tuple[Candidates, Bools]:
    """The model's terms and the widest library's, under the user's rules; and which the model could have had."""
    data = tracker.observations.data
    known = replace(library, unknowns=equations.constants, without=())
    wide = offered(widened(known, tracker.observations), data, len(equations.names) // len(data.names))
    terms = tuple(dict.fromkeys(wide.terms + equations.terms))
    present = on_terms(equations, terms).coefficients != 0

    def padded(table: Floats, value: float) -> Floats:
        return np.pad(table, [(0, 0), (0, len(terms) - len(wide.terms))], constant_values=value)

    fixed = padded(wide.fixed, np.nan)
    allowed = (padded(wide.allowed, False) | present) & np.isnan(fixed)
    candidates = replace(
        wide, terms=terms, allowed=allowed, required=padded(wide.required, False) & present, fixed=fixed
    )
    return candidates, np.isin(np.arange(len(terms)), [terms.index(term) for term in equations.terms])


def _cause(tracker: Tracker, given: Equations, linear: Linear, others: list[Rival], own_terms: Bools) -> str:
    """Why more than noise is left."""
    track, data = linear.track, tracker.observations.data
    if given.names == data.names:
        rates = given.rates(data.t, data.x, data.u)
        for known, cause in ((step_rates(data), EULER), (data.dx, NOT_FOLLOWED)):
            if (
                known is not None
                and (np.nanmedian(np.abs(rates - known), axis=0) < MATCH * rates.std(axis=0)).all()
            ):
                return cause
    best = others[0] if others else None
    if best and best.margin < -CLEAR_LEAD and (best.free & ~track.free).any():
        cures = not track.systematic or best.misfit < RELIEVED * linear.misfit
        if cures and (best.free != track.free).sum() <= 2 * NAMED + track.free.sum() // 2:
            return "More than noise is left. " + _rivalry(track, best, own_terms)
    residual = tracker.observations.level * np.sqrt(track.noise) / tracker.observations.spread
    if max(track.stray, residual.max()) < SLIGHT:
        return SLIGHT_MISFIT
    if track.inflation < SYSTEMATIC:
        return ROUGH if track.loud and track.stray < 5 * residual.max() else RANDOM
    if track.stray < SLIGHT:
        return SLIGHT_MISFIT
    return SMALL_LIBRARY if linear.triangle[-1, -1] ** 2 < CURED * linear.misfit else HIDDEN


def _rivalry(track: Track, rival: Rival, own_terms: Bools) -> str:
    gained, lost = rival.free & ~track.free, track.free & ~rival.free
    parts = [
        f"{word} {_listed(track.equations, entries)}"
        for word, entries in (("with", gained), ("without", lost))
        if entries.any()
    ]
    change = " and ".join(parts)
    if rival.margin > -CLEAR_LEAD:
        return f"The data cannot decide: a model {change} does about as well. More data, or a run from another start, would tell."
    if (gained & ~own_terms).any():
        return f"The library is too small: a model {change} fits clearly better. Offer those terms."
    if gained.any():
        return f"A model {change} fits clearly better. Keep more terms, or try the automatic method."
    return f"Some terms are not needed: a model {change} fits as well. Keep fewer terms."


def _miscalibration(equations: Equations, track: Track, fitted: bool) -> list[str]:
    """A sentence if the terms are right but a coefficient is not."""
    given, best = equations.coefficients[track.free], track.equations.coefficients[track.free]
    # On a second record, the model's own error is about as large as this record's.
    slack = (3 if fitted else 4.5) * track.deviations[: len(best)] + CLOSE * np.abs(best)
    if (np.abs(given - best) <= slack).all():
        return []
    worst = int(np.argmax(np.abs(given - best) / slack))
    row, column = np.argwhere(track.free)[worst]
    return [
        f"The terms explain the data, but the coefficients are off: that of {equations.terms[column]} in "
        f"{equations.names[row]}' is {given[worst]:.3g}, where simulations fit best with {best[worst]:.3g}. "
        + (
            "The automatic method refits them."
            if fitted
            else "The system may have changed between the records."
        )
    ]


def _listed(equations: Equations, entries: Bools) -> str:
    names = [f"{equations.terms[k]} in {equations.names[i]}'" for i, k in np.argwhere(entries)]
    return ", ".join(names[:NAMED]) + (f" and {len(names) - NAMED} more" if len(names) > NAMED else "")
