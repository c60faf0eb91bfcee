"""The strict reading for two copies of one database, which get the same requests at the same time."""

from __future__ import annotations

import math

from pytest_envfidelity.compare.inferred.claims import Claim, Clocks, Echoed, Name, Readings
from pytest_envfidelity.compare.inferred.codes import Code
from pytest_envfidelity.compare.inferred.context import Context
from pytest_envfidelity.compare.inferred.knowledge import Knowledge
from pytest_envfidelity.compare.inferred.ledger import Sighting
from pytest_envfidelity.compare.inferred.reading import InferredReading
from pytest_envfidelity.compare.inferred.time.clocks import read_clock
from pytest_envfidelity.compare.inferred.verdicts import Verdicts
from pytest_envfidelity.compare.places import Place
from pytest_envfidelity.compare.reading import Tally
from pytest_envfidelity.compare.results import Difference
from pytest_envfidelity.core.patterns import UUID

RELATIVE_TOLERANCE = 1e-9


class ExactReading(InferredReading):
    """Ids are still learned, so that requests reach the right entity. But only UUIDs may differ."""

    def __init__(self, clock_window: float) -> None:
        super().__init__()
        self._clock_window = clock_window

    def _verdicts(self, context: Context, tally: Tally) -> Verdicts:
        return _ExactVerdicts(self._known, context, tally, self._clock_window)


class _ExactVerdicts(Verdicts):
    def __init__(self, known: Knowledge, context: Context, tally: Tally, clock_window: float) -> None:
        super().__init__(known, context, tally)
        self._is_settled = lambda _: False
        self._clock_window = clock_window

    def difference(self, place: Place, claims: list[Claim] | None) -> Difference | None:
        types = {type(place.live), type(place.env)}
        if float in types and types <= {int, float} and _are_close(place.live, place.env):
            return None
        return super().difference(place, claims)

    def objection(self, place: Place, claim: Claim) -> str | None:
        if isinstance(claim, Clocks):
            return self._to_gap(place, claim)
        if isinstance(claim, Readings):
            return ""
        if isinstance(claim, Code | Echoed):
            return None if claim.parts and all(self.objection(place, part) is None for part in claim.parts) else ""
        seen = claim.seen if isinstance(claim, Name) else claim
        if isinstance(seen, Sighting) and UUID.fullmatch(seen.live) and UUID.fullmatch(seen.env):
            return super().objection(place, seen)
        if seen.live == seen.env:
            return None
        is_sequence = isinstance(seen, Sighting) and seen.live.isdigit()
        return (
            "sequence ids must be equal: one side may have written a row that the other did not" if is_sequence else ""
        )

    def _agree_by_known_ids(self, place: Place) -> bool:
        return False

    def _to_gap(self, place: Place, clocks: Clocks) -> str | None:
        if clocks.live == clocks.env:
            return None
        if clocks.live.is_epoch:
            return f"a number is compared exactly, even if it is a time; a rule can ignore $..{place.name}"
        gaps = [abs(ours - theirs) for ours in clocks.live.instants for theirs in clocks.env.instants]
        gap = min(gaps, default=0.0)
        if gap > self._clock_window:
            return f"{gap:.0f} seconds apart, and the window is {self._clock_window:g}"
        self._tally.clock_gap = max(self._tally.clock_gap or 0.0, round(gap, 6))
        return None


def _are_close(live: float, env: float) -> bool:
    """A time in seconds is large enough for the tolerance to hide a whole second, so it gets none."""
    return live == env or (
        max(abs(live), abs(env)) < 1e308
        and not read_clock(live)
        and math.isclose(live, env, rel_tol=RELATIVE_TOLERANCE)
    )
