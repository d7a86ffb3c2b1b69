"""Reads a form's field, such as `lizard_found: yes` or `problems: worms stale`, as a report.

Only plain wording gives a category. Other wording that may tell of something grave is unclear.
"""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from thali.domain.checklist_phrases import Answer, Phrase, Role, read_answer, read_phrase
from thali.domain.facts import read_count
from thali.domain.garbled import garbling
from thali_schema.field_names import question_of
from thali_schema.fields import PLACE_FIELDS, field_named
from thali_schema.values import Scalar, is_placeholder
from thali_schema.words import Category, Severity

_GROUP = re.compile(r".*(?:/(?![^(]*\))|\S[.-](?=\w+$))")  # Kobo's, CommCare's and ODK's prefixes
_CODING = re.compile(r"\d ?[=:]|= ?\d")  # "1 = yes, 2 = no"
_NO_ANSWER_CODES = frozenset({88, 98, 99, 888, 998, 999})
_CLAUSE_END = re.compile(r"[,;|.\n।]")
_ABOUT_THE_MEAL = (Role.TOPIC, Role.MEAL, Role.DISH, Role.PREMISES, Role.REPORT)
_MOST_UNKNOWN = 3  # words, in a question that plainly asks what happened
_LONGEST_ALL_CLEAR = 4  # words; in a longer remark the "no" may be about something else
_SHORTEST_REMARK = 4  # unknown words
_LONGEST_VALUE = 2000  # characters


class FieldReport(NamedTuple):
    categories: tuple[Category, ...] = ()
    is_unclear: bool = False
    days: int | None = None  # without a meal


_NOTHING, _UNCLEAR = FieldReport(), FieldReport(is_unclear=True)


def read_field(name: str, value: Scalar) -> FieldReport:
    if is_placeholder(value):
        return _NOTHING
    field = field_named(name)
    # Under "Kitchen", one form has its code and another "dirty".
    if field == "kitchen_id" and (rated := _read_field("kitchen", value)).categories:
        return rated
    if field in PLACE_FIELDS:
        return _read_field("place name", value)
    return _read_field(field or question_of(name), value)


def _read_field(name: str, value: Scalar) -> FieldReport:
    question, group = _read_name(name)
    if isinstance(value, str) and (len(value) > _LONGEST_VALUE or garbling(value)):
        return _NOTHING if _holds_a_name(question) else _UNCLEAR
    report = _NOTHING
    if question.defects or question.standards or question.is_urgent:
        report = _read_reply(question, value, is_coded=bool(_CODING.search(name)))
        # "Lizard/insects found" is no group, and the graver half may be the true one.
        if report.categories and group.is_urgent and not question.is_urgent:
            report = report._replace(is_unclear=True)
    elif question.has(Role.MISHAP) and read_count("children_ill", value).least:
        return _UNCLEAR
    if not isinstance(value, str):
        return report
    if _holds_a_name(question):
        return _joined([report, _read_as_name(value)])
    return _joined([report, *(_read_choice(question, each) for each in _choices(value))])


@lru_cache(maxsize=4096)
def _read_name(name: str) -> tuple[Phrase, Phrase]:
    """The question, and its group. The group is part of a question that needs it."""
    prefix = found[0] if (found := _GROUP.match(name)) else ""
    own, group = read_phrase(name.removeprefix(prefix)), read_phrase(prefix)
    is_safeguard = group.has(Role.PRECAUTION) and not own.has(Role.REPORT)
    changes_sense = is_safeguard or group.has(Role.NEGATION, Role.ABSENCE)
    stands_alone = own.defects or own.standards or own.has(Role.NAMING, Role.TOPIC)
    if (stands_alone or _holds_a_name(own)) and not changes_sense:
        return own, group
    return read_phrase(name), group


def _holds_a_name(question: Phrase) -> bool:
    if question.defects or question.has(Role.TOPIC):
        return False
    only_a_place = question.roles - {Role.FILLER} == {Role.PLACE_OR_PERSON} and not question.unknown
    return only_a_place or question.has(Role.NAMING)


def _read_as_name(value: str) -> FieldReport:
    """People write their complaint in the first box that they meet."""
    words = read_phrase(value)
    tells_of_illness = Category.ILLNESS in words.defects and len(value.split()) > 2
    return _if_grave(words) if tells_of_illness or words.has(Role.REPORT) else _NOTHING


