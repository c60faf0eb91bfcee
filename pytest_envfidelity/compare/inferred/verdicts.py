"""Testing claims against what the probe has revealed."""

from __future__ import annotations

import re
import string
from collections.abc import Callable

from pytest_envfidelity.compare.differences import changed
from pytest_envfidelity.compare.inferred.claims import Claim, Clocks, Echoed, Name, Readings, Scrap
from pytest_envfidelity.compare.inferred.codes import Code
from pytest_envfidelity.compare.inferred.columns import Number
from pytest_envfidelity.compare.inferred.context import Context
from pytest_envfidelity.compare.inferred.knowledge import Knowledge
from pytest_envfidelity.compare.inferred.ledger import TOKENS, Sighting
from pytest_envfidelity.compare.inferred.names import field_named
from pytest_envfidelity.compare.inferred.scalars import claims_of
from pytest_envfidelity.compare.inferred.spots import CHUNK
from pytest_envfidelity.compare.inferred.time.verdicts import TimeVerdicts
from pytest_envfidelity.compare.inferred.tokens import decoded, differ_widely, is_unset, is_words, name_other_types
from pytest_envfidelity.compare.inferred.traces import names_the_exchange
from pytest_envfidelity.compare.places import Place
from pytest_envfidelity.compare.reading import Tally
from pytest_envfidelity.compare.results import Difference
from pytest_envfidelity.core.text import cut

_SHOWN_UNITS = 40
_MOST_MEMBERS_SEARCHED = 100
_SHORT_NAME = re.compile(r"[A-Za-z]{2,3}(?:[-_][A-Za-z]{2,4})?")
"""Such as `EUR` or `pt_BR`: no reference to something that was made up."""
_LONG_ID = 24
_LONGEST_SEARCHED = 4096


