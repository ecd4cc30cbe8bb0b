"""Reads the benchmark's stores: LoCoMo's own file, folders of stores in JSON, and the model-labelled facts.

A store in JSON has `memories` (key, text, speaker, session, time) and `questions` (text, evidence, category).

In the files of short facts a line is a fact. Under it, `>` is its correction, `?` a question that it
answers, and `??` one that also needs the fact before. `!` is an unrelated question, and `~` one on topic that
nothing answers.
"""

import json
import re
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path

FOLDS = 5
HELD_OUT = ("held_out", "assorted_held_out")
"""No weight is fitted to these stores."""
SHORT_FACTS = ("coding", "everyday", "assorted", *HELD_OUT)
BARE_FACTS = "locomo_notes"
"""LoCoMo's facts again, with no speaker and no session."""


@dataclass(frozen=True)
class Item:
    key: str
    text: str
    speaker: str | None = None
    session: str | None = None
    time: str | None = None
    corrects: str | None = None


@dataclass(frozen=True)
class Question:
    text: str
    evidence: frozenset[str] = frozenset()
    category: str = ""


@dataclass
class Store:
    source: str
    fold: int
    """Stores of one fold are held out together. A conversation and its facts share a fold."""
    items: list[Item] = field(default_factory=list)
    questions: list[Question] = field(default_factory=list)

    def current(self) -> list[Item]:
        corrected = {item.corrects for item in self.items}
        return [item for item in self.items if item.key not in corrected]


def read(paths: list[Path]) -> list[Store]:
    """The stores at these paths, each a locomo10.json or a folder of stores, then the model-labelled ones."""
    stores = [store for path in paths for store in (_folder(path) if path.is_dir() else _locomo(path))]
    for source in SHORT_FACTS:
        files = sorted(Path(__file__).with_name(source).glob("*.txt"))
        stores += [_facts(file, source, number) for number, file in enumerate(files)]
    return stores


def _folder(folder: Path) -> list[Store]:
    stores = []
    for number, file in enumerate(sorted(folder.glob("*.json"))):
        raw = json.loads(file.read_bytes())
        questions = [
            Question(q["text"], frozenset(q["evidence"]), str(q["category"])) for q in raw["questions"]
        ]
        stores.append(Store(folder.name, number % FOLDS, [Item(**one) for one in raw["memories"]], questions))
    return stores


def _locomo(file: Path) -> list[Store]:
    turns, facts = [], []
    for number, sample in enumerate(json.loads(file.read_bytes())):
        said, observed, cited = _locomo_items(sample)
        # The fifth category is adversarial: its questions have no answer.
        asked = [(q, _turn_ids(q["evidence"])) for q in sample["qa"] if q["category"] != 5]
        for stores, source, items in ((turns, "locomo", said), (facts, "locomo_facts", observed)):
            questions = [
                Question(
                    q["question"], frozenset(i.key for i in items if cited[i.key] & ids), str(q["category"])
                )
                for q, ids in asked
            ]
            stores.append(Store(source, number % FOLDS, items, [q for q in questions if q.evidence]))
    bare = [
        replace(
            one, source=BARE_FACTS, items=[replace(item, speaker=None, session=None) for item in one.items]
        )
        for one in facts
    ]
    return turns + facts + bare


def _turn_ids(cited: object) -> set[str]:
    return set(re.findall(r"D\d+:\d+", str(cited)))


def _locomo_items(sample: dict) -> tuple[list[Item], list[Item], dict[str, set[str]]]:
    """A conversation's turns, its observations, and the turns that each of them stands for."""
    conversation, said, observed, cited = sample["conversation"], [], [], {}
    for session in (name for name in conversation if re.fullmatch(r"session_\d+", name)):
        time = datetime.strptime(conversation[f"{session}_date_time"], "%I:%M %p on %d %B, %Y").replace(
            tzinfo=UTC
        )
        for turn in conversation[session]:
            caption = f" [image: {turn['blip_caption']}]" if turn.get("blip_caption") else ""
            said.append(
                Item(turn["dia_id"], turn["text"] + caption, turn["speaker"], session, time.isoformat())
            )
            cited[turn["dia_id"]] = {turn["dia_id"]}
        for speaker, facts in sample["observation"].get(f"{session}_observation", {}).items():
            for text, ids in facts:
                observed.append(Item(f"F{len(observed)}", text, speaker, session, time.isoformat()))
                cited[observed[-1].key] = _turn_ids(ids)
    return said, observed, cited


def _facts(file: Path, source: str, fold: int) -> Store:
    store = Store(source, fold % FOLDS)
    for line in file.read_text(encoding="utf-8").splitlines():
        mark, _, rest = line.strip().partition(" ")
        key, last = str(len(store.items)), str(len(store.items) - 1)
        if mark in ("?", "??"):
            category = "multi-hop" if mark == "??" else "corrected" if store.items[-1].corrects else "direct"
            store.questions.append(Question(rest, frozenset({last}), category))
        elif mark in ("!", "~"):
            store.questions.append(Question(rest, category="unrelated" if mark == "!" else "unanswerable"))
        elif mark == ">":
            store.items.append(Item(key, rest, corrects=last))
        elif mark != "#":
            store.items.append(Item(key, line))
    return store
