"""The checks of `thali doctor`. Each names a cause and its cure."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from thali.domain.errors import SetupError, Unavailable
from thali.encoders.runtime.devices import pick_device
from thali.pools import home_lock
from thali.pools.broker import Broker
from thali.settings import IN_PROCESS_BROKER, Settings
from thali.status.diagnosis import MAKE_ROOM
from thali.status.summary import service_status, write_fault
from thali.store import postgres_privacy
from thali.store.database import check_sqlite_version
from thali.store.outages import DiskFull
from thali.store.store import Store
from thali_schema.words import Pool


@dataclass(frozen=True, slots=True)
class Check:
    subject: str
    says: str
    cure: str | None = None  # none if all is well


def run_checks(device: str | None) -> Iterator[Check]:
    try:
        settings = Settings.from_environment()
        yield _broker(settings)
        yield _device(device or settings.device)
        yield _speech_model(settings.speech_model)
        if holder := home_lock.holder(settings):
            yield Check("home", f"{holder}, so no second one can start there")
        if settings.database_url.startswith("sqlite") and (too_old := _old_sqlite()):
            yield too_old
            return
        if not settings.has_database:
            cure = "run 'thali serve', or set THALI_DATABASE_URL"
            yield Check("database", f"there is none yet in {settings.home}", cure)
            return
        with closing(Store(settings)) as store:
            yield (database := _database(store))
            if not database.cure:
                if not store.is_sqlite:
                    yield from _copies_in_postgres(store)
                yield _photo_store(store)
                yield from _pools(store)
    except SetupError as error:
        yield Check("settings", str(error), "correct that variable")


def _refused(error: SetupError) -> Check:
    cause, _, cure = str(error).rpartition(": ")
    return Check("database", cause, cure)


def _old_sqlite() -> Check | None:
    try:
        check_sqlite_version()
    except SetupError as error:
        return _refused(error)
    return None


def _database(store: Store) -> Check:
    try:
        store.check_schema()
    except DiskFull as error:
        return Check("database", str(error), MAKE_ROOM)
    except Unavailable as error:
        return Check("database", str(error), "start it, or correct THALI_DATABASE_URL")
    except SetupError as error:
        return _refused(error)
    if fault := write_fault(store):
        return Check("database", fault.cause, fault.cure)
    where = store.url.set(query={}).render_as_string(hide_password=True)
    return Check("database", f"{where} has this release's schema")


def _copies_in_postgres(store: Store) -> Iterator[Check]:
    with store.read() as connection:
        changes = postgres_privacy.log_settings_to_change(connection)
        sampled = postgres_privacy.sampled_content(connection)
    if changes:
        settings = ", ".join(f"{name} = {value}" for name, value in changes.items())
        cure = f"as a superuser, or in your provider's console, set for this database: {settings}"
        yield Check("privacy", "Postgres would log statements, with complaints' text", cure)
    if sampled:
        cure = "run 'thali migrate' as the tables' owner, with no view on those columns"
        yield Check("privacy", f"Postgres keeps samples of {', '.join(sampled)}", cure)


def _broker(settings: Settings) -> Check:
    if settings.broker_url == IN_PROCESS_BROKER:
        return Check("broker", "in-process: 'thali serve' works; separate workers need Redis")
    try:
        with Broker.of(settings).new_app().connection_for_write() as connection:
            connection.ensure_connection(max_retries=0)
    except Exception as error:  # kombu passes on each transport's own errors
        cure = "start Redis, or correct THALI_BROKER_URL"
        return Check("broker", f"it cannot be reached: {error}", cure)
    return Check("broker", "Redis answers")


def _device(requested: str) -> Check:
    try:
        chosen = pick_device("cuda" if requested == "auto" else requested)
    except SetupError as error:
        if requested == "auto":
            return Check("device", f"cpu, with no GPU: {str(error).partition(': ')[2]}")
        cure = "give it a GPU, its driver and a CUDA build of torch, or use --device cpu"
        return Check("device", str(error), cure)
    except ModuleNotFoundError:
        return Check("device", "none is needed: the 'worker' extra is not installed here")
    return Check("device", chosen.name)


def _speech_model(source: str) -> Check:
    """It never fails: the model is needed only where an audio worker gets a voice note."""
    if Path(source).expanduser().is_dir():
        return Check("speech model", f"{source} is a folder here")
    if source.startswith(("/", ".", "~")):
        return Check("speech model", f"{source} is no folder here; audio workers need it")
    return Check("speech model", f"the first voice note downloads {source}, unless it was fetched")


def _photo_store(store: Store) -> Check:
    try:
        with store.read() as connection:
            store.photos.check_address(connection)
        if store.photos.uploader:
            store.photos.bucket.check()
    except (SetupError, Unavailable) as error:
        cure = "check THALI_PHOTO_STORE and the AWS_ variables, and that the bucket exists"
        return Check("photo store", str(error), cure)
    return Check("photo store", store.photos.address)


def _pools(store: Store) -> Iterator[Check]:
    with store.read() as connection:
        status = service_status(connection, for_operator=True)
    for pool, state in status.pools.items():
        findings = [finding for finding in status.findings if finding.pool is pool]
        for finding in findings:
            yield Check(f"{pool} pool", finding.cause, finding.cure)
        if not findings:
            failed = f", {state.failed:,} failed (see 'thali failed')" if state.failed else ""
            says = f"{state.workers} working, {state.backlog:,} waiting{failed}"
            if Pool(pool).is_optional and not state.workers:
                says += f"; voice notes would wait for 'thali worker {pool}'"
            yield Check(f"{pool} pool", says)
