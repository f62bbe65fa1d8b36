"""Stage 2: add, drop and swap terms while the tied-window likelihood, less the terms' costs, improves."""

from dataclasses import dataclass, field, replace

from workbench.arrays import Floats
from workbench.dynamics.equations import Equations
from workbench.dynamics.library import Candidates
from workbench.fitting.offers import HIGHEST_DEGREE, degrees_of, within_reach
from workbench.fitting.rivals import CLEAR_LEAD, REACH, Rival, rivals
from workbench.fitting.track import Linear, Track
from workbench.fitting.tracking import Tracker
from workbench.methods.automatic.first_stage import FirstStage

ROUNDS = 8
RESTARTS = (
    (2, False),
    (1, True),
    (3, False),
    (2, True),
)  # a degree, and whether to begin with all of its terms
MOST_DENSE = 70  # coefficients in such a beginning
WORK_BUDGET = 2e8  # sensitivities integrated, a few seconds' worth, after which nothing new is begun
TRIALS = 2  # proposals fitted in full, for each regression
BENEFIT_OF_DOUBT = 1.5  # a proposal predicted to score this much worse is still tried
TIGHTENING = 100.0  # drift hides the term that would remove it, so proposals are also made with less
BOLDNESS = 3.0  # and those are tempered less, since a model that reaches the noise is not tempered at all


@dataclass
class Search:
    """Fits and scores choices of terms on one record, and never fits one twice."""

    tracker: Tracker
    weak: FirstStage
    candidates: Candidates
    costs: Floats
    tried: dict[bytes, Track] = field(default_factory=dict)
    latest: Linear | None = None

    def cost(self, track: Track) -> float:
        return float((track.free * self.costs).sum())

    def beats(self, track: Track, other: Track) -> bool:
        temper = min(track.temper, other.temper)
        return (track.deviance - other.deviance) / temper < self.cost(other) - self.cost(track)

    def fit(self, equations: Equations, near: Track | None = None) -> Track:
        free = (equations.coefficients != 0) & self.candidates.allowed | self.candidates.required
        if free.tobytes() not in self.tried:
            self.tried[free.tobytes()] = self.tracker.fit(equations, free, near)
        return self.tried[free.tobytes()]

    def linearised(self, track: Track) -> Linear:
        if self.latest is None or self.latest.track is not track:
            self.latest = self.tracker.linearise(track, within_reach(self.candidates, track.free))[0]
        return self.latest

    def rivals(self, track: Track, reach: int = REACH) -> list[Rival]:
        return rivals(self.linearised(track), self.candidates, self.costs, track.temper, reach)

    def solve(self, rough: Equations) -> Track:
        """Descend from stage 1's model and, while the result is in doubt, from models of lower degree.

        High powers can imitate a fast relaxation so well that no nearby change of terms improves on them.
        """
        best = self.descend(self.fit(rough))
        reach = within_reach(self.candidates, best.free)
        if not best.at_noise and (within_reach(self.candidates, best.free, HIGHEST_DEGREE) & ~reach).any():
            best = self.descend(best, HIGHEST_DEGREE)
        degrees = degrees_of(self.candidates)
        for degree, dense in RESTARTS:
            if self._is_settled(best) or self.tracker.tiling.work > WORK_BUDGET:
                break
            allowed = self.candidates.allowed & (degrees <= degree) | self.candidates.required
            if dense and allowed.sum() > min(MOST_DENSE, best.innovations.size / 8):
                continue
            plainer = replace(
                self.candidates, allowed=allowed, required=allowed if dense else self.candidates.required
            )
            known, track = (
                len(self.tried),
                self.fit(self.weak.solve(plainer, self.costs)),
            )
            if len(self.tried) > known:
                track = self.descend(track, degree)
                best = self.descend(track) if self.beats(track, best) else best
        return best

    def descend(self, track: Track, degree: int | None = None) -> Track:
        """The best track that can be reached from this one, with terms up to `degree` if one is given."""
        for _ in range(ROUNDS):
            entries = within_reach(self.candidates, track.free, degree)
            linears = self.tracker.linearise(track, entries, (1.0, TIGHTENING) if track.drifts else (1.0,))
            best = track
            for linear, boldness in zip(linears, (1.0, BOLDNESS), strict=False):
                best = self._best_proposal(linear, best, boldness)
                if best is not track and not best.drifts:
                    break
            if best is track and degree is None:
                self.latest = linears[0]
            if best is track or self.tracker.tiling.work > 2 * WORK_BUDGET:
                return best
            track = best
        return track

    def _is_settled(self, track: Track) -> bool:
        """Whether only noise is left, and every rival is clearly worse."""
        return track.at_noise and all(
            rival.margin > CLEAR_LEAD for rival in self.rivals(track) if (rival.free != track.free).any()
        )

    def _best_proposal(self, linear: Linear, best: Track, boldness: float) -> Track:
        track = linear.track
        for rival in rivals(linear, self.candidates, self.costs, max(1.0, track.temper / boldness))[:TRIALS]:
            if rival.margin < BENEFIT_OF_DOUBT and (rival.free != track.free).any():
                trial = self.fit(linear.solve(rival.free), track)
                if self.beats(trial, best):
                    return trial
        return best
