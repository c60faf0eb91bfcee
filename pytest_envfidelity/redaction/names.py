"""What a name says about the value under it."""

from __future__ import annotations

import re
from enum import IntEnum
from functools import lru_cache

from pytest_envfidelity.core.urls import Pairs
from pytest_envfidelity.core.words import word_set


class Rank(IntEnum):
    """How little a value's own looks matter. `judging.py` has what each rank asks of them."""

    PLAIN = 0
    FAINT = 1
    """`key`, `code`: mostly data."""
    MAYBE = 2
    """`session`, `signature`: a credential or an everyday word."""
    LIKELY = 3
    """`token`, `pin`."""
    SURE = 4
    """`password`, `api_key`."""
    CERTAIN = 5
    """Known by its shape."""
    USED = 6
    """Sent as a credential."""
    PRIVATE = 7
    """Replaced where it stands and nowhere else, such as the cookie `cart=17`."""
    NAMED = 8
    """The user asked for it to go."""
    POSITION = 9
    """A page token, which stays whatever it looks like."""
    KEPT = 10
    """The user asked for it to stay."""


_WORD_BREAK = re.compile(r"[^A-Za-z0-9]+|(?<=[a-z0-9])(?=[A-Z])")
_MENTION = re.compile(
    r"password|passwd|passphrase|secret|credential|authorization|cookie|csrf|xsrf"
    r"|(?:api|access|private|master|admin|auth|client|signing|license|subscription)_?key(?!_id)"
    r"|session_?(?:id|key)|(?:^|_)(?:pwd|jwt|bearer|otp|signature)(?:_|$)|(?:^|_)(?:auth|pass|session)$|token(?!s|iz|_type)"
    r"|(?:^|access_|refresh_|auth_|api_)tokens$"
)
_MENTIONS_POSITION = re.compile(r"page|paging|pagination|next|prev|cursor|continuation|sync|skip|delta|idempotency")

# These name a place in a list or a version; they open no door, and calls need them.
_POSITION = re.compile(
    r"(?:page|paging|pagination|next|prev|previous|cursor|continuation|continue|(?<!a)sync|skip|delta|idempotency"
    r"|resume|resumption|scroll|forward|backward|starting|change|lock|client_request)_?token$|cursor$|idempotency_key$"
)
# `password_confirmation` and `token_value` hold what `password` and `token` do.
_FORM_OF = re.compile(
    r"(?:_(?:value|confirm|confirmation|again|repeat|hash|digest|plain|plaintext|text|raw|string|b64|base64|hex|pem"
    r"|encrypted|data|new|old|current|header)|_?[0-9]++){1,4}$"
)
_ENDINGS = {
    Rank.SURE: r"pass_?(?:word|wd|phrase|code)|passwort|secret|credential|csrf|xsrf|mnemonic|[a-z]_?token"
    r"|(?:api|access|private|secret|master|admin|auth|client|signing|licen[cs]e|subscription|session|encryption)_?key"
    r"|(?:^|_)(?:creds|pwd|pw|psk|jwt|bearer|otp|totp|cvv|cvc)|(?:seed|recovery|secret)_phrase|code_verifier"
    r"|(?:db|smtp|mail|user|admin|auth|ftp|ldap|proxy|root|key)_?pass"
    r"|saml_?response|(?:security|secret)_answer"
    r"|(?:auth|authorization|access|verification|security|recovery|backup|reset|activation|device|otp|mfa|2fa)_?code",
    Rank.LIKELY: r"token|authorization|sess(?:ion)?_?id|(?:^|_)(?:pass|pin|pin_?code|auth|authentication)|nonce",
    Rank.MAYBE: r"cookie|signature|(?:^|_)(?:session|sess|sig|hmac|salt|assertion|remember_me)|invite_code"
    r"|(?:app|application|account|consumer|shared|service|write|deploy|stream|webhook|functions|crypto|hmac|aes)_?key",
    Rank.FAINT: r"key|^(?:code|access|refresh|ticket|sid|licen[cs]e)",
}
_RANKS = [(rank, re.compile(f"(?:{endings})s?$")) for rank, endings in _ENDINGS.items()]
_COUNT_OR_INDEX = re.compile(
    r"(?:max|min|num|total|input|output|prompt|completion|cached|reasoning|used|remaining)_tokens?$"
    r"|(?:sort|partition|primary|foreign|public|pub|cache|object|row|routing|storage|unique|group|dedup)_?keys?$"
    r"|^(?:has|is|use|uses|can|allow|require|requires|show|enable|forgot|num)_"
)
_DESCRIBING = word_set("""
    account age algorithm alg at attempts audience by changed count created date days description detail domain
    duration email enabled endpoint error errors exp expiration expired expires expiry field file format help hint
    host href id ids in issued issuer kind label length lifetime limit link location login message method methods
    mode modified name names on org organization owner path pattern permissions placeholder policy port prefix
    project provider realm reason ref region required role roles scheme scope scopes seconds size source state status
    strength tenant time timeout timestamp title ttl type types updated uri url usage used user username uuid version
""")
_PAGING = word_set("page paging pagination cursor")
_HOLDING = word_set("value values val data raw plain text content key current new old default first second")


