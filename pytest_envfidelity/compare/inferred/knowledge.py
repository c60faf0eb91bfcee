"""All that the answers of one probe have revealed so far."""

from __future__ import annotations

import re
from urllib.parse import unquote_plus

from pytest_envfidelity.compare.inferred.claims import Claim, Name
from pytest_envfidelity.compare.inferred.codes import Codes
from pytest_envfidelity.compare.inferred.columns import Columns
from pytest_envfidelity.compare.inferred.ledger import Ledger
from pytest_envfidelity.compare.inferred.sent import Sent
from pytest_envfidelity.compare.inferred.time.clocks import read_clock
from pytest_envfidelity.compare.inferred.time.stamps import Stamps
from pytest_envfidelity.compare.inferred.tokens import SHORTEST_TOKEN, is_words
from pytest_envfidelity.compare.places import Place

_QUERY_VALUE = re.compile(r"[?&]([^=&?\s]+)=([^&#>\s]+)")
_UNIQUE_DIGITS = 16
_LONGEST_SPELLING = 4096


class Knowledge:
    def __init__(self, *, timings: bool = True) -> None:
        self.timings = timings
        self.ledger = Ledger()
        self.columns = Columns(self.ledger)
        self.roots: dict[str, tuple[str, str, str]] = {}
        """For each origin of the application's: its prefix there, and the environment's origin and prefix."""
        self.codes = Codes(self.ledger)
        self.sent = Sent()
        self.stamps = Stamps()
        self.spellings: dict[str, str] = {}
        """The latest partner of each whole text that a request may repeat: a link, a cursor, a revision, a clock."""
        self.entity_tags: dict[str, str] = {}
        self.equal_texts: set[str] = set()
        """Texts that both sides gave, or were sent. They hold no id that differs."""
        self.equal_fields: set[str] = set()
        """The fields that have held such a text."""
        self.stale_texts: set[str] = set()
        """Texts that both sides gave although they hold an id that differs."""
        self.id_texts: dict[str, str] = {}
        """Whole texts that were accepted with an id inside, and their first partners."""
        self.translated: set[str] = set()
        """What requests were translated to."""

    def was_given(self, live: str) -> bool:
        """Whether an answer has had this value of the application's, as an id, a code or a time."""
        if live in self.spellings or live in self.ledger.tokens.forward:
            return True
        return live in self.equal_texts and read_clock(live) is not None and live not in self.sent.texts

    def partner_by_text(self, live: str) -> str | None:
        """The partner of an id that is no small number, and so is the same id wherever it stands."""
        if live.isdigit() and len(live) < _UNIQUE_DIGITS:
            return None
        return self.ledger.tokens.partner.get(live) or self.id_texts.get(live)

    def pair_values(self, place: Place, claims: list[Claim]) -> None:
        """Two unequal values that were let through."""
        live, env = str(place.live), str(place.env)
        if len(live) > _LONGEST_SPELLING or (len(live) <= 9 and live.isdigit()):
            return
        self.spellings[live] = env
        if "?" in live:
            self.pair_links(live, env)
        for claim in () if live in self.id_texts else claims:
            if type(claim) is Name or ((pair := claim.pair) and pair[0] != pair[1]):
                self.id_texts[live] = env
                self._pair_last_segments(live, env)
                break

    def _pair_last_segments(self, live: str, env: str) -> None:
        """An id such as `/zones/Z1A` goes into a request's path as `Z1A`."""
        (head, _, ours), (env_head, _, theirs) = live.rpartition("/"), env.rpartition("/")
        if head and head == env_head and len(ours) >= SHORTEST_TOKEN and theirs and not ours.isdigit():
            self.id_texts.setdefault(ours, theirs)

    def pair_header(self, name: str, live: str, env: str) -> None:
        """A revision or a cursor needs no evidence to be sent back: the latest pair is the one that works."""
        if name == "etag":
            live, env = live.removeprefix("W/").strip('"'), env.removeprefix("W/").strip('"')
            self.entity_tags[live] = env
        if "://" not in live and (len(live) > 9 or not live.isdigit()):
            self.spellings[live] = env
        if "=" in live:
            self.pair_links(live, env)

    def pair_links(self, live: str, env: str) -> None:
        """The cursors in the queries of two texts with links."""
        ours, theirs = _QUERY_VALUE.findall(live), _QUERY_VALUE.findall(env)
        for (name, one), (env_name, other) in zip(ours, theirs, strict=False):
            if name == env_name and one != other and (len(one) > 9 or not one.isdigit()) and not is_words(one):
                self.spellings[unquote_plus(one)] = unquote_plus(other)
