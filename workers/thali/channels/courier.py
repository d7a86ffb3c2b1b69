"""Works off downloads and replies, in each API process that has a channel."""

from functools import partial

from thali.channels import fetching, kobo
from thali.channels.whatsapp import replying
from thali.channels.whatsapp.graph import Graph
from thali.channels.whatsapp.payload import WHATSAPP
from thali.lanes import Lane, LaneRunner
from thali.pipeline.edit_rules import KOBO
from thali.pipeline.intake import Wake
from thali.store import chats, downloads
from thali.store.store import Store

_THREADS = 12  # of each lane


class Courier(LaneRunner):
    work = "downloads and replies"

    def __init__(self, store: Store, wake: Wake) -> None:
        settings, lanes = store.settings, []
        fetch = partial(fetching.fetch, store, wake)
        if settings.whatsapp_access_token:
            graph = Graph(settings)
            lanes += [
                Lane(downloads.backlog(WHATSAPP), partial(fetch, graph.media), _THREADS),
                Lane(chats.BACKLOG, partial(replying.attend, store, wake, graph), _THREADS),
            ]
        if settings.kobo_token:
            get = kobo.Server(settings).attachment
            lanes.append(Lane(downloads.backlog(KOBO), partial(fetch, get), _THREADS))
        super().__init__(store, lanes)

    def chore(self) -> None:
        if self._store.settings.whatsapp_access_token:
            replying.notice_closings(self._store)
