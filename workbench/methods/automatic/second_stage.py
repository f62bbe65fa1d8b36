"""Stage 2: descend from the first stage's model by fitting simulations, and look again if in doubt."""

from dataclasses import replace

from workbench.dynamics.equations import Equations
from workbench.fitting.descent import MOST_WORK, Descent
from workbench.fitting.offers import HIGHEST_DEGREE, degrees_of, within_reach
from workbench.fitting.rivals import CLEAR_LEAD
from workbench.fitting.screening import screened
from workbench.fitting.track import Track
from workbench.fitting.tracking import Tracker
from workbench.methods.automatic.first_stage import FirstStage

RESTARTS = ((2, False), (1, True), (3, False), (2, True))  # a degree, and whether to begin with all its terms
MOST_DENSE, VALUES_PER_DENSE = 70, 8  # coefficients in such a beginning, and the values that each needs


def second_stage(descent: Descent, weak: FirstStage, rough: Equations) -> tuple[Descent, Track]:
    """The best track, and the descent that holds it."""
    candidates, best = descent.candidates, descent.descend(descent.fit(rough))
    higher = within_reach(candidates, best.free, HIGHEST_DEGREE) & ~within_reach(candidates, best.free)
    if higher.any() and not best.at_noise:
        best = descent.descend(best, HIGHEST_DEGREE)
    descent, best = _revisited(descent, best)
    restarted = _restarted(descent, weak, best)
    return (descent, best) if restarted is best else _revisited(descent, restarted)


def _restarted(descent: Descent, weak: FirstStage, best: Track) -> Track:
    """While the result is in doubt, begin again from models of lower degree.

    High powers can imitate a fast relaxation so well that no nearby change of terms improves on them.
    """
    candidates, doubted = descent.candidates, None
    for degree, dense in RESTARTS:
        if descent.tracker.tiling.work > MOST_WORK / 2 or (
            best is not doubted and _is_settled(descent, best)
        ):
            break
        doubted, allowed = best, candidates.allowed & (degrees_of(candidates) <= degree) | candidates.required
        if dense and allowed.sum() > min(MOST_DENSE, best.innovations.size / VALUES_PER_DENSE):
            continue
        plainer = replace(candidates, allowed=allowed, required=allowed if dense else candidates.required)
        known, track = len(descent.tried), descent.fit(weak.solve(plainer, descent.costs))
        if len(descent.tried) > known:
            track = descent.descend(track, degree)
            best = descent.descend(track) if descent.beats(track, best) else best
    return best


def _is_settled(descent: Descent, track: Track) -> bool:
    """Whether only noise is left, or no term was found at all, and every rival is clearly worse."""
    plain = track.at_noise or not track.free.any()
    return plain and all(rival.margin > CLEAR_LEAD for rival in descent.rivals(track))


def _revisited(descent: Descent, track: Track) -> tuple[Descent, Track]:
    """Descend further if the model shows up more outliers, or needs a finer step than the first one did."""
    tracker, cleaned = screened(descent.tracker, track)
    if tracker is descent.tracker:
        tracker = Tracker(tracker.observations, track.equations, tracker.on_step)
        if tracker.tiling.substeps <= descent.tracker.tiling.substeps:
            return descent, track
    tracker.tiling.work = descent.tracker.tiling.work
    again = Descent(tracker, descent.candidates, descent.costs)
    return again, again.descend(again.fit(cleaned.equations, cleaned))