class Verdicts:
    """The verdicts on the scalars of one answer."""

    def __init__(self, known: Knowledge, context: Context, tally: Tally) -> None:
        self._known, self._ledger, self._context, self._tally = known, known.ledger, context, tally
        self._is_settled: Callable[[Sighting], bool] = known.ledger.is_settled
        self._times = TimeVerdicts(context)

    def difference(self, place: Place, claims: list[Claim] | None) -> Difference | None:
        found = self._difference(place, claims)
        if found and names_the_exchange(self._known, self._context, place):
            self._tally.normalised["ids"] += 1
            return None
        return found

    def _difference(self, place: Place, claims: list[Claim] | None) -> Difference | None:
        if claims is None:
            return None if self._agree_by_known_ids(place) else changed(place)
        # The usual case, by a short way.
        if len(claims) == 1 and type(seen := claims[0]) is Sighting and self._is_settled(seen):
            if seen.live != seen.env:
                self._tally.normalised["ids"] += 1
                self._tally.id_pairs[seen.pair] = None
            return None
        for claim in claims:
            if type(claim) is Clocks and claim.live.layout != claim.env.layout:
                return None if self._agree_by_known_ids(place) else changed(place, "clock-format")
            objection = self.objection(place, claim)
            if objection is not None:
                if type(claim) in (Scrap, Number, Code) and self._agree_by_known_ids(place):
                    return None
                self._tally.unsettled |= not (
                    type(claim) is Echoed or (type(claim) is Sighting and claim.kind == TOKENS)
                )
                return changed(place, note=objection)
        if place.live != place.env:
            self._count(claims)
        return None

    def objection(self, place: Place, claim: Claim) -> str | None:
        """None if the claim holds. Otherwise what to tell people, which may be nothing."""
        if isinstance(claim, Clocks):
            return self._times.objection(place, claim)
        if isinstance(claim, Sighting):
            return self._to_id(claim)
        if isinstance(claim, Number):
            return self._to_number(place, claim)
        if isinstance(claim, Code):
            return self._to_code(place, claim)
        if isinstance(claim, Echoed):
            rivals = (self._ledger.rival(part) for part in claim.parts or () if type(part) is Sighting)
            return claim.objection or next(map(_taught, filter(None, rivals)), None)
        if isinstance(claim, Name):
            return self._to_name(place, claim)
        if isinstance(claim, Readings):
            self._tally.unsettled |= not claim.is_whole
            return "" if claim.field.name in self._known.equal_fields and not claim.is_whole else None
        return None if self._is_token(claim) else ""

    def _to_id(self, seen: Sighting) -> str | None:
        if self._ledger.is_settled(seen):
            return None
        self._tally.unsettled |= seen.guess
        if seen.kind == TOKENS and seen.pair not in self._ledger.pairs:
            if seen.live == seen.env:
                rival = self._ledger.tokens.forward.get(seen.live)
                return _taught(rival) if rival else None
            if not self._known.equal_texts.isdisjoint(seen.pair):
                return "both sides gave one of these before"
        rival = self._ledger.rival(seen)
        if rival:
            return _taught(rival)
        if (
            seen.live != seen.env
            and not self._context.scene.env.facts.this_call
            and seen.pair not in self._ledger.pairs
        ):
            return "the environment answered with the recording of another call, which holds other entities"
        return "the other ids of its kind are all equally far apart" if self._ledger.breaks_sequence(seen) else None

    def _agree_by_known_ids(self, place: Place) -> bool:
        """Two ids that are partners need not look alike, alone or inside a text."""
        live, env = place.live, place.env
        if not (type(live) is type(env) is str and self._ledger.unequal):
            return False
        pairs = {run: self._known.partner_by_text(run) for run in (live, *CHUNK.findall(live[:_LONGEST_SEARCHED]))}
        unlike = {run: id_ for run, id_ in pairs.items() if id_ and id_ != run and (run, id_) in self._ledger.own_ids}
        if not unlike or not all(map(env.__contains__, unlike.values())):
            return False
        spelled = unlike.get(live) or CHUNK.sub(lambda run: unlike.get(run[0]) or run[0], live)
        rest = Place(place.parent, place.key, place.env_key, place.name, spelled, env, place.trust)
        claims = [] if spelled == env else claims_of(self._context, rest)
        if claims is None or any(self.objection(rest, claim) is not None for claim in claims):
            return False
        for pair in unlike.items():
            self._tally.mapped(*pair)
        return True

    def _to_code(self, place: Place, code: Code) -> str | None:
        if code.pair in self._known.codes.keys:
            return self._to_id(Sighting(code.live, code.env, TOKENS, self._context.ordinal))
        if code.parts is None:
            return ""
        looks_random = any(isinstance(part, Scrap | Sighting) and part.live != part.env for part in code.parts)
        objections = (self.objection(place, part) for part in code.parts)
        objection = next((each for each in objections if each is not None), None)
        return self._known.codes.objection(code) if objection is None and looks_random else objection

    def _to_number(self, place: Place, number: Number) -> str | None:
        columns = self._known.columns
        if number.live == number.env:
            env = self._expected_in_message(number) if number.style == "prose" else columns.expected(number)
            return env and f"the application's {number.live} is the environment's {env}"
        if len(number.live) == len(number.env) >= 4 and self._ledger.has_ends(*number.pair):
            return None
        self._tally.unsettled |= number.field.role != "measure" and not self._is_beyond_doubt(number)
        if number.style in ("prose", "url") and place.live in self._known.equal_texts:
            return ""
        agrees = columns.is_id(number) or (self._is_nearby(place, number) and columns.is_id(number, nearby=True))
        if agrees:
            return None
        partner = columns.refers(number) and self._ledger.partner(number.live, number.kinds)
        return f"the application's {number.live} is the environment's {partner}" if partner else ""

    def _is_beyond_doubt(self, number: Number) -> bool:
        """Whether nothing that later steps show could make this number literal after all."""
        return number.pair in self._ledger.pairs and (number.style != "field" or self._known.columns.refers(number))

    def _expected_in_message(self, number: Number) -> str | None:
        """What the application says about an id that was translated must name the translation."""
        if number.field.role == "measure":
            return None
        if self._context.scene.live.status < 400 and number.field.kind:
            partner = self._ledger.partner(number.live, number.kinds)
            return None if partner == number.live else partner
        if number.live not in self._context.requested:
            return None
        partners = self._context.path_partners.get(number.live)
        names_it = number.field.role == "id" or number.field.kind == self._context.route.kind
        return next(reversed(partners)) if names_it and partners and number.live not in partners else None

    def _is_nearby(self, place: Place, number: Number) -> bool:
        if number.live in self._context.requested and number.style != "field":
            return True
        for holder in place.lineage():
            if type(holder.live) is dict and len(holder.live) <= _MOST_MEMBERS_SEARCHED:
                for key, value in holder.live.items():
                    scalar = type(value) in (int, str) and not (holder is place.parent and key == place.key)
                    same_pair = scalar and f"{value}" == number.live and f"{holder.env.get(key)}" == number.env
                    if same_pair and field_named(key).role in ("id", "serial"):
                        return True
        return False

    def _to_name(self, place: Place, name: Name) -> str | None:
        seen = name.seen
        rival = self._ledger.rival(seen)
        if seen.live == seen.env:
            if rival and self._convinces(rival):
                return _taught(rival)
            return (
                next(filter(None, (self.objection(place, part) for part in name.parts)), None) if name.parts else None
            )
        if rival or (name.parts and any(type(part) is Sighting and self._to_id(part) for part in name.parts)):
            return _taught(rival) if rival else ""
        if name.parts and all(self.objection(place, part) is None for part in name.parts):
            return None
        self._tally.unsettled = True
        if any((text, text) in self._ledger.pairs for text in seen.pair):
            return "both sides gave one of these before"
        if name.doubtful:
            is_key = seen.env in self._known.translated and (seen.created or place.name not in self._known.equal_fields)
            addressed = is_key or (seen.created and not self._context.entity_of(place).has_id)
            return (
                None
                if addressed and seen.live not in self._known.equal_texts and is_plausible(name, self._context)
                else ""
            )
        return None if is_plausible(name, self._context) and self._convinces(seen) else ""

    def _convinces(self, seen: Sighting) -> bool:
        """One odd pair among equal ids is a fault, unless it is a new entity's."""
        kind = self._ledger.kinds.get(seen.kind)
        if seen.created or kind is None:
            return True
        first = kind.forward.get(seen.live)
        refuted = (seen.kind, seen.live, seen.live) in self._ledger.conflicts and kind.unequal == 1
        return (
            bool(first and first.created)
            or kind.unequal > 1
            or (len(kind.pairs) <= 1 and not refuted and _are_two_ids(*seen.pair))
        )

    def _is_token(self, scrap: Scrap) -> bool:
        if self._ledger.has_ends(scrap.live, scrap.env):
            return True
        self._tally.unsettled = True
        if (scrap.live, scrap.env) in self._ledger.pairs:
            return True
        return is_short_token(scrap) and scrap.field.name not in self._known.equal_fields and not self._rivalled(scrap)

    def _rivalled(self, scrap: Scrap) -> bool:
        return self._ledger.rival(Sighting(scrap.live, scrap.env, TOKENS, 0)) is not None

    def _count(self, claims: list[Claim]) -> None:
        counts_as = None
        for claim in claims:
            pair = claim.pair
            if pair is None:
                counts_as = counts_as or "clocks"
            elif pair[0] != pair[1]:
                counts_as, self._tally.id_pairs[pair] = "ids", None
        if counts_as:
            self._tally.normalised[counts_as] += 1


