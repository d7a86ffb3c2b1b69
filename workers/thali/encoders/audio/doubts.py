"""The signs that Whisper wrote something other than what was said."""

import re
from dataclasses import dataclass

from thali.encoders.audio.languages import letters

_SURE_OF_LANGUAGE = 0.5
_LEAST_PER_TOKEN = -0.6  # log probabilities
_LEAST_PER_LETTER = -0.3  # Indian scripts take several easy tokens for each real choice
_FEWEST_LETTERS_A_SECOND = 6  # people speak about twice as many
_LOOP = re.compile(r"(\D.{0,79}?)\1{3,}")
_SHORTEST_LOOP = 12
# What Whisper learnt from the subtitles of videos, and writes when it hears no words.
_SUBTITLES = re.compile(
    r"(thanks?(you)?(somuch|verymuch)?forwatching|(please|likeand)?subscribe(tomychannel)?"
    r"|subtitlesby.{0,30}|(वीडियो)?देखनेकेलिएधन्यवाद|सब्सक्राइब(करें|करो|कीजिए)?)+"
)


@dataclass(frozen=True, slots=True)
class Attempt:
    """What Whisper made of one piece of speech."""

    text: str
    language: str
    language_probability: float
    log_probability: float  # of the average token
    tokens: int
    is_finished: bool  # Whisper ended it, and not the limit on tokens
    spoken_seconds: float

    @property
    def words(self) -> str:
        """The text without what is plainly invented."""
        spelt = letters(self.text).casefold()
        return "" if not spelt or _SUBTITLES.fullmatch(spelt) else _without_loops(self.text)

    @property
    def lacks_words(self) -> bool:
        """Whisper ran out of room, got stuck, or passed over part of the speech."""
        too_few = len(letters(self.words)) < _FEWEST_LETTERS_A_SECOND * self.spoken_seconds
        return too_few or not self.is_finished or self.words != self.text

    @property
    def is_unsure(self) -> bool:
        per_letter = self.log_probability * self.tokens / max(1, len(letters(self.text)))
        return (
            self.language_probability < _SURE_OF_LANGUAGE
            or self.log_probability < _LEAST_PER_TOKEN
            or per_letter < _LEAST_PER_LETTER
        )

    @property
    def is_doubtful(self) -> bool:
        return self.lacks_words or self.is_unsure or not self.words


def _without_loops(text: str) -> str:
    """Twice is kept, as people do repeat themselves."""

    def shortened(loop: re.Match[str]) -> str:
        return loop[1] * 2 if len(loop[0]) >= _SHORTEST_LOOP else loop[0]

    return _LOOP.sub(shortened, f"{text} ").strip()