def _words(name: str) -> str:
    return _WORD_BREAK.sub("_", name).lower().strip("_")


@lru_cache(maxsize=4096)
def is_secret_name(name: str) -> bool:
    """Whether the name speaks of a credential at all, as `password_expires_at` does too.

    The anchors in users' files of known disagreements depend on this answer. To redact more or less, change `rank_of`.
    """
    words = _words(name)
    if _MENTIONS_POSITION.search(words):
        words = words.replace("token", "")
    return bool(_MENTION.search(words))


@lru_cache(maxsize=1024)
def is_credential_header(name: str) -> bool:
    return is_secret_name(name) and not name.lower().startswith("access-control-")


def without_credentials(headers: Pairs) -> Pairs:
    return tuple([header for header in headers if not is_credential_header(header[0])])


def rank_of(name: str) -> Rank:
    """The last word decides: `reset_token` is a token, and `token_url` is a URL."""
    words = _words(name)
    if _POSITION.search(words):
        return Rank.POSITION
    if _COUNT_OR_INDEX.search(words):
        return Rank.PLAIN
    head = _FORM_OF.sub("", words)
    for rank, ending in _RANKS:
        if ending.search(head):
            return rank
    if describes(name) or not _MENTION.search(words):
        return Rank.PLAIN
    return Rank.LIKELY if "passw" in words else Rank.MAYBE  # `password_for_db`, `API_KEY_STAGING`


@lru_cache(maxsize=4096)
def describes(name: str) -> bool:
    """Whether it names a fact about something, such as its owner or its expiry."""
    return _words(name).rpartition("_")[2] in _DESCRIBING


class Names:
    """The ranks, with the user's choices. Case and punctuation do not count: `apiKey` is `API-Key`."""

    def __init__(self, keep: frozenset[str], redact: frozenset[str]) -> None:
        self._chosen = {_folded(name): Rank.NAMED for name in redact} | {_folded(name): Rank.KEPT for name in keep}
        self.rank = lru_cache(maxsize=8192)(self._rank)

    def _rank(self, name: str) -> Rank:
        last_part = re.split(r"[.\[:]", name)[-1]  # of `user[password]` or `wsse:Password`
        return self._chosen.get(_folded(name)) or self._chosen.get(_folded(last_part)) or rank_of(name)

    def inside(self, holder: Rank, holder_name: str, name: str) -> Rank:
        """The rank of a member of an object: in `credentials`, `value` is the secret and `username` is not."""
        own, outer = self.rank(name), holder_name.lower()
        if own is Rank.LIKELY and outer in _PAGING and name.lower() == "token":
            return Rank.POSITION
        if not holder or holder in (Rank.FAINT, Rank.POSITION) or own in (Rank.KEPT, Rank.NAMED):
            return own
        if holder in (Rank.KEPT, Rank.NAMED) or name.lower() in _HOLDING:
            return holder
        if name == "id" and outer.endswith(("session", "token")):
            return Rank.FAINT
        if own or describes(name):
            return max(own, Rank.LIKELY) if own and holder >= Rank.LIKELY else own
        if outer in ("secrets", "passwords"):
            return holder
        # A `token` or a `session` may be an entity with data of its own.
        return Rank.LIKELY if holder is Rank.SURE or outer.startswith(("auth", "tokens")) else Rank.FAINT


def _folded(name: str) -> str:
    return re.sub(r"[\W_]+", "", name).casefold()
