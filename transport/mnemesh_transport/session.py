"""The sync machine's state for one link: what waits to be sent, and what is awaited."""

from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field

from mnemesh_storage.log import Tip
from mnemesh_transport.messages import Message, Status

MAX_OUTBOX = 1024
MAX_OFFERS = 8192


@dataclass(eq=False)
class Session:
    peer: bytes
    round: int
    """The last round that we began. The dialler's are odd and the listener's even, so they never mix."""
    ended: str | None = None
    """Why the link must close."""
    fingerprint: bytes | None = None
    """The peer's, as last heard."""
    expected: int = 0
    received: int = 0
    """Segments asked for and segments received, for progress bars."""
    sent: int = 0

    outbox: deque[Message | deque[int]] = field(default_factory=deque)
    """Messages, and runs of segments that are read from the log only when the link can take them."""
    queued: set[int] = field(default_factory=set)
    news: dict[bytes, Tip] = field(default_factory=dict)
    """To announce at once: the latest segment of each device."""
    old_news: dict[bytes, Tip] = field(default_factory=dict)
    """To announce once things are quiet, as the peer has probably had it from its author."""
    told: bytes | None = None
    """Our fingerprint, as last sent."""

    offers: dict[bytes, Tip] = field(default_factory=dict)
    """Segments that the peer may have and we have not asked it for."""
    claims: set[bytes] = field(default_factory=set)
    """The devices whose segments we are fetching here, and so not over any other link."""
    claims_lapse: float = 0
    round_began: float = float("-inf")
    getting: bool = False
    giving: bool = False
    """Which directions of our round are still open."""
    unanswered_since: float | None = None
    bulky: bool = False
    """Whether large frames may be on their way, which on a slow link looks like silence."""
    pushing_until: float = 0
    """Until when the peer is taken to be pushing more of its own segments."""
    fresh: bool = False
    """Whether segments have arrived since we last asked for vectors."""
    borrowing: bool = False

    @property
    def has_output(self) -> bool:
        return bool(self.outbox or self.news)

    @property
    def settled(self) -> bool:
        """Our last round is over: each side has committed what the other had."""
        return not (self.getting or self.giving or self.offers or self.claims or self.borrowing)

    def send(self, item: Message | deque[int]) -> None:
        if self.outbox and _is_routine(item) and _is_routine(self.outbox[-1]):
            self.outbox[-1] = item  # Behind a long stream, these would pile up.
        elif len(self.outbox) < MAX_OUTBOX:
            self.outbox.append(item)
        else:
            self.ended = "the peer asks faster than it reads"

    def stream(self, seqs: Iterable[int]) -> None:
        new = [seq for seq in dict.fromkeys(seqs) if seq not in self.queued]
        self.queued.update(new)
        if self.outbox and isinstance(last := self.outbox[-1], deque):
            last.extend(new)
        elif new:
            self.send(deque(new))

    def offer(self, tips: Iterable[Tip]) -> None:
        for tip in tips:
            if len(self.offers) < MAX_OFFERS:
                self.offers[tip.hash] = tip


def _is_routine(item: Message | deque[int]) -> bool:
    return isinstance(item, Status) and not (item.reply or item.round or item.news)