def is_plausible(name: Name, context: Context) -> bool:
    """Whether two unequal strings can be the ids of one entity, rather than an id and a slip in it."""
    live, env = name.seen.pair
    if name.doubtful and name.seen.created and live in context.requested:
        return False
    if name.parts is not None and not any(type(part) is Scrap for part in name.parts):
        return True
    if name_other_types(live, env) or is_unset(live) or is_unset(env):
        return False
    if (
        not name.seen.is_own
        and not name.seen.created
        and _SHORT_NAME.fullmatch(live)
        and not context.is_known(live, env)
    ):
        return False
    if live.lower() in env.lower() or env.lower() in live.lower():
        return False
    if len(live) == len(env) >= _LONG_ID and live[-4:] == env[-4:] and sum(map(str.__ne__, live, env)) == 1:
        return False
    if name.seen.created and live not in context.requested:  # a few random letters may read like a word
        return not is_words(env) or (len(live) == len(env) and env.isalpha())
    return not (is_words(live) or is_words(env)) and (len(live) == len(env) or differ_widely(live, env))


def is_short_token(scrap: Scrap) -> bool:
    live, env = scrap.live, scrap.env
    return scrap.field.opaque and differ_widely(live, env) and not (is_words(live) or is_words(env) or is_unset(env))


def _are_two_ids(live: str, env: str) -> bool:
    """Rather than one id and a slip in it: they are unlike, or they differ in the number that they end with."""
    stems = live.rstrip(string.digits), env.rstrip(string.digits)
    return differ_widely(live, env) or stems[0] == stems[1] or len(live) < 6 or decoded(live) is not None


def _taught(rival: Sighting) -> str:
    live, env = cut(rival.live, _SHOWN_UNITS), cut(rival.env, _SHOWN_UNITS)
    taught = f"step {rival.ordinal} paired" if rival.ordinal >= 0 else "a saved value paired"
    return f"{taught} the application's {live} with the environment's {env}"
