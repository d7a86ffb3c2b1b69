"""Where a text's sentences start and end. Stored vectors depend on this: it must not change."""

import re

# It opens with one set of characters, which `re` scans for far faster than for three branches.
_END = re.compile(
    r"[.!?…।॥۔。|\n](?:"
    r"(?<=[.!?…])[.!?…]*[\"'”’)]*\s+"
    r"|(?<=[।॥۔。|\n])[।॥۔。|\n]*\s*"
    r"|(?<=[^\W\d]{3}[.!?])[.!?]*(?=[^\W\d]{3})"  # no space was typed after it
    r")"
)
_ABBREVIATION = re.compile(
    r"(?:^|[\s.(])(?:[a-z]|mr|mrs|ms|dr|sh|smt|shri|rs|no|st|govt|dist|distt|vill|std|pvt|ltd"
    r"|approx|www|डॉ|जि|ता|प्रा|वि|रु)$",
    re.IGNORECASE,
)
_SHORTEST = 12
_MOST = 200


def sentence_spans(text: str) -> list[tuple[int, int]]:
    """Spans that cover the whole text. Fragments join the sentence that follows them."""
    shortest = max(_SHORTEST, len(text) // _MOST)
    starts = [0]
    for end in _END.finditer(text):
        if end.start() - starts[-1] < shortest or end.end() == len(text):
            continue
        if end[0][0] != "." or not _ABBREVIATION.search(text[end.start() - 8 : end.start()]):
            starts.append(end.end())
    return list(zip(starts, [*starts[1:], len(text)], strict=True))
