import json

import pytest

from thali.domain.garbled import Cause, Garbling, garbling

HINDI = "दाल पीकर आठ बच्चे बीमार हो गए"
KRUTI_DEV = "nky ihdj vkB cPps chekj gks x,"
CHANAKYA = "ÎæÜ Âè·¤ÚU ¥æÆU Õ‘¿ð Õè×æÚU ãUô »°"


def misread(text, *encodings):
    for encoding in encodings:
        text = text.encode().decode(encoding, "replace")
    return text


@pytest.mark.parametrize("text", [HINDI, "சாம்பாரில் பல்லி", "ডালে পোকা", "بچے بیمار ہیں", "जहर"])
@pytest.mark.parametrize(
    "encodings", ["cp1252", "latin-1", "mac_roman", "cp437", "cp1252 cp1252", "cp1252 mac_roman"]
)
def test_a_script_read_in_the_wrong_encoding_is_found(text, encodings):
    assert garbling(misread(text, *encodings.split())) == Garbling(Cause.WRONG_ENCODING, False)


RUINED = [
    (misread(HINDI, "cp1252", "cp1252").replace("\xa0", " "), Cause.WRONG_ENCODING),
    (json.dumps(HINDI), Cause.WRONG_ENCODING),
    (HINDI.encode("ascii", "xmlcharrefreplace").decode(), Cause.WRONG_ENCODING),
    (HINDI.encode("ascii", "replace").decode(), Cause.LOST_LETTERS),
    ("□□□□ □□□ □□□□□", Cause.LOST_LETTERS),
    ("???? ????", Cause.LOST_LETTERS),
    ("?????, 12 ?????", Cause.LOST_LETTERS),
    (misread(HINDI, "ascii"), Cause.LOST_LETTERS),
    (KRUTI_DEV, Cause.LEGACY_FONT),
    ("[kkus esa tgj", Cause.LEGACY_FONT),
    (CHANAKYA, Cause.LEGACY_FONT),
]


@pytest.mark.parametrize(("text", "cause"), RUINED)
def test_the_cause_is_told_and_whether_anything_is_left(text, cause):
    assert garbling(text) == Garbling(cause, partly_readable=False)
    assert garbling(f"Sir, {text}") == Garbling(cause, partly_readable=False)
    assert garbling(f"20 children in hospital {text}") == Garbling(cause, partly_readable=True)
    assert garbling(f"{text} lizard") == Garbling(cause, partly_readable=True)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("20 ?????? after lunch today", Cause.LOST_LETTERS),
        ("lunch was good but children ????? after eating", Cause.LOST_LETTERS),
        ("dal me ?????? mili thi", Cause.LOST_LETTERS),
        ("Why is nobody here? The cook found a ???", Cause.LOST_LETTERS),
        ("The lunch was served on time cPps chekj", Cause.LEGACY_FONT),
        ("Report from the school: nky esa fxjfxV", Cause.LEGACY_FONT),
        ("Report from the school: isV nnZ", Cause.LEGACY_FONT),
        ("The lunch was served with fNidyh.", Cause.LEGACY_FONT),
    ],
)
def test_a_word_or_two_lost_among_plain_ones_is_found(text, cause):
    assert garbling(text)[:2] == (cause, True)


@pytest.mark.parametrize(
    "text",
    [
        "",
        HINDI,
        "why no food????",
        "why no food??????",
        "no food?????? children are hungry",
        "no food again ??????",
        "Is this food ????? shame on you",
        "khana kab milega ????? jawab do",
        "no food for class 5 ?????!",
        "DS sir ds office ko bataya",
        "why no food ?????? is anyone listening ???",
        "खाना कब मिलेगा???? ????",
        "thanks ?? ?? ??",
        "it wasn\ufffdt hot \ufffd\ufffd\ufffd\ufffd",
        "it wasnâ€™t hot ðŸ˜¡ ðŸ˜¢ ðŸ™„",
        "https://example.org/%E0%A4%96%E0%A4%BE?kS=1 youtu.be/dQkkZ9w4kS",
        "ref HkZ93kS1 aZ7Fk22 UP32kk9 IMG_kSa.jpg",
        "😡😡 🤮 👍🏽",
        "Le déjeuner a été très bon à l'école",
        "bcho ko khna nhi mlta h plz chk kro",
        "kuttikalkku bhakshanam kittiyilla, makkalukku saapadu illai",
        "McDonald's on WhatsApp, iPhone and YouTube",
    ],
)
def test_emphasis_links_codes_emoji_and_odd_spelling_are_not_garbled(text):
    assert garbling(text) is None
