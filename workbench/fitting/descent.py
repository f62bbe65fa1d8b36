"""Add, drop and swap terms while the tied-window likelihood, less the terms' costs, improves."""

from dataclasses import dataclass, field

from workbench.arrays import Floats
from workbench.dynamics.equations import Equations
from workbench.dynamics.library import Candidates
from workbench.fitting.offers import degrees_of, within_reach
from workbench.fitting.rivals import REACH, Rival, rivals
from workbench.fitting.track import Linear, Track
from workbench.fitting.tracking import Tracker

ROUNDS = 8
MOST_WORK = 4e8  # sensitivities integrated, several seconds' worth, after which no round is begun
TRIALS = 2  # proposals fitted in full, for each regression
BENEFIT_OF_DOUBT = 1.5  # a proposal predicted to score this much worse is still tried
INDISPENSABLE = 10.0  # terms whose loss would multiply the misfit by this are not tested further
TIGHTENING = 100.0  # drift hides the term that would remove it, so proposals are also made with less
BOLDNESS = 3.0  # and those are tempered less, since a model that reaches the noise is not tempered at all


@dataclass
class Descent:
    """Fits and scores choices of terms on one record, and never fits one twice."""

    tracker: Tracker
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
        """The other good choices near a track's own, best first."""
        found = rivals(self.linearised(track), self.candidates, self.costs, track.temper, reach)
        return [rival for rival in found if (rival.free != track.free).any()]

    def descend(self, track: Track, degree: int | None = None, rounds: int = ROUNDS) -> Track:
        """The best track that can be reached from this one, with terms up to `degree` if one is given."""
        for _ in range(rounds):
            entries = within_reach(self.candidates, track.free, degree)
            linears = self.tracker.linearise(track, entries, (1.0, TIGHTENING) if track.drifts else (1.0,))
            best = track
            for linear, boldness in zip(linears, (1.0, BOLDNESS), strict=False):
                best = self._best_proposal(linear, best, boldness)
                if best is not track and not best.drifts:
                    break
            if best is track:
                best = self.without_highest(linears[0])
            if best is track and degree is None:
                self.latest = linears[0]
            if best is track or self.tracker.tiling.work > MOST_WORK:
                return best
            track = best
        return track

    def without_highest(self, linear: Linear) -> Track:
        """The track without its terms of highest degree if that scores better, or else the track itself.

        High powers can make a model so unstable that it follows the noise. The likelihood charges for that,
        but its linearisation does not, so only a full fit shows that they are better gone.
        """
        track, degrees = linear.track, degrees_of(self.candidates)
        top = degrees[track.free.any(axis=0)].max(initial=0)
        free = track.free & ((degrees < top) | self.candidates.required)
        if top < 2 or linear.misfit_of(free) > INDISPENSABLE * max(linear.misfit, linear.rows):
            return track
        trial = self.fit(linear.solve(free), track)
        return trial if (trial.free != track.free).any() and self.beats(trial, track) else track

    def _best_proposal(self, linear: Linear, best: Track, boldness: float) -> Track:
        track = linear.track
        for rival in rivals(linear, self.candidates, self.costs, max(1.0, track.temper / boldness))[:TRIALS]:
            if rival.margin < BENEFIT_OF_DOUBT and (rival.free != track.free).any():
                trial = self.fit(linear.solve(rival.free), track)
                if self.beats(trial, best):
                    return trial
        return best
