"""Text folding: one spelling of names and words, for comparing and searching."""

import hashlib
import unicodedata

import regex

_WORD = regex.compile(r"[\p{L}\p{M}\p{N}]+")
# What writers add or omit freely: Latin accents, nuktas, joiners, emoji selectors, the Indian
# scripts' signs for a nasal, and the half letter that can stand for one, as in हिन्दी.
_OPTIONAL = regex.compile(
    r"[\u0300-\u036f\p{ccc=Nukta}\u200c\u200d\ufe0f\p{InSC=Bindu}\u0a71]"
    r"|[ङञणन]्(?=[कखगघचछजझटठडढतथदध])|म्(?=[पफबभ])"
)
_OTHER_DIGIT = regex.compile(r"[^\D0-9]")
_LONGEST_WORD = 40
_LONGEST_NAME_BYTES = 300  # several must fit one row of an index, which holds 2,700
_CODE_PIECE = regex.compile(r"[0-9]+|[^0-9]+")
_NOT_OF_THE_CODE = frozenset({"kitchen", "no", "number", "rasoi", "रसोई"})


def fold(name: object) -> str | None:
    """One spelling for names that differ in case or spacing. A very long one ends in a hash."""
    if name is None:
        return None
    folded = " ".join(unicodedata.normalize("NFC", str(name)).casefold().split())
    if len(encoded := folded.encode(errors="replace")) <= _LONGEST_NAME_BYTES:
        return folded
    return f"{folded[:60]}~{hashlib.blake2b(encoded, digest_size=16).hexdigest()}"


def words_of(text: str) -> list[str]:
    if not text.isascii():
        text = _OPTIONAL.sub("", unicodedata.normalize("NFKD", text))
        text = _OTHER_DIGIT.sub(lambda digit: str(unicodedata.digit(digit[0], 0)), text)
    return [word[:_LONGEST_WORD] for word in _WORD.findall(text.casefold())]


def kitchen_code(name: object) -> str:
    """One spelling for `K-12`, `k 12` and `Kitchen K012`."""
    pieces = _CODE_PIECE.findall(" ".join(words_of(str(name))))
    words = [word for piece in pieces for word in piece.split()]
    code = ""
    for word in [word for word in words if word not in _NOT_OF_THE_CODE] or words:
        if word.isdecimal():  # `K-1-2` is not `K-12`
            code += ("-" if code[-1:].isdecimal() else "") + (word.lstrip("0") or "0")
        else:
            code += word
    return fold(code) or ""
