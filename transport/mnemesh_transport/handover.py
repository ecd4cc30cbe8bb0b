"""Handing vectors between members that use one model, outside the log: far faster than embedding again."""

from mnemesh_storage.rows import paced
from mnemesh_storage.store import Store
from mnemesh_storage.vectors import Vector, model_id
from mnemesh_transport.messages import PAGE_BYTES, Vectors, WantVectors
from mnemesh_transport.session import Session

_RECORDS_AT_ONCE = 4000
_VECTOR_OVERHEAD = 40


class Handover:
    def __init__(self, store: Store, model: str | None) -> None:
        self._store = store
        self._model = model_id(model) if model else None
        self._asked_up_to: dict[bytes, int] = {}

    def borrow(self, session: Session) -> None:
        """After a round that brought records, ask for the vectors that we lack."""
        if session.fresh and not session.borrowing:
            session.fresh = False
            self._ask(session)

    def lend(self, session: Session, want: WantVectors) -> None:
        page: list[Vector] = []
        room = PAGE_BYTES
        with self._store.read() as view:
            for vector in view.vectors.of(want.model, want.records[:_RECORDS_AT_ONCE]):
                size = len(vector[2]) + _VECTOR_OVERHEAD
                if size > PAGE_BYTES:
                    continue
                if size > room:
                    session.send(Vectors(want.model, page, last=False))
                    page, room = [], PAGE_BYTES
                page.append(vector)
                room -= size
        session.send(Vectors(want.model, page, last=True))

    def take(self, session: Session, message: Vectors) -> None:
        if not session.borrowing or message.model != self._model:
            return
        if message.last:
            session.borrowing = False
        if message.vectors:
            with self._store.write() as txn:
                vectors = (vector[:3] for vector in message.vectors if vector[1] >= 0)
                txn.vectors.put(message.model, paced(vectors, txn.holder.give_way), replace=False)
            if message.last:
                self._ask(session)

    def _ask(self, session: Session) -> None:
        with self._store.read() as view:
            # A vector decides what is recalled, so take it only from a device that may write.
            if self._model is None or not view.membership.can_write(session.peer):
                return
            lacking = view.vectors.lacking(
                self._model, self._asked_up_to.get(session.peer, 0), _RECORDS_AT_ONCE
            )
        if lacking:
            self._asked_up_to[session.peer] = lacking[-1][0]
            session.borrowing = True
            session.send(WantVectors(self._model, [record for _, record in lacking]))
