import pytest

from pytest_envfidelity.core.words import singular, words_of


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("createdAt", "created at"),
        ("CREATED-AT", "created at"),
        ("getHTTPLog", "get http log"),
        ("userIDs", "user ids"),
        ("address_line2", "address line2"),
        ("top_10", "top 10"),
        ("__", ""),
    ],
)
def test_a_name_has_the_same_words_in_any_spelling(name, words):
    assert words_of(name) == tuple(words.split())


@pytest.mark.parametrize(
    "pair", ["notes note", "entries entry", "boxes box", "statuses status", "apis api", "movies movie", "people person"]
)
def test_a_plural_becomes_its_singular(pair):
    plural, expected = pair.split()
    assert singular(plural) == expected


@pytest.mark.parametrize("word", ["note", "status", "address", "alias", "analysis", "axis", "series", "this", "ms"])
def test_any_other_word_stays(word):
    assert singular(word) == word
