"""Finds words typed in a font that draws Indian letters in the places of Latin ones.

Without the font, Kruti Dev and DevLys show खाना as "[kkuk", and Chanakya shows it as "¹æÙæ".
"""

import re
from itertools import pairwise

# Common words in Kruti Dev that have no telling shape: के की का में है ने पर मिला मरी दाल जहर …
_COMMON = re.compile(
    r"(?:ds|dh|dk|dks|esa|gSa?|ij|,d|;g|gks|ugha|jg[ks]|x,|x;[ksh]|fn[u;]k?|fey[khs]|ej[hk]|nky|ikuh"
    r"|tgj|nLr|isV|cgqr|ckn|cu[kh]|ued|rsy|pwg[ks]|lkai|cps|ysfdu|vkgs|cncw\w*|ls|fudy[khs]"
    r"|chekj|fcekj|cklh|cky|jgh|ty[hk]|yx[khs]|fy[,;]k?|vanj|enn|iryh|xan[khs]|oks|rks)[A\]]?"
)
# Spellings that Hindi has in that font, and that languages in Latin letters lack.
_KRUTI_SHAPE = re.compile(
    r"""
    [\[;'"?/.=]k(?![aeo])(?!i[^k]) | [a-z]\[k | [HF]k   # ख य श ष घ ध ण त्र भ थ
    | [bfgjpvyBLMNPVY]k[b-df-gj-kmnp-tv-zS;]   # a consonant and ा
    | k[jvx]k | kk[^aeiouhylr] | kk$ | ksa | kS | [a-z]Z | ^[dglxtcijN]q(?!u)[a-zA-Z] | [M<]\+[a-z]
    | ^f[b-dgkmnpvxzDFHJLMNPVY'"\[/;] | ^[cd]Pp | ^[a-z][CDLY][a-zV] | [a-z][sk][VM] | ^vk[a-zS]
    | ^[a-z]{1,3}[BCDIMPQTVY][a-z]{1,2}$ | ^[BQ][hk]d | ^iz[fk]
    | [a-zA-Z];[a-zA-Z]*;   # Bamini, for Tamil
    """,
    re.VERBOSE,
)
# Each tells by itself: बच्चे बीमार उल्टी दस्त ज़हर बेहोश अस्पताल छिपकली चूहा साँप कीड़े मौत भर्ती खाना खराब
_UNMISTAKABLE = re.compile(
    r"(?:cPp[ks]|chekj|fcekj|mYV[hk]|mfYV;|nLr|t\+?gj(?:hy|\b)|csgks'k|vLirky|fNidyh|pwg[ks]"
    r"|lk[¡a]i|dhM\+?[ks]|ekSr|HkrhZ|\[kku[ks]|\[kjkc)[a-zA-Z¡]{0,4}\W*"
)
_NOT_A_WORD = re.compile(r"[0-9]|[_#]|://|www\.|\.(?:com|in|org|jpe?g|png|pdf)|ðŸ|â[€œ]")
_WESTERN_SIGN = re.compile("[\xa1-\xff\u0152-\u0192\u2020-\u2030]")
_WESTERN_LETTER = re.compile("[À-ÖØ-öø-ÿ]")
# In Kruti Dev a is a nasal, and o and i are consonants: few words have these runs.
_PLAIN_WORD = re.compile(
    r"""\W*(?:
    [A-Z]?[a-z]*(?:[b-df-jl-npr-tv-z]a|[b-df-hj-np-tv-z][oi][b-df-gl-nprtvxz]|ee|oo)[a-z]*
    | [A-Z]?[aio][a-z]+ | [A-Z][a-z]*[aeiou][a-z]* | [A-Z]{2,} | [^\x00-\u02ff]+
    )\W*""",
    re.VERBOSE,
)
_FEWEST = 3  # distinct telling words, in a text that also has plain ones
_LONGEST_WORD = 100  # characters; the patterns are slow on far longer ones
_WIDEST_GAP, _STRAY_GAP = 5, 2  # words


def without_legacy_words(text: str) -> str:
    """The text itself, unless telling words stand close together or make up half of it."""
    words = [word[:_LONGEST_WORD] for word in text.split()]
    passages: list[list[int]] = []
    for n, word in enumerate(words):
        if _is_telling(word):
            if not passages or n - passages[-1][-1] > _WIDEST_GAP:
                passages.append([])
            passages[-1].append(n)
    most = max((len({words[n] for n in passage}) for passage in passages), default=0)
    if not most:
        return text
    plain = [n for n, w in enumerate(words) if _PLAIN_WORD.fullmatch(w) and not _is_telling(w)]
    is_all_odd = most > 1 and not plain
    if most < _FEWEST and not is_all_odd and not (len(words) > 1 and 2 * most > len(words)):
        return text
    inside = {n for passage in passages for n in range(passage[0], passage[-1] + 1)}
    return " ".join(words[n] for n in plain if n not in inside)


def without_stray_legacy_words(text: str) -> str:
    """The text itself, unless it has an unmistakable word, or two telling ones side by side."""
    words = [word[:_LONGEST_WORD] for word in text.split()]
    telling = [n for n, word in enumerate(words) if _is_telling(word)]
    is_pair = (b - a <= _STRAY_GAP and words[a] != words[b] for a, b in pairwise(telling))
    if not any(is_pair) and not any(map(_UNMISTAKABLE.fullmatch, words)):
        return text
    return " ".join(w for w in words if not (_is_telling(w) or _UNMISTAKABLE.fullmatch(w)))


def _is_telling(word: str) -> bool:
    is_chanakya = (
        not word.isascii()
        and _WESTERN_LETTER.search(word)
        and len(_WESTERN_SIGN.findall(word)) > max(1, len(word) / 2)
    )
    is_odd = is_chanakya or _COMMON.fullmatch(word) or _KRUTI_SHAPE.search(word)
    return bool(is_odd and not _NOT_A_WORD.search(word))
