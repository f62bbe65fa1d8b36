"""Stage 2: add, drop and swap terms while the tied-window likelihood, less the terms' costs, improves."""

from dataclasses import dataclass, field

from workbench.arrays import Floats
from workbench.dynamics.equations import Equations
from workbench.dynamics.library import Candidates
from workbench.fitting.offers import within_reach
from workbench.fitting.rivals import rivals
from workbench.fitting.tracking import Linear, Track, Tracker

ROUNDS = 8
TRIALS = 2  # proposals fitted in full, for each regression
BENEFIT_OF_DOUBT = 1.5  # a proposal predicted to score this much worse is still tried
TIGHTENING = 100.0  # drift hides the term that would remove it, so proposals are also made with less


@dataclass
class Search:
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

    def descend(self, track: Track, degree: int | None = None) -> Track:
        """The best track that can be reached from this one, with terms up to `degree` if one is given."""
        for _ in range(ROUNDS):
            entries = within_reach(self.candidates, track.free, degree)
            linears = self.tracker.linearise(track, entries, (1.0, TIGHTENING) if track.drifts else (1.0,))
            self.latest, best = linears[0], track
            for linear in linears:
                best = self._best_proposal(linear, best)
                if best is not track and not best.drifts:
                    break
            if best is track:
                break
            track = best
        return track

    def _best_proposal(self, linear: Linear, best: Track) -> Track:
        track = linear.track
        for rival in rivals(linear, self.candidates, self.costs, track.temper)[:TRIALS]:
            if rival.margin < BENEFIT_OF_DOUBT and (rival.free != track.free).any():
                trial = self.fit(linear.solve(rival.free), track)
                if self.beats(trial, best):
                    return trial
        return best
