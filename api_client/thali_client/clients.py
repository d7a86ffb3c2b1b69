"""The two clients. They only do I/O: what is sent, and when to retry, is in the plans."""

import asyncio
import inspect
import ssl
import time
from collections.abc import AsyncIterable, AsyncIterator, Callable, Coroutine, Iterable, Iterator
from typing import Any, Concatenate, Generic, ParamSpec, Self, TypeVar

import httpx

from thali_client import calls
from thali_client.errors import ApiError
from thali_client.plans import Attempts, Plan, Request, Stream
from thali_client.sending import Batcher, Sendable
from thali_client.target import find_target
from thali_schema import limits
from thali_schema.complaints import Receipt

P = ParamSpec("P")
T = TypeVar("T")
Method = TypeVar("Method", bound=Callable[..., Any])
Http = TypeVar("Http", httpx.Client, httpx.AsyncClient)


class _Connection(Generic[Http]):
    _http_class: type[Http]

    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        *,
        timeout: float = 60,
        retry_seconds: float = 60,
        verify: ssl.SSLContext | bool = True,
    ) -> None:
        """`timeout` is for one attempt, on top of any `wait`; 0 `retry_seconds` tries once."""
        target = find_target(url, key)
        self.url = target.url
        self.retry_seconds = retry_seconds
        self._timeout = timeout
        self._http: Http = self._http_class(
            headers={"Authorization": f"Bearer {target.key}"},
            verify=verify,
            trust_env=not target.is_local,  # a local call must not show the key to a proxy
            limits=httpx.Limits(max_connections=None, max_keepalive_connections=32),
        )

    def _build(self, request: Request) -> httpx.Request:
        return self._http.build_request(
            request.method,
            self.url + request.path,
            params={name: value for name, value in request.query.items() if value is not None},
            content=request.body,
            headers={"Content-Type": "application/json"} if request.body else None,
            timeout=httpx.Timeout(
                self._timeout + request.query.get("wait", 0), connect=min(10, self._timeout)
            ),
        )


def _without_cycle(response: httpx.Response) -> httpx.Response:
    # A response and its stream form a reference cycle, which would keep both bodies in memory.
    response.stream = httpx.ByteStream(b"")
    return response


def _described_by(call: Callable[..., Any], method: Method) -> Method:
    """Gives `help()` the call's name, text and arguments."""
    signature = inspect.signature(call)
    own = inspect.Parameter("self", inspect.Parameter.POSITIONAL_ONLY)
    vars(method)["__signature__"] = inspect.Signature([own, *signature.parameters.values()])
    method.__name__ = method.__qualname__ = call.__name__
    method.__doc__ = call.__doc__
    return method


def _call(call: Callable[P, Plan[T]]) -> Callable[Concatenate["Client", P], T]:
    def method(self: "Client", /, *args: P.args, **kwargs: P.kwargs) -> T:
        return self._run(call(*args, **kwargs))

    return _described_by(call, method)


def _stream(call: Callable[P, Stream[T]]) -> Callable[Concatenate["Client", P], Iterator[T]]:
    def method(self: "Client", /, *args: P.args, **kwargs: P.kwargs) -> Iterator[T]:
        stream, reply = call(*args, **kwargs), None
        while (step := _advance(stream, reply)) is not None:
            reply = self._send(step) if isinstance(step, Request) else None
            if not isinstance(step, Request):
                yield step

    return _described_by(call, method)


def _async_call(
    call: Callable[P, Plan[T]],
) -> Callable[Concatenate["AsyncClient", P], Coroutine[Any, Any, T]]:
    async def method(self: "AsyncClient", /, *args: P.args, **kwargs: P.kwargs) -> T:
        return await self._run(call(*args, **kwargs))

    return _described_by(call, method)


def _async_stream(
    call: Callable[P, Stream[T]],
) -> Callable[Concatenate["AsyncClient", P], AsyncIterator[T]]:
    async def method(self: "AsyncClient", /, *args: P.args, **kwargs: P.kwargs) -> AsyncIterator[T]:
        stream, reply = call(*args, **kwargs), None
        while (step := _advance(stream, reply)) is not None:
            reply = await self._send(step) if isinstance(step, Request) else None
            if not isinstance(step, Request):
                yield step

    return _described_by(call, method)


def _advance(stream: Stream[T], reply: httpx.Response | None) -> Request | T | None:
    try:
        return next(stream) if reply is None else stream.send(reply)
    except StopIteration:
        return None


