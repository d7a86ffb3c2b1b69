import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from thali.fusion.default.quotes import quote_at

PRAISE = "the teachers are kind and the children like the new hall and the garden"


@pytest.mark.parametrize(
    ("text", "word", "quote"),
    [
        ("Lunch was on time. The rice had worms. Thank you", "worms", "The rice had worms."),
        ("खाना समय पर मिला। दाल में कीड़े थे। धन्यवाद", "कीड़े", "दाल में कीड़े थे।"),
        ("namaste sir ji\nchawal me kankad the\nkripya dekhe", "kankad", "chawal me kankad the"),
        ("Sir, the dal was raw, please come", "raw", "Sir, the dal was raw, please come"),
        (f"{PRAISE}, but the eggs were rotten, {PRAISE}", "rotten", "but the eggs were rotten"),
        ("Only 2.5 kg of rice for 90", "rice", "Only 2.5 kg of rice for 90"),
        ("We saw it ourselves. Lizard! In the dal", "Lizard", "Lizard! In the dal"),
        ("All of us ate there today. Worms.", "Worms", "All of us ate there today. Worms."),
    ],
)
def test_a_quote_is_the_sentence_or_the_clause_of_the_word(text, word, quote):
    assert quote_at(text, text.index(word) + len(word)) == quote


def test_in_a_text_with_no_stops_it_is_the_nearest_words():
    text = f"{PRAISE} {PRAISE} a lizard was in the dal {PRAISE} {PRAISE}"
    quote = quote_at(text, text.index("lizard") + 3)
    assert "a lizard was in the dal" in quote
    assert len(quote.split()) == 14


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.text("ab ,.\n।1", min_size=1, max_size=30), st.integers(1, 100), st.floats(0, 1))
def test_a_quote_is_always_a_short_excerpt(piece, times, place):
    text = piece * times
    quote = quote_at(text, round(place * len(text)))
    assert quote in text
    assert len(quote) <= 800
    assert quote or not text.strip()
