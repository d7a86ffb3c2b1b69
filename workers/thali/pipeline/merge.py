"""The rules by which arriving parts are merged into a complaint. No I/O."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple, Self

from thali.domain.errors import Conflict, Erased, OutOfScope, TooLarge
from thali.domain.modalities import KINDS
from thali.domain.photos import check_photo
from thali.domain.places.rule import Place, Placement, Stated, outside_of
from thali.domain.sections import joined, whole_text
from thali.domain.sound import check_sound
from thali.domain.urgent import is_urgent
from thali.pipeline import edit_rules
from thali.pipeline.conversation import Conversation
from thali.pipeline.new_files import NewFile, inspected, replaced_by
from thali.store.complaint_rows import inputs
from thali.store.messages import voice_notes
from thali.store.photos import PhotoRow, shown
from thali.store.scope import EVERYWHERE, Scope
from thali_schema import limits
from thali_schema.complaints import Submission
from thali_schema.fields import field_named, words_in
from thali_schema.values import Scalar, characters_in
from thali_schema.words import Modality

_DIFFERS = (
    "differs from what was sent under this ID before; if it is another complaint, give it "
    "another ID, and if it is a correction, send it with 'update', or import with --update"
)
_OTHER_SUBMISSION = (
    "another Kobo submission, from another time, has this ID; give it another ID, or import "
    "with --id-prefix"
)


class Files(NamedTuple):
    photos: Sequence[NewFile]
    sounds: Sequence[NewFile]
    at: datetime | None = None  # when the sounds were recorded

    @classmethod
    def of(cls, submission: Submission, at: datetime | None = None) -> Self:
        photos = inspected(check_photo, submission.photos, submission.photo_errors)
        return cls(photos, inspected(check_sound, submission.audio, submission.audio_errors), at)


@dataclass(slots=True)
class MergedComplaint:
    """A complaint as it is stored, and what is about to change."""

    key: int
    sender: str
    home: Scope = EVERYWHERE  # of the key that first sent it
    area: Scope = EVERYWHERE  # where it is now
    chosen: Place | None = None
    text: str | None = None
    metadata: dict[str, Scalar] = field(default_factory=dict)
    photos: list[PhotoRow] = field(default_factory=list)
    conversation: Conversation = field(default_factory=Conversation)
    old_values: Sequence[tuple[str, Scalar]] = ()
    replaced: Sequence[tuple[str, Scalar]] = ()  # those of the old values that are yet to be saved
    erased: bool = False
    stored_further: str | None = None
    changed: set[Modality] = field(default_factory=set)
    new_files: dict[str, bytes] = field(default_factory=dict)
    _urgency: tuple[str, bool] = ("", False)

    def merge(
        self, sender: str, scope: Scope, submission: Submission, files: Files
    ) -> list[str] | None:
        """Add what is new. Gives what it replaced, or None for a repeat.

        A refusal changes nothing.
        """
        _check_place(scope, submission)
        is_export = self.sender == edit_rules.KOBO and edit_rules.is_same_submission(
            self.metadata, submission.metadata
        )
        if not (sender == self.sender or is_export) or not self._is_within(scope):
            raise Conflict("another sender has a complaint with this ID", "id")
        if is_export:
            pictures = _without_fetched(files.photos, len(shown(self.photos)))
            notes = _without_fetched(files.sounds, len(voice_notes(self.conversation.rows)))
            files = Files(pictures, notes, files.at)
        if self.erased:
            raise Erased("this complaint was erased", "id")
        text = submission.text
        is_stale = submission.update and edit_rules.is_cut_short(self.text, text)
        if is_stale or not self._is_new("text", self.text, text):
            text = None
        fields = self._new_fields(submission.metadata)
        replaced = ["text"] if text and self.text else []
        replaced += [f"metadata.{name}" for name in fields if name in self.metadata]
        if "text" in replaced and edit_rules.is_another_submission(self.metadata, fields):
            raise Conflict(_OTHER_SUBMISSION, "id")
        if replaced and not self._may_edit(submission, files.photos):
            raise Conflict(_DIFFERS, replaced[0])
        if fields and self.metadata:  # one request's own are within the limits
            check_metadata(self.metadata | fields)
        is_talk = submission.messages or files.sounds
        said, sounds = (
            self.conversation.new_in(submission.messages, files.sounds) if is_talk else ((), ())
        )
        photos_are_new = self._add_photos(files.photos)
        if said:
            self.conversation.add_messages(self.key, said)
        if sounds:
            self.conversation.add_notes(self.key, sounds, files.sounds, files.at)
            self.new_files |= {each.digest: each.data for each in sounds if each.data}
        if text:
            self.set_text(text)
        if fields:
            self.set_fields(fields)
        return replaced if text or fields or photos_are_new or said or sounds else None

    def held_back(self, submission: Submission) -> list[str]:
        """After an update is merged: what it gave that still differs, being an earlier value."""
        if not (submission.update and self.old_values):
            return []
        given = {"text": (submission.text, self.text)} | {
            f"metadata.{name}": (value, self.metadata.get(name))
            for name, value in submission.metadata.items()
        }
        return [
            name
            for name, (value, stored) in given.items()
            if value != stored and (name, value) in self.old_values
        ]

    def set_text(self, text: str | None) -> None:
        if text != self.text:
            self._replace("text", self.text)
            self.text = text
            self.changed.add(Modality.TEXT)

    def set_fields(self, fields: Mapping[str, Scalar | None]) -> None:
        """None removes a field."""
        before, self.metadata = self.metadata, dict(self.metadata)
        for name, value in fields.items():
            if value != before.get(name):
                self._replace(f"metadata.{name}", self.metadata.pop(name, None))
                if value is not None:
                    self.metadata[name] = value
                self.changed.add(Modality.METADATA)
        if self.chosen and _corrects_place(before, self.metadata):
            self.chosen = None  # an officer placed what it said before

    def with_key(self, key: int) -> Self:
        """For one that was merged before it was stored."""
        self.key = key
        for row in self.photos:
            row.complaint_key = key
        for message in self.conversation.rows:
            message.complaint_key = key
        return self

    def replace_photos(self, photos: Sequence[NewFile]) -> None:
        if [row.digest for row in shown(self.photos)] == [photo.digest for photo in photos]:
            return
        wanted = {photo.digest for photo in photos}
        self.photos = [row for row in self.photos if row.digest not in wanted]
        for row in self.photos:
            row.withdrawn = True
        self._append(photos)

    def _is_within(self, scope: Scope) -> bool:
        """Keys of several districts may have one name."""
        return scope == EVERYWHERE or scope.holds(*self.area.folded.values())

    def _is_new(self, name: str, stored: Scalar | None, arriving: Scalar | None) -> bool:
        """A value that was replaced is not, so a redelivery undoes no correction."""
        return arriving not in (None, stored) and (name, arriving) not in self.old_values

    def _new_fields(self, arriving: Mapping[str, Scalar]) -> dict[str, Scalar]:
        """A known field's value is no news under another of its names."""
        if not self.metadata and not self.old_values:
            return dict(arriving)
        said = {(field_named(name) or name, str(value)) for name, value in self.metadata.items()}
        return {
            name: value
            for name, value in arriving.items()
            if self._is_new(f"metadata.{name}", self.metadata.get(name), value)
            if name in self.metadata or (field_named(name), str(value)) not in said
        }

    def _may_edit(self, submission: Submission, photos: Sequence[NewFile]) -> bool:
        if submission.update != "if_same":
            return submission.update == "always"
        if self.text and submission.text:
            texts = [self.text, *(str(old) for name, old in self.old_values if name == "text")]
            is_same = any(edit_rules.has_same_words(each, submission.text) for each in texts)
            # The sheet may still hold a place that an officer has corrected.
            current = {
                name: value
                for name, value in submission.metadata.items()
                if (f"metadata.{name}", value) not in self.old_values
            }
            if edit_rules.is_another_office(self.text, self.metadata, current):
                return False
        else:
            own = {row.digest for row in self.photos if row.stored}
            is_same = any(photo.digest in own for photo in photos)
        return is_same and not edit_rules.is_another_meal(self.metadata, submission.metadata)

    def _replace(self, name: str, old: Scalar | None) -> None:
        if old is not None:
            self.replaced = [*self.replaced, (name, old)]
            self.old_values = [*self.old_values, (name, old)]

    def _add_photos(self, photos: Sequence[NewFile]) -> bool:
        known = {row.digest for row in self.photos}
        new = [photo for photo in photos if photo.digest not in known]
        if not new:
            return False
        by_digest = {row.digest: row for row in shown(self.photos)}
        replaced = [by_digest[digest] for digest in replaced_by(new, photos, by_digest)]
        readable = sum(row.usable and not row.loss for row in self.photos)
        readable += sum(not photo.error for photo in new)
        # Unreadable and cut photos are counted apart, so that they leave the limit to good ones.
        unreadable = len(shown(self.photos)) - len(replaced) + len(new) - readable
        _check_limit(Modality.IMAGE, max(readable, unreadable))
        for row in replaced:
            row.withdrawn = True
        self._append(new)
        return True

    def _append(self, photos: Sequence[NewFile]) -> None:
        first = max((row.position + 1 for row in self.photos), default=0)
        for position, photo in enumerate(photos, first):
            stored = photo.data is not None
            self.photos.append(
                PhotoRow(self.key, photo.digest, position, stored, error=photo.error)
            )
            if photo.data is not None:
                self.new_files[photo.digest] = photo.data
        self.changed.add(Modality.IMAGE)

    @property
    def further(self) -> str | None:
        """What follows its text. Fields such as `Description` stand in for a text that it lacks."""
        told = {} if self.text else words_in(self.metadata, has_text=True)
        if not told:
            return self.conversation.text
        words = "\n".join(dict.fromkeys(told[name] for name in sorted(told)))
        return joined([(0, words[: limits.TEXT_CHARACTERS])]) + (self.conversation.text or "")

    @property
    def words(self) -> str | None:
        return whole_text(self.text, self.further)

    @property
    def has_other_further(self) -> bool:
        return self.conversation.has_new_words or (self.further or None) != self.stored_further

    @property
    def to_embed(self) -> set[Modality]:
        return self.changed | {Modality.TEXT} if self.has_other_further else self.changed

    @property
    def urgent(self) -> bool:
        in_fields = words_in(self.metadata, has_text=bool(self.text)).values()
        words = "\n".join((self.words or "", *in_fields))
        if words != self._urgency[0]:  # looking takes a while, and it is asked several times
            self._urgency = words, is_urgent(words)
        return self._urgency[1]

    def columns(self, placement: Placement) -> dict[str, object]:
        further = self.further
        columns = inputs(self.text, self.metadata, self.urgent, placement, self.old_values, further)
        return columns | {"chosen_place": self.chosen and self.chosen._asdict()}

    def has(self, modality: Modality) -> bool:
        if modality is Modality.TEXT:
            return bool(self.words)
        kind = KINDS[modality]
        return bool(shown(self.photos) if kind.has_files else getattr(self, kind.field))