def _read_reply(question: Phrase, value: Scalar, is_coded: bool) -> FieldReport:
    count, is_unclear = read_count("children_ill", value)
    if isinstance(value, str) and (answer := _answer(value, question)):
        return _read_yes_or_no(question, answer is Answer.YES)
    if question.has(Role.NAMING) and not question.defects:  # the hospital's telephone
        return _NOTHING
    if count is None or is_unclear or count in _NO_ANSWER_CODES or (is_coded and count != 1):
        is_rating = not question.defects and not question.is_urgent
        return _NOTHING if is_rating or _holds_a_name(question) else _if_grave(question)
    report = _read_yes_or_no(question, count > 0)
    if count > 1 and question.has(Role.DAYS) and report.categories == (Category.QUANTITY_OR_MENU,):
        return FieldReport((Category.NO_MEALS,), days=int(count))
    if count > 1 and question.defects and question.has(Role.NEGATION):  # "no" for "number"
        return _if_grave(question)
    return report


def _answer(value: str, question: Phrase) -> Answer | None:
    """Words after a yes only add to it. Those after a no are read as a remark."""
    answer = read_answer(value) or read_answer(re.split(r"[,;(/]| - ", value)[0])
    if answer is None and read_answer(value.partition(" ")[0]) is Answer.YES:
        return None if read_phrase(value).has(Role.NEGATION) else Answer.YES
    return None if answer is Answer.POOR and not question.standards else answer


def _read_yes_or_no(question: Phrase, is_yes: bool) -> FieldReport:
    if question.has(Role.PRECAUTION):
        may_be_event = question.has(Role.REPORT) or Category.ILLNESS in question.defects
        return _if_grave(question) if is_yes and may_be_event else _NOTHING
    is_negated = question.has(Role.NEGATION, Role.ABSENCE)
    holds = is_yes != is_negated
    if question.standards and not question.defects and not question.is_urgent:
        return _NOTHING if holds or question.unknown else FieldReport(question.standards[-1:])
    if question.standards and not is_negated:  # "Was it clean, or were there worms?"
        return _if_grave(question) if is_yes else _NOTHING
    if not holds:
        # The "not" of "vomiting has not stopped" is about something else.
        return _if_grave(question) if is_yes and question.unknown else _NOTHING
    # A no to "no insects found" is as often meant to agree.
    if not question.defects or question.has(Role.NEGATION) or not _is_plain(question):
        return _if_grave(question)
    gravest, mildest = question.defects[0], question.defects[-1]
    return FieldReport((gravest,), is_unclear=gravest.severity is not mildest.severity)


def _is_plain(question: Phrase) -> bool:
    return question.unknown <= (_MOST_UNKNOWN if question.has(Role.REPORT, Role.SERVED) else 0)


def _choices(value: str) -> list[str]:
    """Kobo joins the words of a choice by underscores, and the choices by spaces."""
    return value.split() if "_" in value else _CLAUSE_END.split(value)


def _read_choice(question: Phrase, text: str) -> FieldReport:
    choice = read_phrase(text)
    about_the_meal = question.defects or question.standards or question.has(*_ABOUT_THE_MEAL)
    if not about_the_meal or question.has(Role.PRECAUTION, Role.NEGATION, Role.ABSENCE):
        return _if_grave(choice)
    if choice.has(Role.NEGATION, Role.ABSENCE):
        if choice.unknown or len(choice.defects + choice.standards) > 1:
            return _if_grave(choice)
        if choice.is_urgent and len(text.split()) > _LONGEST_ALL_CLEAR:
            return _UNCLEAR
        return FieldReport(choice.standards)
    if question.has(Role.TOPIC) and choice.unknown >= _SHORTEST_REMARK:
        return _UNCLEAR  # no model reads it
    if choice.unknown > question.has(Role.TOPIC) or choice.has(Role.PRECAUTION):
        return _if_grave(choice)
    return FieldReport(
        choice.defects, choice.is_urgent and (choice.unknown > 0 or not choice.defects)
    )


def _if_grave(phrase: Phrase) -> FieldReport:
    is_grave = any(category.severity.rank >= Severity.HIGH.rank for category in phrase.defects)
    return _UNCLEAR if is_grave or phrase.is_urgent else _NOTHING


def _joined(reports: Iterable[FieldReport]) -> FieldReport:
    categories, unclear, days = zip(*reports, strict=True)
    return FieldReport(tuple(dict.fromkeys(sum(categories, ()))), any(unclear), days[0])
