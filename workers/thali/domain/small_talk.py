"""How far a message can be taken for small talk, once the model has found no violation in it.

"Still the same" names no meal and no illness: what it tells depends on what was told before.
"""

from enum import Enum, auto

from thali.domain.word_lists import WordList, tokens_of
from thali_schema.words import Severity


class _Kind(Enum):
    THANKS = auto()
    COURTESY = auto()
    FILLER = auto()  # no news among courtesies, but the model must agree
    REFERS_BACK = auto()  # again, still, more, but, not
    PLEA = auto()
    UNKNOWN = auto()


_LONGEST_COUNT = 3  # digits; more are a year, a school's code or a phone number
_WORDS = WordList(
    {
        _Kind.THANKS: """
            thank*, thanx, thnx, thnks, thx, tq, ty, tysm, grateful, thanks again, thank you again
            thanks once again, phir se dhanyav*, fir se dhanyav*, फिर से धन्यवाद
            dhanyav*, dhanyab*, dhanyv*, dhanyb*, dhanvad*, dhonnobad, shukri*, sukri*
            abhar*, meherbani, nandri, nanri, धन्यवाद*, धन्यबाद, शुक्रिया, आभार*, मेहरबानी
            ধন্যবাদ, ਧੰਨਵਾਦ, ਸ਼ੁਕਰੀਆ, આભાર, ધન્યવાદ, ଧନ୍ୟବାଦ, நன்றி*, ధన్యవాద*, ಧನ್ಯವಾದ*, നന്ദി
            شکریہ
        """,
        _Kind.COURTESY: """
            ok, okay, okey, oky, k, fine, noted, got it, alright, all right, sure, hm, bye, welcome
            hi, hello, good morning, good afternoon, good evening, good night, gm, good day
            have a nice day, take care, god bless, god bless you, regards, no problem, no worries
            happy new year, happy diwali, happy holi, eid mubarak, sorry, very much, so much, a lot
            sir, sirji, madam, mam, ma'am, dear, you, u, ji, sahab, saheb, sahib, bhaiya, didi
            namaste, namaskar*, pranam, ram ram, jai hind, salam, sat sri akal, vanakkam, suprabhat
            thik hai, thik h, thik he, accha, achha, ji ha, ji han, ha ji, han ji, koi bat nahi
            bahut, bohot, bahot, khup, apka, shubhkamna*, shubh prabhat, shubh ratri, see you
            will do, understood, samajh gaya, samajh gayi, dekhte hai, accha laga, समझ गया, समझ गई
            ओके, ठीक है, अच्छा, जी, जी हाँ, हाँ जी, सर, मैडम, साहब, भैया, दीदी, नमस्ते, नमस्कार
            प्रणाम, राम राम, जय हिंद, सुप्रभात, शुभ रात्रि, शुभकामना*, कोई बात नहीं, बहुत, खूप, आपका
            ठीक आहे, নমস্কার, ঠিক আছে, স্যার, অনেক, ਸਤ ਸ੍ਰੀ ਅਕਾਲ, ਠੀਕ ਹੈ, ਜੀ, નમસ્તે, સાહેબ, ନମସ୍କାର
            வணக்கம், சரி, சார், ஐயா, மிக்க, నమస్కారం, సరే, సార్, ನಮಸ್ಕಾರ, ಸರಿ, ಸರ್, നമസ്കാരം, ശരി
            സർ, سلام, جی, بہت
        """,
        _Kind.FILLER: """
            all, everyone, everything, is, are, the, a, it, my, i, am, we, for, your, now, very
            children, kids, food, meal, meals, good, great, nice, well, better, tasty, happy, today
            problem solved, problem is solved, resolved, well done, good work, good job, yes
            for your help, for the help, for helping, madad ke liye, मदद के लिए
            ab, sab, sabhi, hai, hain, h, ho gaya, ho gaye, ho gayi, thik, badhiya, bacche, bachche
            bache, khana, aj, mil raha, tha, ha, han, ghar a gaye, galti se bhej diya
            koi dikkat nahi, koi shikayat nahi, koi problem nahi, koi pareshani nahi, no complaints
            अब, सब, सभी, है, हैं, हो गया, हो गए, हो गई, ठीक, बढ़िया, बच्चे, खाना, आज, मिल रहा, था
            हाँ, घर आ गए, कोई दिक्कत नहीं, कोई शिकायत नहीं, कोई समस्या नहीं, कोई परेशानी नहीं
        """,
        _Kind.REFERS_BACK: """
            again, still, same, more, another, also, too, yet, but, worse, continu*, why, ?
            no, not, nothing, nobody, none, never, false, lie, lies, unresolved, reopen
            't, ’t, dont, didnt, doesnt, isnt, hasnt, havent, wasnt, cant, wont
            phir, fir, dobara, dubara, bhi, wahi, vohi, waisa hi, waise hi, aur, ek or, lekin, magar
            sir par, ji par, nahi*, nhi*, nai, nahe, na, mat, kyu*, kyo*, jhuth*, jhut, ab tak
            abhi tak, फिर, दोबारा, दुबारा, भी, वही, वैसा ही, वैसे ही, और, लेकिन, मगर, परंतु, नहीं
            ना, न, मत, क्यों, झूठ*, अब तक, अभी तक, पुन्हा, परत, अजून*, आणखी, तसेच, तसाच, पण, नाही*
            আবার, এখন*, আরও, আরো, একই, কিন্তু, না, নেই, হয়নি, আকৌ, এতিয়াও, নাই
            ਫਿਰ, ਫੇਰ, ਅਜੇ, ਹਾਲੇ, ਹੋਰ, ਉਹੀ, ਵੀ, ਪਰ, ਨਹੀਂ, ફરી*, હજુ, હજી, વધુ, પણ, નથી, નહીં
            ପୁଣି, ଆହୁରି, ଏବେବି, କିନ୍ତୁ, ନାହିଁ, மீண்டும், மறுபடி*, இன்னும், மேலும், அதே, ஆனால், இல்லை
            మళ్ళీ, మళ్లీ, ఇంకా, మరో, అదే, కానీ, లేదు, ಮತ್ತೆ, ಇನ್ನೂ, ಅದೇ, ಆದರೆ, ಇಲ್ಲ
            വീണ്ടും, ഇപ്പോഴും, അതേ, പക്ഷേ, ഇല്ല, پھر, دوبارہ, بھی, وہی, اور, لیکن, نہیں
            👎, 😡, 😠, 🤬, 😢, 😞, 😔, 😟, ❌
        """,
        _Kind.PLEA: """
            help, emergency, urgent*, sos, hurry, come fast, come quickly, serious, save, police
            is no more, is gone, passed away, we lost, madad, bachao, bacha lo, bacha lijiye, jaldi
            funeral, postmortem, post mortem, antim sanskar, पोस्टमार्टम, अंतिम संस्कार
            gambhir, nahi raha, nahi rahi, nahi rahe, chal bas*, guzar ga*, gujar ga*, मदद, बचाओ
            बचा लो, बचाइए, जल्दी, गंभीर, नहीं रहा, नहीं रही, नहीं रहे, चल बस*, गुजर ग*, वाचवा, मदत
            বাঁচাও, বাঁচান, সাহায্য, ਬਚਾਓ, ਮਦਦ, બચાવો, મદદ, ବଞ୍ଚାଅ, ସାହାଯ୍ୟ, காப்பாற்று*, உதவி
            కాపాడండి, సహాయం, ಕಾಪಾಡಿ, ಸಹಾಯ, രക്ഷിക്ക*, സഹായിക്ക*, بچاؤ, مدد, 😭, 🆘, 🚨, 💔, 😱
        """,
    }
)


def is_courtesy(message: str) -> bool:
    """Whether it only thanks, greets or agrees."""
    kinds = _kinds_in(message)
    return bool(kinds) and kinds <= {_Kind.THANKS, _Kind.COURTESY}


def is_news(message: str, level: Severity | None) -> bool:
    """To a case of that level. A death can be told in any words, so a critical one takes few."""
    kinds = _kinds_in(message)
    return (
        _Kind.PLEA in kinds
        or (_Kind.REFERS_BACK in kinds and level is not Severity.LOW)
        or (_Kind.UNKNOWN in kinds and _Kind.THANKS not in kinds and level is Severity.CRITICAL)
    )


def _kinds_in(message: str) -> set[_Kind]:
    words = [token.word for token in tokens_of(message)]
    kinds, at = set(), 0
    while at < len(words):
        if found := _WORDS.after(words, at):
            kinds.add(found.value)
        elif words[at].isdecimal():
            kinds.add(_Kind.REFERS_BACK if len(words[at]) <= _LONGEST_COUNT else _Kind.FILLER)
        elif any(map(str.isalnum, words[at])):
            kinds.add(_Kind.UNKNOWN)
        at += found.length if found else 1
    return kinds