def _without_fetched(files: Sequence[NewFile], fetched: int) -> list[NewFile]:
    """A channel fetches the files that an export only names, unless an edit has added some."""
    return [file for file in files if file.data or len(files) > fetched]


def _check_place(scope: Scope, submission: Submission) -> None:
    if scope != EVERYWHERE and (tier := outside_of(scope, Stated.of(submission.metadata))):
        own = getattr(scope, tier)
        cause = f"this key sends only for {own}: name that {tier}, or leave the field out"
        raise OutOfScope(cause, f"metadata.{tier}")


def _corrects_place(before: Mapping[str, Scalar], after: Mapping[str, Scalar]) -> bool:
    pairs = zip(Stated.of(before)[:4], Stated.of(after)[:4], strict=True)
    return any(old is not None and old != new for old, new in pairs)


def check_metadata(metadata: Mapping[str, Scalar]) -> None:
    _check_limit(Modality.METADATA, len(metadata))
    if characters_in(metadata) > (most := limits.METADATA_CHARACTERS):
        raise TooLarge(f"a complaint's fields have at most {most:,} characters", "metadata")


def _check_limit(modality: Modality, count: int) -> None:
    """Each request is within the limits, but several can add up to more."""
    if count > (kind := KINDS[modality]).limit:
        raise TooLarge(f"a complaint has at most {kind.limit} {kind.unit}", kind.field)
