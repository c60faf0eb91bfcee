"""All that the answers of one probe have revealed so far."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from urllib.parse import unquote_plus

from pytest_envfidelity.compare.inferred.claims import Claim, Clocks, Name, Stopwatch
from pytest_envfidelity.compare.inferred.columns import Columns
from pytest_envfidelity.compare.inferred.ledger import Ledger
from pytest_envfidelity.compare.inferred.tokens import is_words
from pytest_envfidelity.compare.places import Place

_QUERY_VALUE = re.compile(r"[?&]([^=&?\s]+)=([^&#>\s]+)")
_LONGEST_SPELLING = 4096


@dataclass
class Knowledge:
    ledger: Ledger = field(default_factory=Ledger)
    columns: Columns = field(init=False)
    spellings: dict[str, str] = field(default_factory=dict)
    """The latest partner of each whole text that a later request may repeat: a link, a cursor, a revision, a clock."""
    entity_tags: dict[str, str] = field(default_factory=dict)
    equal_texts: set[str] = field(default_factory=set)
    """Texts that both sides gave, or were sent. They hold no id that differs."""
    equal_fields: set[str] = field(default_factory=set)
    """The fields that have held such a text."""
    stale_texts: set[str] = field(default_factory=set)
    """Texts that both sides gave although they hold an id that differs."""
    id_texts: dict[str, str] = field(default_factory=dict)
    """Whole texts that were accepted with an id inside, and their first partners."""
    translated: set[str] = field(default_factory=set)
    """What requests were translated to."""

    def __post_init__(self) -> None:
        self.columns = Columns(self.ledger)

    def id_spelling(self, live: str) -> str | None:
        """The partner of an id such as `PROJ-12`, or of a global id in base64."""
        return None if live.isdigit() else self.id_texts.get(live)

    def pair_values(self, place: Place, claims: list[Claim]) -> None:
        """Two unequal values that were let through."""
        live, env = str(place.live), str(place.env)
        if len(live) > _LONGEST_SPELLING or (len(live) <= 9 and live.isdigit()):
            return
        self.spellings[live] = env
        if "?" in live:
            self.pair_links(live, env)
        timeless = [claim for claim in claims if not isinstance(claim, Clocks | Stopwatch)]
        if any(isinstance(claim, Name) or claim.live != claim.env for claim in timeless):
            self.id_texts.setdefault(live, env)

    def pair_header(self, name: str, live: str, env: str) -> None:
        """A revision or a cursor needs no evidence to be sent back: the latest pair is the one that works."""
        if name == "etag":
            live, env = (tag.removeprefix("W/").strip('"') for tag in (live, env))
            self.entity_tags[live] = env
        if "://" not in live and (len(live) > 9 or not live.isdigit()):
            self.spellings[live] = env
        self.pair_links(live, env)

    def pair_links(self, live: str, env: str) -> None:
        """The cursors in the queries of two texts with links."""
        ours, theirs = _QUERY_VALUE.findall(live), _QUERY_VALUE.findall(env)
        for (name, one), (env_name, other) in zip(ours, theirs, strict=False):
            if name == env_name and one != other and (len(one) > 9 or not one.isdigit()) and not is_words(one):
                self.spellings[unquote_plus(one)] = unquote_plus(other)
