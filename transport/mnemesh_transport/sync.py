"""The sync protocol, as a state machine with no sockets and no timers: frames go in and frames come out.

An author pushes a new segment to its links. Whoever receives it only announces it, and is asked for it,
so bodies rarely travel twice. A round (Tips, Want, Control and Segments, Done, Status; both ways)
repairs whatever was missed. Any frame may be lost, repeated or late: the next round makes it good.
"""

from collections import deque
from collections.abc import Callable, Iterable, Sequence
from random import Random

from mnemesh_storage.errors import Damaged
from mnemesh_storage.log import Tip
from mnemesh_storage.segment import MAX_HEIGHT, Segment
from mnemesh_storage.store import Store
from mnemesh_storage.view import View
from mnemesh_transport import messages as m
from mnemesh_transport import wants
from mnemesh_transport.handover import Handover
from mnemesh_transport.peers import PeerBook
from mnemesh_transport.session import MAX_OFFERS, Session

# Seconds before what was asked of a silent peer is asked of another, and before its link is given up.
CLAIM_SECONDS = 2.0
SILENCE_SECONDS = 20.0
# Long enough for the largest frame at 64 kbit/s.
BULKY_SILENCE_SECONDS = 150.0
_BULKY_BYTES = 100_000
_ROUND_GAP_SECONDS = 1.0
_STALLED_ROUND_SECONDS = 4.0


