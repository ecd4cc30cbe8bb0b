"""Each kind of operation through each interface, at two sizes: python -m benchmarks.speed.wide"""

import argparse
import os
import statistics
import tempfile
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import count
from pathlib import Path
from random import Random

from benchmarks.speed.corpus import make_corpus
from benchmarks.speed.harness import ENVIRONMENT, McpClient, mnemesh, output, seconds, serving
from benchmarks.speed.report import number, table
from mnemesh import Memory
from mnemesh.memory.chores import CHORES
from mnemesh.sdk.operations import OPERATIONS

_QUESTION = "Which books did they recommend after the camping trip?"
_REPEAT_FOR_SECONDS = 0.3


def fill(memory, texts, chance):
    """A mixed store: facts and turns over two years, with tags, projects, edits, events and runs."""
    start = datetime.now(UTC) - timedelta(days=730)
    items = [
        {"text": text, "time": start + timedelta(days=730 * n / len(texts)), "importance": chance.random()}
        | {"tags": [f"tag{chance.randrange(40)}"], "project": chance.choice([None, "heron", "plover"])}
        | ({"speaker": "ab"[n % 2], "session": f"s{n // 60}"} if n % 3 else {})
        for n, text in enumerate(texts)
    ]
    ids = memory.add_many(items[: len(items) // 2])
    times = {"half the store ago": datetime.now(UTC).isoformat()}
    ids += memory.add_many(items[len(items) // 2 :])
    times["140 changes ago"] = datetime.now(UTC).isoformat()
    for id in chance.sample(ids, 50):
        memory.update(id, importance=chance.random())
    event = None
    for n in range(30):
        event = memory.log(f"Deploy {n} timed out", caused_by=[event.id] if event else None)
        memory.record_run("deploy", error="registry auth expired" if n % 3 else None)
        memory.set_slot(f"key {n}", "value")
    memory.settle()
    return ids, event.id, times


def work(ids, event, times, folder):
    """For each row: the operation, its arguments (made anew for each call), and the same as a command."""
    fresh, spare = count(), iter(ids[1:])
    a_year_ago = (datetime.now(UTC) - timedelta(days=365)).isoformat()
    exported = folder / "export.json"

    def fixed(name, command, **arguments):
        return lambda: (name, arguments, command.split())

    def on_spare(name, *flags, **arguments):
        return lambda: (name, {"id": (id := next(spare)), **arguments}, [name, id, *flags])

    def with_text(name):
        return lambda: (name, {"text": (text := f"Kiln {next(fresh)} fires on Monday")}, [name, text])

    def with_file(name, parameter, path):
        return lambda: (name, {parameter: (file := path())}, [name.removesuffix("_file"), file])

    def notes():
        path = folder / f"notes{next(fresh)}.txt"
        path.write_text("".join(f"Shelf {n} of {path.stem} holds glaze\n" for n in range(1000)))
        return path

    def recall_at(time):
        return lambda: ("recall", {"query": _QUESTION, "as_of": time}, ["recall", _QUESTION, "--as-of", time])

    past = {}
    for when, time in times.items():
        past[f"recall, {when}"] = recall_at(time)
        past[f"list 50, {when}"] = fixed("list", f"list -n 50 --as-of {time}", limit=50, as_of=time)
        past[f"audit until {when}"] = fixed("audit", f"audit --until {time}", until=time)
        past[f"diff with {when}"] = fixed("diff", f"diff {time}", before=time)
    # These come first, since later rows add to the changes.
    return past | {
        "add": with_text("add"),
        "get": fixed("get", f"get {ids[0]}", id=ids[0]),
        "update": on_spare("update", "--importance", "0.1", importance=0.1),
        "forget": on_spare("forget"),
        "recall": lambda: ("recall", {"query": _QUESTION}, ["recall", _QUESTION]),
        "recall, filtered": lambda: (
            "recall",
            {"query": _QUESTION, "tags": ["tag7"], "since": a_year_ago},
            ["recall", _QUESTION, "--tag", "tag7", "--since", a_year_ago],
        ),
        "list 50": fixed("list", "list -n 50", limit=50),
        "list 50, filtered": fixed(
            "list", "list -n 50 --tag tag7 --project heron", limit=50, tags=["tag7"], project="heron"
        ),
        "history": fixed("history", f"history {ids[0]}", id=ids[0]),
        "audit": fixed("audit", "audit"),
        "stats": fixed("stats", "stats"),
        "status": fixed("status", "status"),
        "graph traverse": fixed("traverse", "graph traverse caroline", start="caroline"),
        "graph path": fixed("path", "graph path caroline john", start="caroline", end="john"),
        "why": fixed("why", f"why {event}", id=event),
        "anticipate": fixed("anticipate", "anticipate deploy", task="deploy"),
        "profile": fixed("profile", "profile"),
        "context": lambda: ("context", {"query": _QUESTION}, ["context", _QUESTION]),
        "conflicts": fixed("conflicts", "conflicts"),
        "consolidate, dry run": fixed("consolidate", "consolidate --dry-run", dry_run=True),
        "cleanup, dry run": fixed("cleanup", "cleanup --dry-run", dry_run=True),
        "export all": with_file("export", "target", lambda: exported),
        "diff with the export": with_file("diff", "before", lambda: exported),
        "import 1,000": with_file("import_file", "path", notes),
        "backup": with_file("backup", "path", lambda: folder / f"backup{next(fresh)}"),
        "verify": fixed("verify", "verify"),
        "erase": on_spare("erase", "--yes"),
    }


def typical_ms(call, make):
    """The median of a few calls, after one that is not counted unless it is slow."""
    samples = [seconds(call, *make())]
    while len(samples) < 6 and (len(samples) < 2 or sum(samples) < _REPEAT_FOR_SECONDS) and samples[0] < 3:
        samples.append(seconds(call, *make()))
    return statistics.median(samples[1:] or samples) * 1000


def first_conflicts_ms(memory, home):
    """On a device that brought 100 memories of its own."""
    with Memory(home, background=False) as joiner:
        joiner.add_many([f"Kiln {n} fires on Tuesday" for n in range(100)])
        joiner.join(memory.invite().code)
        joiner.settle()
        return seconds(joiner.conflicts) * 1000


def measure(texts, folder, chance):
    home, figures = folder / "home", {}
    with ExitStack() as stack:
        memory = stack.enter_context(Memory(home, background=False))
        rows = work(*fill(memory, texts, chance), folder)
        remote = Memory.connect(stack.enter_context(serving(home)).url, memory.create_token().token)
        stack.enter_context(remote)
        tools = stack.enter_context(McpClient(home, "--tools", "all"))
        # Each interface, with the exposures that it offers.
        faces = {
            "SDK": (
                lambda name, arguments, _: getattr(memory, name)(**arguments),
                ("agents", "owner", "local"),
            ),
            "REST": (lambda name, arguments, _: getattr(remote, name)(**arguments), ("agents", "owner")),
            "MCP": (
                lambda name, arguments, _: tools.call({"add": "remember"}.get(name, name), **arguments),
                ("agents",),
            ),
            "CLI": (lambda _, __, command: output(mnemesh(home, *command)), ("agents", "owner", "local")),
        }
        engine = memory._context.engine
        tick = typical_ms(lambda: (engine.flush(), [chore(engine) for chore in CHORES]), tuple)

        def once_settled(make):
            """Else the call would wait for every process to rebuild the index that the last one emptied."""
            memory.settle(), remote.settle(), tools.call("status")
            return make()

        erase = rows["erase"]
        rows["erase"] = partial(once_settled, erase)
        for row, make in rows.items():
            exposure = OPERATIONS[make()[0]].exposure
            figures[row] = [
                typical_ms(call, make) if exposure in offers else None for call, offers in faces.values()
            ]
            print(f"{len(texts):>9,} {row}: {figures[row]}", flush=True)
        memory.erase(**once_settled(erase)[1])
        in_process = {
            "recall, first after an erase": seconds(memory.recall, _QUESTION) * 1000,
            "conflicts, first after a join": first_conflicts_ms(memory, folder / "joiner"),
            "the decay tick": tick,
        }
    return figures | {row: [ms, None, None, None] for row, ms in in_process.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("locomo", type=Path)
    parser.add_argument("--sizes", type=int, nargs="+", default=[2000, 60_000])
    parser.add_argument("--seed", type=int, default=2)
    arguments = parser.parse_args()
    # Only recall uses the model, and the main benchmark times that.
    os.environ.update(ENVIRONMENT, MNEMESH_EMBEDDER="none")
    columns = []
    for size in arguments.sizes:
        with tempfile.TemporaryDirectory() as folder:
            os.environ["MNEMESH_PASSPHRASE"] = "for the backups"
            texts, _ = make_corpus(arguments.locomo, size, arguments.seed)
            columns.append(measure(texts, Path(folder), Random(arguments.seed)))
    rows = [
        [
            row,
            *(
                " / ".join(number(c[row][face]) for c in columns if c[row][face] is not None)
                for face in range(4)
            ),
        ]
        for row in columns[0]
    ]
    sizes = " / ".join(f"{size:,}" for size in arguments.sizes)
    print(table([f"ms, at {sizes} memories", "SDK", "REST", "MCP", "CLI"], rows))


if __name__ == "__main__":
    main()
