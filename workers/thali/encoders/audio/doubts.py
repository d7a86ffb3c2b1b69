"""The signs that Whisper wrote something other than what was said."""

import re
from dataclasses import dataclass

from thali.encoders.audio.languages import ENGLISH, letters

_SURE_OF_LANGUAGE = 0.5
_LEAST_PER_TOKEN = -0.6  # log probabilities
_GIBBERISH = -1.5
_LEAST_PER_LETTER = -0.3  # Indian scripts take several easy tokens for each real choice
_SCRAP_SECONDS = 0.8  # of speech: a word or two
# A token that spans more speech than this hides words that were passed over. It is a whole word
# in English, and at most a syllable in Indian scripts.
_LONGEST_TOKEN_SECONDS, _LONGEST_IN_ENGLISH = 0.75, 1.0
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
    longest_token_seconds: float  # pauses do not count

    @property
    def words(self) -> str:
        """The text without what is plainly invented."""
        spelt = letters(self.text).casefold()
        is_a_noise = self.log_probability < _GIBBERISH or (
            self.spoken_seconds < _SCRAP_SECONDS and self.is_unsure  # a chime or a cough
        )
        return (
            ""
            if not spelt or is_a_noise or _SUBTITLES.fullmatch(spelt)
            else _without_loops(self.text)
        )

    @property
    def lacks_words(self) -> bool:
        """Whisper ran out of room, got stuck, or passed over part of the speech."""
        longest = _LONGEST_IN_ENGLISH if self.language == ENGLISH else _LONGEST_TOKEN_SECONDS
        is_intact = self.is_finished and self.words == self.text != ""
        return not is_intact or self.longest_token_seconds > longest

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
        return self.lacks_words or self.is_unsure


def _without_loops(text: str) -> str:
    """Twice is kept, as people do repeat themselves."""

    def shortened(loop: re.Match[str]) -> str:
        return loop[1] * 2 if len(loop[0]) >= _SHORTEST_LOOP else loop[0]

    return _LOOP.sub(shortened, f"{text} ").strip()