class SyncMachine:
    """One device's side of all its links. Not thread-safe: one actor owns it."""

    def __init__(self, store: Store, peers: PeerBook, clock: Callable[[], float], model: str | None) -> None:
        """`clock` is monotonic and used only for time-outs. `model` names the vectors to ask peers for."""
        self.store, self.peers, self._clock = store, peers, clock
        self.sessions: list[Session] = []
        self._handover = Handover(store, model)
        self._sources: dict[bytes, Session] = {}
        self._unannounced = False
        with store.read() as view:
            self._seen_seq, self._seen_trust = view.log.last_seq(), view.trust

    @property
    def restless(self) -> bool:
        """Whether to call `announce`, and save the peers, in a moment."""
        return self._unannounced or self.peers.unsaved or any(session.offers for session in self.sessions)

    def open(self, peer: bytes, *, dialled: bool) -> Session:
        """Begin with a peer that has proved who it is."""
        self.poll()
        session = Session(peer, round=-1 if dialled else 0)
        self.sessions.append(session)
        self.peers.reload()
        self.peers.saw(peer)
        session.send(self.peers.announcement())
        if not self._seen_trust.membership.is_active(peer):
            session.ended = "it is not a member"
        elif dialled:
            self.reconcile(session)
        return session

    def keep_only(self, sessions: Iterable[Session]) -> None:
        """Forget the sessions whose links have closed."""
        self.sessions = list(sessions)

    def listen_at(self, addresses: Sequence[str]) -> None:
        """Tell every peer where this device can be reached now."""
        self.peers.listening(addresses)
        for session in self.sessions:
            session.send(self.peers.announcement())

    def reconcile(self, session: Session) -> None:
        """Begin a round."""
        with self.store.read() as view:
            self._begin_round(view, session)

    def gossip(self, chance: Random) -> None:
        """Compare fingerprints with a random peer, and one that seemed to differ. Retry stalled rounds."""
        with self.store.read() as view:
            self._poll(view)
            fingerprint = view.fingerprint()
            differing = [session for session in self.sessions if session.fingerprint != fingerprint]
            chosen = [chance.choice(some) for some in (self.sessions, differing) if some]
            for session in (session for session in self.sessions if not session.has_output):
                stalled = self._clock() > session.round_began + _STALLED_ROUND_SECONDS and not session.bulky
                if stalled and (session.getting or session.giving):
                    self._begin_round(view, session)
                # Asking the unsettled ones too finds a link that died in the middle of a round.
                elif session in chosen or not session.settled:
                    session.send(m.Status(fingerprint, reply=True))

    def announce(self) -> None:
        """Let each peer know where our log stands, for their `status`, and what its authors pushed to us."""
        with self.store.read() as view:
            self._poll(view)
            fingerprint, self._unannounced = view.fingerprint(), False
        for session in self.sessions:
            news = [] if session.fingerprint == fingerprint else list(session.old_news.values())
            session.old_news.clear()
            if news or session.told != fingerprint:
                session.send(m.Status(fingerprint, news=news))

    def receive(self, session: Session, frame: bytes) -> None:
        try:
            message = m.decode(frame)
            with self.store.read() as view:
                self._poll(view)
                if session.ended:
                    return
                session.unanswered_since = None
                self.peers.saw(session.peer)
                if self._answer(view, session, message):
                    self._fetch_offers(view)
                    return
            self._store(session, message, len(frame))
        except m.PeerFault as fault:
            session.ended = session.ended or str(fault)
        self.poll()

    def poll(self) -> None:
        """Act on what any process has committed since the last call, and on time that has passed."""
        with self.store.read() as view:
            self._poll(view)

    def frames(self, session: Session, room: int) -> list[bytes]:
        """The next frames for a link, no more than it has room for: that is the back-pressure."""
        frames: list[bytes] = []
        while len(frames) < room and session.has_output and not session.ended:
            frames.append(self._next_frame(session))
        return frames

    def _next_frame(self, session: Session) -> bytes:
        message: m.Message
        if not session.outbox:
            message = m.News(list(session.news.values()))
            session.news.clear()
        elif isinstance(item := session.outbox[0], deque):
            message = self._page(session, item)
        else:
            message = item
            session.outbox.popleft()
        expects_answer = isinstance(message, m.Want) or getattr(message, "reply", False)
        if expects_answer and session.unanswered_since is None:
            session.unanswered_since = self._clock()
        if isinstance(message, m.Status | m.Tips):
            session.told = message.fingerprint
        frame = m.encode(message)
        session.bulky |= len(frame) > _BULKY_BYTES
        return frame

    def _poll(self, view: View) -> None:
        if view.meta.control != self._seen_trust.mark:
            self._spread_control(view)
        self._spread_segments(view)
        self._sources.clear()
        now = self._clock()
        for session in self.sessions:
            if now > session.claims_lapse:
                session.claims.clear()
            patience = BULKY_SILENCE_SECONDS if session.bulky else SILENCE_SECONDS
            if session.unanswered_since is not None and now > session.unanswered_since + patience:
                session.ended = "it stopped answering"
        self._fetch_offers(view)

    def _fetch_offers(self, view: View) -> None:
        offering = [session for session in self.sessions if session.offers and not session.claims]
        # The peer that was asked longest ago comes first, so one that never delivers cannot hog a device.
        for session in sorted(offering, key=lambda session: session.claims_lapse):
            if asks := self._claim(view, session):
                session.send(m.Want(0, (), asks, ()))

    def _begin_round(self, view: View, session: Session) -> None:
        session.round += 2
        session.round_began, session.getting, session.giving = self._clock(), True, True
        session.send(wants.tips(view, session.round, reply=True))

    def _answer(self, view: View, session: Session, message: m.Message | None) -> bool:
        """Act on a message that needs no write, and say whether it was one."""
        match message:
            case m.Status():
                self._on_status(view, session, message)
            case m.News():
                session.offer(_places(message.segments))
            case m.Want():
                self._on_want(view, session, message)
            case m.Done():
                self._on_done(view, session, message)
            case m.Tips():
                self._on_tips(view, session, message)
            case m.Addresses():
                self.peers.learn(session.peer, message, view.membership)
            case m.WantVectors():
                self._handover.lend(session, message)
            case m.Refused():
                raise m.refusal(message)
            case _:
                return False
        return True

    def _store(self, session: Session, message: m.Message | None, size: int) -> None:
        session.bulky |= size > _BULKY_BYTES
        match message:
            case m.Segments():
                self._on_segments(session, message, size)
            case m.Control():
                self._on_control(session, message)
            case m.Vectors():
                self._handover.take(session, message)

    def _on_status(self, view: View, session: Session, status: m.Status) -> None:
        self._heard(session, status.fingerprint)
        session.offer(_places(status.news))
        # It was queued behind whatever the peer was streaming.
        session.bulky = session.has_output or bool(session.claims)
        if status.round == session.round:
            session.giving = False
            session.getting = session.getting and view.fingerprint() != status.fingerprint
        if status.reply:
            if view.fingerprint() == status.fingerprint:
                session.send(m.Status(status.fingerprint))
            elif not session.has_output:
                self._begin_round(view, session)

    def _on_tips(self, view: View, session: Session, tips: m.Tips) -> None:
        self._heard(session, tips.fingerprint)
        if tips.reply and tips.fingerprint == view.fingerprint():
            session.send(m.Status(tips.fingerprint, round=tips.round))
            return
        if tips.reply:
            session.send(wants.tips(view, tips.round, reply=False))
        held = set(view.log.tips())
        session.offer(tip for tip in _places(tips.segments) if tip not in held)
        session.offer(view.log.gaps())
        control, bodies = wants.control(view.membership, tips.control), wants.bodies(view, tips.round)
        session.bulky |= bool(control or bodies)
        session.send(m.Want(tips.round, control, self._claim(view, session), bodies))

    def _on_want(self, view: View, session: Session, want: m.Want) -> None:
        if want.control_known:
            for page in m.control_pages([entry.raw for entry in view.membership.beyond(want.control_known)]):
                session.send(page)
        session.stream(wants.answer(view, want))
        session.send(m.Done(want.round))

    def _on_control(self, session: Session, control: m.Control) -> None:
        try:
            entries = self._seen_trust.membership.admit(control.entries)
        except Damaged as error:
            raise m.PeerFault(str(error)) from None
        if entries:
            with self.store.write() as txn:
                new = txn.receive_control(entry.raw for entry in entries)
            self._sources.update((entry.hash, session) for entry in new)
        elif not set(control.entries) <= {e.raw for e in self._seen_trust.membership.entries.values()}:
            self._catch_up(session)

    def _on_segments(self, session: Session, message: m.Segments, size: int) -> None:
        with self.store.write() as txn:
            receipt = txn.receive(Segment(*segment[:2]) for segment in message.segments)
            if receipt.stored:
                session.offer(txn.log.gaps())
        self._sources.update((hash, session) for hash in receipt.stored)
        session.received += len(message.segments)
        session.fresh |= bool(receipt.stored)
        if receipt.stored:
            self._unannounced = True
            if session.claims:
                session.claims_lapse = self._clock() + CLAIM_SECONDS
            elif size > _BULKY_BYTES:
                session.pushing_until = self._clock() + CLAIM_SECONDS
        if receipt.early:
            self._catch_up(session)

    def _on_done(self, view: View, session: Session, done: m.Done) -> None:
        session.claims.clear()
        session.bulky = session.has_output
        if done.round == session.round:
            session.getting = False
        if done.round:
            session.send(m.Status(view.fingerprint(), round=done.round))
            self._handover.borrow(session)

    def _heard(self, session: Session, fingerprint: bytes) -> None:
        session.fingerprint = fingerprint
        self.peers.compared(session.peer, fingerprint)

    def _catch_up(self, session: Session) -> None:
        if self._clock() > session.round_began + _ROUND_GAP_SECONDS:
            self.reconcile(session)

    def _claim(self, view: View, session: Session) -> list[wants.Ask]:
        """Ask for what this peer offers, except what is already on its way."""
        claimed = {device for other in self.sessions for device in other.claims}
        claimed.update(other.peer for other in self.sessions if other.pushing_until > self._clock())
        asks: list[wants.Ask] = []
        for tip in list(session.offers.values()):
            if tip.device in claimed or len(asks) == wants.MAX_ASKS:
                continue
            del session.offers[tip.hash]
            if view.log.seq_of(tip.hash) is None:
                top = view.log.top(tip.device, tip.height - 1)
                asks.append((tip.hash, view.log.landmarks(tip.device, top)))
                session.claims.add(tip.device)
                session.claims_lapse, session.bulky = self._clock() + CLAIM_SECONDS, True
                session.expected += tip.height - top
        return asks

    def _spread_control(self, view: View) -> None:
        before, self._seen_trust, self._unannounced = self._seen_trust.membership, view.trust, True
        new = [entry for hash, entry in view.membership.entries.items() if hash not in before.entries]
        for session in self.sessions:
            if not view.membership.is_active(session.peer):
                session.ended = "it was revoked"
            for page in m.control_pages([e.raw for e in new if self._sources.get(e.hash) is not session]):
                session.send(page)

    def _spread_segments(self, view: View) -> None:
        if not self.sessions:
            self._seen_seq = view.log.last_seq()
            return
        for seq, tip in view.log.after(self._seen_seq):
            self._seen_seq, self._unannounced = seq, True
            source = self._sources.get(tip.hash)
            for session in self.sessions:
                if source is None and tip.device == view.meta.device:
                    session.stream((seq,))
                elif session is not source:
                    pushed = source and source.peer == tip.device and tip.device not in source.claims
                    (session.old_news if pushed else session.news)[tip.device] = tip

    def _page(self, session: Session, seqs: deque[int]) -> m.Segments:
        page: list[Segment] = []
        room = m.PAGE_BYTES
        with self.store.read() as view:
            while seqs:
                try:
                    segment = view.log.export(seqs[0])
                except Damaged:
                    session.queued.discard(seqs.popleft())  # Never served; the peer can ask another.
                    continue
                room -= len(segment.header) + len(segment.bodies) + 16
                if page and room < 0:
                    break
                page.append(segment)
                session.queued.discard(seqs.popleft())
        if not seqs:
            session.outbox.popleft()
        session.sent += len(page)
        return m.Segments(page)


def _places(places: Iterable[m.Place]) -> list[Tip]:
    return [Tip(*place[:3]) for place in places if 0 < place[2] < MAX_HEIGHT][:MAX_OFFERS]
