import pytest
from hypothesis import given
from hypothesis import strategies as st

from sadhana.dream.passages import PASSAGE_SIZE, UnsupportedError, best, echoed, split, support
from tests.dream.web import ARTICLES, CLAIM, QUESTION, QUOTE

PASSAGES = [passage for path, article in ARTICLES.items() for passage in split(path, "\n".join(article))]


@given(st.lists(st.text("ab.é \n", max_size=300), max_size=8).map("".join))
def test_passages_are_short_and_lose_nothing(text):
    passages = split("url", text)
    assert all(0 < len(passage.text) <= PASSAGE_SIZE for passage in passages)
    assert "".join("".join(passage.text.split()) for passage in passages) == "".join(text.split())


def test_the_best_passages_fit_the_room_and_are_about_the_query():
    (first,) = best(PASSAGES, "what does exit code 137 mean? SIGKILL", 250)
    assert first.text.startswith("Exit code 137 means")


@pytest.mark.parametrize("quote", ["", QUOTE, f"“{QUOTE.upper()}.”", QUOTE.replace(" ", "\n  ")])
def test_a_claim_is_given_the_passage_that_bears_it_out(quote):
    passage = support(CLAIM, quote, PASSAGES)
    assert passage.url == "/locked"
    assert passage.text in ARTICLES["/locked"]
    assert QUOTE in passage.text


@pytest.mark.parametrize(
    ("claim", "quote"),
    [
        (CLAIM, "Set the timeout to whatever the author made up"),
        (CLAIM, "the"),
        (CLAIM.replace("30", "300"), QUOTE),
        (CLAIM.replace("30", "300"), ""),
        ("Deleting the home directory frees plenty of space.", QUOTE),
        ("SQLite encrypts each backup with a stream cipher.", ""),
        ("SQLite locks.", ""),
    ],
)
def test_a_claim_that_no_page_bears_out_is_refused(claim, quote):
    with pytest.raises(UnsupportedError):
        support(claim, quote, PASSAGES)


def test_an_answer_that_restates_the_question_or_invents_echoes_no_sentence():
    assert echoed(QUESTION, QUESTION, PASSAGES) == []
    assert echoed("SQLite encrypts each backup with a stream cipher.", QUESTION, PASSAGES) == []
