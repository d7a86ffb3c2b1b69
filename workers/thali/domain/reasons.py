"""The reasons that a result can give. Each is stored as a code with arguments, and as English."""

from collections.abc import Callable
from enum import Enum

from pydantic import BaseModel

_VERBATIM = frozenset({"quote", "fields", "cause", "n"})  # arguments never translated


class CodedReason(BaseModel):
    code: str
    arguments: dict[str, "str | CodedReason"] = {}


class Reason(Enum):
    """A code is a name in lower case. Codes are stored, so none is renamed or removed."""

    TEXT_SAYS = "the text says: “{quote}”"
    UNTAUGHT_LANGUAGE = (
        "in a language or spelling that the model was not taught, the text says: “{quote}”"
    )
    TEXT_IS_EMPTY = "the text says nothing about the meal"
    TEXT_HAS_NO_WORDS = "the text has no words"
    URGENT_WORD = "the text has a word for illness, poison or a dead animal"
    MESSAGE_IS_GRAVER_ALONE = "one message is graver by itself than when read with the others"
    TEXT_POINTS_TO = "the text points to {level}: “{quote}”"
    TEXT_IS_GARBLED = "the text cannot be read: {why}"
    TEXT_IS_PARTLY_GARBLED = "part of the text cannot be read: {why}"
    WRONG_ENCODING = (
        "it was opened in the wrong encoding; import the original file, or open it as UTF-8"
    )
    LOST_LETTERS = (
        "its letters were replaced by question marks; save the original as .xlsx or as CSV UTF-8"
    )
    LEGACY_FONT = (
        "it was typed in a font such as Kruti Dev; convert it to Unicode and send it again"
    )

    PHOTO_LOOKS_LIKE = "the photo looks like {sight}"
    ONE_PHOTO_LOOKS_LIKE = "one photo looks like {sight}"
    OR_POSSIBLY = "{sight}, or possibly {graver}"
    PHOTO_RESEMBLES = "the photo resembles those labelled {level}"
    PHOTO_HOLDS_WRITING = "a photo holds writing, which was not read"
    PHOTO_NEARLY_WHOLE = "a photo is cut short, but nearly all of it was seen"
    PHOTO_BLURRED = "a photo is cut short, so its detail was not seen"
    PHOTO_PART_MISSING = "a photo is cut short, so part of it was not seen"
    NO_PHOTO_READ = "no photo could be read"

    VOICE_NOTE_PENDING = "a voice note is not transcribed yet"
    VOICE_NOTE_UNREADABLE = "a voice note could not be transcribed"
    VOICE_NOTE_SILENT = "no speech was heard in a voice note"
    VOICE_NOTE_DOUBTFUL = "the transcript of a voice note may be wrong"

    METADATA_REPORTS = "the metadata reports {facts}"
    METADATA_REPORTS_NOTHING = "the metadata reports no illness and no missed meal"
    ILLNESS = "illness"
    CHILDREN_ILL = "{n} children ill"
    DAY_WITHOUT_MEAL = "{n} day without a meal"
    DAYS_WITHOUT_MEAL = "{n} days without a meal"
    NOT_A_COUNT = "a value for {field} that is not a count"
    FIELD = "“{quote}”"
    UNCLEAR_FIELD = "“{quote}”, which could not be read with certainty"
    DOUBTFUL_DATE = "the date of the meal is unclear, so it counts on the day of arrival"
    ABOUT = "about {n}"
    AND = "{first} and {second}"
    METADATA_POINTS_TO = "the metadata points to {level}"
    FIELDS_POINT_TO = "the metadata points to {level} ({fields})"

    ALSO = "{first}; {second}"
    PARTS_DISAGREE = "the {graver_part} points to {graver}, the {milder_part} to {milder}"
    LABELS_CHANGE_LEVEL = "labels on similar complaints change the default model's level"
    DEFAULT_FINDS_CRITICAL = "the default model finds something critical in it"
    ONLY_METADATA = "there is no text or photo to judge by"
    UNTAUGHT_PART = "the model was not taught to read {part}"
    PART_UNREADABLE = "{part} could not be read"
    PART_PENDING = "{part} is not scored yet"
    NOT_SCORED = "the complaint could not be scored: {cause}"

    def __call__(self, **arguments: str | CodedReason) -> CodedReason:
        return CodedReason(code=self.name.lower(), arguments=arguments)


def sentence(reason: CodedReason, translate: Callable[[str], str] = str) -> str:
    """In English, or in the language of `translate`, which is a gettext function."""

    def worded(name: str, value: str | CodedReason) -> str:
        if isinstance(value, CodedReason):
            return sentence(value, translate)
        return value if name in _VERBATIM else translate(value)

    arguments = {name: worded(name, value) for name, value in reason.arguments.items()}
    return translate(Reason[reason.code.upper()].value).format(**arguments)
