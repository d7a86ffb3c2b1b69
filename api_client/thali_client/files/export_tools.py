"""What the form and chat tools add to their exports: IDs, bookkeeping and repeat groups."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from thali_client.files.headers import fold


@dataclass(frozen=True)
class Tool:
    name: str
    signs: Sequence[set[str]]
    """An export has all the headers of one of these sets."""
    bookkeeping: str
    """A pattern for the headers that describe the record in the tool, and not the meal."""
    ids: Sequence[str] = ()
    """The headers of IDs that an edit keeps, best first."""
    folders: Sequence[str] = ()
    """The headers of what a submission's folder of photos may be named after."""
    media: str | None = None
    """The one folder for the photos of all submissions."""
    usual: Mapping[str, str | None] = field(default_factory=dict)
    """What changing cells count as in an ID made from content."""

    def keeps_for_itself(self, header: str, headers: Sequence[str]) -> bool:
        is_link = header.endswith("_URL") and header.removesuffix("_URL") in headers
        return is_link or header in self.ids or bool(re.fullmatch(self.bookkeeping, header))


_TOOLS = (
    # An edit makes a new `_uuid`. The first one stays in `meta/rootUuid`.
    Tool(
        "KoboToolbox",
        [{"_uuid"}, {"meta/rootUuid"}, {"_id", "_index"}, {"_parent_index"}],
        r"end|_(index|status|validation_status.*|notes|tags|submitted_by|attachments|edited"
        r"|xform_id_string|geolocation|parent_index|parent_table_name)|_+version_*\d*"
        r"|_submission_(?!time$).*|(meta/)?(instanceID|instanceName|deprecatedID|rootUuid|audit)"
        r"|formhub/uuid",
        ids=("_id", "meta/rootUuid", "rootUuid", "_uuid"),
        folders=("_uuid", "meta/rootUuid", "rootUuid", "_submission__uuid"),
    ),
    # An edit makes a new `instanceID`. The first one stays in `KEY`.
    Tool(
        "ODK",
        [{"KEY", each} for each in ("SubmissionDate", "meta-instanceID", "instanceID")]
        + [{"KEY", "PARENT_KEY"}],
        r"end|PARENT_KEY|SET-OF-.*|Submitter(ID|Name)|Attachments(Present|Expected)|Status"
        r"|ReviewState|DeviceID|Edits|FormVersion|isValidated|formdef_version|review_status"
        r"|(meta-)?(instanceID|instanceName|deprecatedID|audit)",
        ids=("KEY",),
        folders=("KEY",),
        media="media",
    ),
    Tool(
        "CommCare",
        [{"formid", each} for each in ("number", "received_on", "completed_time")]
        + [{"number", "number__0"}],
        r"number(__\d+)?|(completed|started)_time|hq_user|form_link|server_modified_on|edited_on"
        r"|(app|build)_id|form\.meta\..*|(form\.)?@.*",
        ids=("formid",),
    ),
    Tool(
        "RapidPro",
        [{"Run UUID"}],
        r"Contact UUID|Modified|Exited|Submitted By",
        ids=("Run UUID",),
    ),
    Tool(
        "RapidPro",
        [{"Contact UUID", "Direction"}],
        r"Status|Labels",
        usual={"Status": "handled", "Labels": None},
    ),
)
_OUTGOING = re.compile(r"o|out|outgoing|outbound(-api|-reply)?", re.IGNORECASE)
_MESSAGE_HEADERS = frozenset({"text", "body", "message", "message text", "message body"})


def tool_of(headers: Sequence[str]) -> Tool | None:
    present = set(headers)
    return next((tool for tool in _TOOLS if any(sign <= present for sign in tool.signs)), None)


def direction_column(headers: Sequence[str]) -> int | None:
    """Only in a log of messages: the notes of an outgoing call may well be a complaint."""
    words = [fold(header) for header in headers]
    is_log = _MESSAGE_HEADERS.intersection(words) and "call" not in " ".join(words).split()
    return words.index("direction") if is_log and "direction" in words else None


def is_outgoing(direction: str) -> bool:
    return bool(_OUTGOING.fullmatch(direction))


def repeat_link(headers: Sequence[str]) -> tuple[str, str] | None:
    """For a repeat group: its column that names a submission, and the submissions' own."""
    links = (
        ("_submission__id", "_id"),
        ("_submission__uuid", "_uuid"),
        ("_parent_index", "_index"),
        ("PARENT_KEY", "KEY"),
        ("number__0", "number"),
    )
    return next((link for link in links if link[0] in headers), None)
