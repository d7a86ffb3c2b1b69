"""What she is told, in her language. The sentences are in `replies.toml`."""

import tomllib
from collections.abc import Sequence
from pathlib import Path

from thali.domain.places.spelling import words_in
from thali.fusion.languages import LATIN, scripts_in
from thali.store.messages import MessageRow

CATALOGUE: dict[str, dict[str, str]] = tomllib.loads(
    Path(__file__).with_name("replies.toml").read_text("utf-8")
)
_WHEN_UNKNOWN = ("hi", "en")


def language_of(said: Sequence[MessageRow]) -> str | None:
    """An Indian script counts before Latin letters, in which names of schools are often typed."""
    texts = [row.text for row in said if row.text]
    scripts = sorted(scripts_in(" ".join(texts)), key=lambda script: script == LATIN)
    words = [word for text in texts for word in words_in(text)]
    spoken = {row.language for row in said if row.text}

    def signs(language: str) -> int:
        common = CATALOGUE[language].get("common_words", "").split()
        return sum(word in common for word in words) + 3 * (language in spoken)

    for script in scripts:
        if fitting := [name for name, own in CATALOGUE.items() if own["script"] == script]:
            best = max(fitting, key=signs)
            return best if script != LATIN or signs(best) else None
    return None


def receipt(language: str | None, number: str, school: str | None, *, has_unread_kind: bool) -> str:
    lines = ["received", "school" if school else "ask", *["unread"] * has_unread_kind]
    return _written(language, lines, number=number, school=school)


def closing(language: str | None, number: str) -> str:
    return _written(language, ["closed"], number=number)


def _written(language: str | None, lines: Sequence[str], **values: str | None) -> str:
    return "\n\n".join(
        "\n".join(CATALOGUE[each][line].format(**values) for line in lines)
        for each in ([language] if language else _WHEN_UNKNOWN)
    )
