"""Which reports are of one school, by its name, where they give no code. No I/O."""

from collections import defaultdict
from collections.abc import Iterable
from functools import reduce
from typing import NamedTuple, Protocol, Self, TypeVar

from thali.domain.places.area import same_block
from thali.domain.places.school_names import Name, joined, read_name


class Named(Protocol):
    complaint_key: int
    state: str | None
    district: str | None
    block: str | None
    is_placed: bool
    school_id: str | None
    school_name: str | None
    village: str | None


Each = TypeVar("Each", bound=Named)


def key_of(name: str | None, village: str | None, block: str | None) -> str | None:
    """The same for "P.S. Gandaman", "गंडामन स्कूल", and "Primary School" in the village Gandaman.

    A block has a hundred that are called "Primary School", so that name needs a village.
    """
    if not (name and (village or block)):
        return None
    return _sound(read_name(name)) or _sound(read_name(village))


def _sound(name: Name) -> str | None:
    return reduce(joined, name.words) if name.words else None


class _Traits(NamedTuple):
    """What tells two schools of one name apart. None is not known."""

    code: str | None
    village: str | None
    block: str | None
    district: str | None
    state: str | None
    levels: frozenset[str] | None
    marks: frozenset[str] | None

    @classmethod
    def of(cls, report: Named) -> Self:
        name, village = read_name(report.school_name), read_name(report.village)
        return cls(
            code=report.school_id,
            village=" ".join([_sound(village) or "", *sorted(village.marks)]).strip() or None,
            block=report.block,
            district=report.district if report.is_placed else None,
            state=report.state,
            levels=name.levels or None,
            marks=name.marks or None,
        )

    def fits(self, other: "_Traits") -> bool:
        if self.block and other.block and same_block(self.block, other.block):
            other = other._replace(block=self.block)
        pairs = list(zip(self, other, strict=True))
        is_near = any(own and own == its for own, its in pairs[:3])
        return is_near and all(None in pair or pair[0] == pair[1] for pair in pairs)

    def with_those_of(self, other: "_Traits") -> "_Traits":
        return _Traits._make(own or its for own, its in zip(self, other, strict=True))


def schools_of(same_key: Iterable[Each]) -> list[list[Each]]:
    """One that says little joins the first school that it fits, so that it ties no two together."""
    alike = defaultdict(list)
    for report in sorted(same_key, key=lambda each: (not each.village, each.complaint_key)):
        alike[_Traits.of(report)].append(report)
    known: list[_Traits] = []
    schools: list[list[Each]] = []
    for traits, reports in alike.items():
        at = next((n for n, other in enumerate(known) if traits.fits(other)), None)
        if at is None:
            known.append(traits)
            schools.append(reports)
        else:
            known[at] = known[at].with_those_of(traits)
            schools[at] += reports
    return schools
