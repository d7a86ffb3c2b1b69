"""The rules by which arriving parts are merged into a complaint. No I/O."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

from thali.domain.errors import Conflict, Erased, OutOfScope, TooLarge
from thali.domain.modalities import KINDS
from thali.domain.photos import check_photo
from thali.domain.places.rule import Place, Placement, Stated, outside_of
from thali.domain.urgent import is_urgent
from thali.pipeline import edit_rules
from thali.store.complaint_rows import inputs
from thali.store.photos import PhotoRow, shown
from thali.store.scope import EVERYWHERE, Scope
from thali_schema import limits
from thali_schema.complaints import Submission
from thali_schema.fields import field_named, words_in
from thali_schema.values import Scalar, characters_in
from thali_schema.words import Modality


@dataclass(frozen=True, slots=True)
class NewPhoto:
    digest: str
    data: bytes | None  # kept only if it may be readable
    error: str | None


_NOT_SENT = "not-sent-"
_DIFFERS = (
    "differs from what was sent under this ID before; if it is another complaint, give it "
    "another ID, and if it is a correction, send it with 'update', or import with --update"
)


def inspect_photos(photos: Iterable[bytes], photo_errors: Iterable[str] = ()) -> list[NewPhoto]:
    found = {}
    for data in photos:
        digest, error = hashlib.sha256(data).hexdigest(), check_photo(data)
        found[digest] = NewPhoto(digest, None if error else data, error)
    for cause in photo_errors:
        digest = _NOT_SENT + hashlib.sha256(cause.encode()).hexdigest()
        found[digest] = NewPhoto(digest, None, cause or "it was not sent")
    return list(found.values())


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
    old_values: Sequence[tuple[str, Scalar]] = ()
    replaced: Sequence[tuple[str, Scalar]] = ()  # those of the old values that are yet to be saved
    erased: bool = False
    changed: set[Modality] = field(default_factory=set)
    new_files: dict[str, bytes] = field(default_factory=dict)
    _urgency: tuple[str, bool] = ("", False)

    def merge(
        self, sender: str, scope: Scope, submission: Submission, photos: Sequence[NewPhoto]
    ) -> list[str] | None:
        """Add what is new. Gives what it replaced, or None for a repeat.

        A refusal changes nothing.
        """
        _check_place(scope, submission)
        if sender != self.sender or not self._is_within(scope):
            raise Conflict("another sender has a complaint with this ID", "id")
        if self.erased:
            raise Erased("this complaint was erased", "id")
        text = submission.text
        is_stale = submission.update and edit_rules.is_cut_short(self.text, text)
        if is_stale or not self._is_new("text", self.text, text):
            text = None
        fields = self._new_fields(submission.metadata)
        replaced = ["text"] if text and self.text else []
        replaced += [f"metadata.{name}" for name in fields if name in self.metadata]
        if replaced and not self._may_edit(submission, photos):
            raise Conflict(_DIFFERS, replaced[0])
        if fields and self.metadata:  # one request's own are within the limits
            check_metadata(self.metadata | fields)
        photos_are_new = self._add_photos(photos)
        if text:
            self.set_text(text)
        if fields:
            self.set_fields(fields)
        return replaced if text or fields or photos_are_new else None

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
        return self

    def replace_photos(self, photos: Sequence[NewPhoto]) -> None:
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

    def _may_edit(self, submission: Submission, photos: Sequence[NewPhoto]) -> bool:
        if submission.update != "if_same":
            return submission.update == "always"
        if self.text and submission.text:
            texts = [self.text, *(str(old) for name, old in self.old_values if name == "text")]
            is_same = any(edit_rules.has_same_words(each, submission.text) for each in texts)
        else:
            own = {row.digest for row in self.photos if row.stored}
            is_same = any(photo.digest in own for photo in photos)
        return is_same and not edit_rules.is_another_meal(self.metadata, submission.metadata)

    def _replace(self, name: str, old: Scalar | None) -> None:
        if old is not None:
            self.replaced = [*self.replaced, (name, old)]
            self.old_values = [*self.old_values, (name, old)]

    def _add_photos(self, photos: Sequence[NewPhoto]) -> bool:
        known = {row.digest for row in self.photos}
        new = [photo for photo in photos if photo.digest not in known]
        if not new:
            return False
        # Each readable photo replaces one that an earlier request reported as not sent.
        restated = {photo.digest for photo in photos}
        awaited = [
            row
            for row in shown(self.photos)
            if row.digest.startswith(_NOT_SENT) and row.digest not in restated
        ]
        replaced = awaited[: sum(photo.data is not None for photo in new)]
        readable = sum(row.usable and not row.loss for row in self.photos)
        readable += sum(not photo.error for photo in new)
        # Unreadable and cut photos are counted apart, so that they leave the limit to good ones.
        unreadable = len(shown(self.photos)) - len(replaced) + len(new) - readable
        _check_limit(Modality.IMAGE, max(readable, unreadable))
        for row in replaced:
            row.withdrawn = True
        self._append(new)
        return True

    def _append(self, photos: Sequence[NewPhoto]) -> None:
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
    def urgent(self) -> bool:
        in_fields = words_in(self.metadata, has_text=bool(self.text)).values()
        words = "\n".join((self.text or "", *in_fields))
        if words != self._urgency[0]:  # looking takes a while, and it is asked several times
            self._urgency = words, is_urgent(words)
        return self._urgency[1]

    def columns(self, placement: Placement) -> dict[str, object]:
        columns = inputs(self.text, self.metadata, self.urgent, placement, self.old_values)
        return columns | {"chosen_place": self.chosen and self.chosen._asdict()}

    def has(self, modality: Modality) -> bool:
        kind = KINDS[modality]
        return bool(shown(self.photos) if kind.has_files else getattr(self, kind.field))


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