class Client(_Connection[httpx.Client]):
    """Calls a thali server, by default the local one. Threads may share it."""

    _http_class = httpx.Client

    submit = _call(calls.submit)
    get = _call(calls.get)
    wait = _call(calls.wait)
    results = _call(calls.results)
    edit = _call(calls.edit)
    erase = _call(calls.erase)
    label = _call(calls.label)
    place = _call(calls.place)
    candidates = _call(calls.candidates)
    places = _call(calls.places)
    schools = _call(calls.schools)
    act = _call(calls.act)
    actions = _call(calls.actions)
    revisions = _call(calls.revisions)
    photo = _call(calls.photo)
    audio = _call(calls.audio)
    status = _call(calls.status)
    ping = _call(calls.ping)
    complaints = _stream(calls.complaints)
    similar = _call(calls.similar)
    incident = _call(calls.incident)
    act_on_incident = _call(calls.act_on_incident)
    incident_actions = _call(calls.incident_actions)
    incidents = _stream(calls.incidents)
    report = _call(calls.report)
    report_file = _call(calls.report_file)
    feed = _stream(calls.feed)

    def submit_many(
        self,
        complaints: Iterable[Sendable],
        *,
        backfill: bool = False,
        batch_size: int = limits.BATCH_COMPLAINTS,
    ) -> Iterator[Receipt]:
        """A receipt for each complaint, in order. It sends only as it is iterated."""
        batcher = Batcher(batch_size, backfill)
        for complaint in complaints:
            for plan in batcher.add(complaint):
                yield from self._run(plan)
        yield from self._run(batcher.flush())

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _run(self, plan: Plan[T]) -> T:
        try:
            request = next(plan)
            while True:
                try:
                    request = plan.send(self._send(request))
                except ApiError as error:
                    request = plan.throw(error)
        except StopIteration as done:
            result: T = done.value
            return result

    def _send(self, request: Request) -> httpx.Response:
        attempts = Attempts(request, self.url, self.retry_seconds)
        while True:
            try:
                response = self._http.send(self._build(request))
            except httpx.RequestError as error:
                time.sleep(attempts.pause_after_failure(error))
                continue
            if response.is_success:
                return _without_cycle(response)
            time.sleep(attempts.pause_after_refusal(response))


class AsyncClient(_Connection[httpx.AsyncClient]):
    """`Client` for asyncio: await its calls, and iterate with `async for`."""

    _http_class = httpx.AsyncClient

    submit = _async_call(calls.submit)
    get = _async_call(calls.get)
    wait = _async_call(calls.wait)
    results = _async_call(calls.results)
    edit = _async_call(calls.edit)
    erase = _async_call(calls.erase)
    label = _async_call(calls.label)
    place = _async_call(calls.place)
    candidates = _async_call(calls.candidates)
    places = _async_call(calls.places)
    schools = _async_call(calls.schools)
    act = _async_call(calls.act)
    actions = _async_call(calls.actions)
    revisions = _async_call(calls.revisions)
    photo = _async_call(calls.photo)
    audio = _async_call(calls.audio)
    status = _async_call(calls.status)
    ping = _async_call(calls.ping)
    complaints = _async_stream(calls.complaints)
    similar = _async_call(calls.similar)
    incident = _async_call(calls.incident)
    act_on_incident = _async_call(calls.act_on_incident)
    incident_actions = _async_call(calls.incident_actions)
    incidents = _async_stream(calls.incidents)
    report = _async_call(calls.report)
    report_file = _async_call(calls.report_file)
    feed = _async_stream(calls.feed)

    async def submit_many(
        self,
        complaints: Iterable[Sendable] | AsyncIterable[Sendable],
        *,
        backfill: bool = False,
        batch_size: int = limits.BATCH_COMPLAINTS,
    ) -> AsyncIterator[Receipt]:
        """A receipt for each complaint, in order. It sends only as it is iterated."""
        async for plan in _batches(complaints, Batcher(batch_size, backfill)):
            for receipt in await self._run(plan):
                yield receipt

    async def close(self) -> None:
        await self._http.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def _run(self, plan: Plan[T]) -> T:
        try:
            request = next(plan)
            while True:
                try:
                    request = plan.send(await self._send(request))
                except ApiError as error:
                    request = plan.throw(error)
        except StopIteration as done:
            result: T = done.value
            return result

    async def _send(self, request: Request) -> httpx.Response:
        attempts = Attempts(request, self.url, self.retry_seconds)
        while True:
            try:
                response = await self._http.send(self._build(request))
            except httpx.RequestError as error:
                await asyncio.sleep(attempts.pause_after_failure(error))
                continue
            if response.is_success:
                return _without_cycle(response)
            await asyncio.sleep(attempts.pause_after_refusal(response))


async def _batches(
    complaints: Iterable[Sendable] | AsyncIterable[Sendable], batcher: Batcher
) -> AsyncIterator[Plan[list[Receipt]]]:
    if isinstance(complaints, AsyncIterable):
        async for complaint in complaints:
            for plan in batcher.add(complaint):
                yield plan
    else:
        for complaint in complaints:
            for plan in batcher.add(complaint):
                yield plan
    yield batcher.flush()
