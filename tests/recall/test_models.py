"""Recall by meaning, with the real models, through the SDK and the command line."""

import shutil
import socket
import sys
import threading
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from benchmarks.recall import data
from mnemesh.engine import embedding
from mnemesh.recall.embedders import DEFAULT_MODEL, files, open_embedder
from mnemesh.recall.filters import SIGNALS
from mnemesh_storage.errors import InvalidInput, Unavailable
from tests.devices import eventually
from tests.recall.indexes import record

pytestmark = pytest.mark.usefixtures("with_model")
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
FACTS = ["I am allergic to penicillin", "Redis listens on 6379", "We have a beagle called Pixel"]


def found(memory, query, **options):
    return [hit.text for hit in memory.recall(query, **options)]


def fill(memory, texts=FACTS):
    memory.add_many([{"text": text} for text in texts])


@pytest.fixture
def model_folder(tmp_path):
    return shutil.copytree(files.obtain(DEFAULT_MODEL, None), tmp_path / "model")


@pytest.fixture
def no_hub(tmp_path):
    """The environment of a machine with no model, whose hub refuses connections."""
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        endpoint = f"http://127.0.0.1:{unused.getsockname()[1]}"
        yield {"HF_HUB_CACHE": str(tmp_path / "hub"), "HF_ENDPOINT": endpoint, "NO_PROXY": "127.0.0.1"}


@pytest.mark.parametrize(
    ("query", "text"),
    [("which antibiotics are dangerous for me?", FACTS[0]), ("cache port", FACTS[1]), ("my dog", FACTS[2])],
)
def test_the_first_memory_is_found_by_meaning_at_once(memory, query, text):
    memory.add(text)
    assert found(memory, query) == [text]


@pytest.mark.parametrize("deep", [False, True])
@pytest.mark.parametrize("query", ["qqqzzz", "xyzzy plugh", "asdfghjkl", "Who won the 1998 World Cup?", "*"])
def test_an_unrelated_question_gets_nothing(memory, query, deep):
    fill(memory)
    assert found(memory, query, deep=deep) == []


def test_an_old_match_by_meaning_beats_fresh_important_distractors(memory):
    memory.add(FACTS[0], importance=0, time=datetime.now(UTC) - timedelta(days=400))
    memory.add_many([{"text": f"The doctor's note {n} is filed", "importance": 1} for n in range(100)])
    assert found(memory, "Which drugs am I allergic to?")[0] == FACTS[0]


def test_most_coding_questions_get_the_right_fact_first_and_unrelated_ones_nothing(device):
    right, silent = [], []
    for number, store in enumerate(one for one in data.read([]) if one.source == "coding"):
        memory, keys = device(str(number)).open(), {item.text: item.key for item in store.current()}
        fill(memory, keys)
        for question in store.questions:
            hits = found(memory, question.text, rehearse=False)
            if question.category in ("direct", "corrected"):
                right.append(bool(hits) and keys[hits[0]] in question.evidence)
            elif question.category == "unrelated":
                silent.append(not hits)
    assert sum(right) / len(right) > 0.86
    assert sum(silent) / len(silent) > 0.9


@pytest.mark.parametrize("fields", [{}, {"speaker": "assistant", "session": "s"}])
@pytest.mark.parametrize("deep", [False, True])
def test_a_long_memory_is_found_by_the_meaning_of_its_end(memory, fields, deep):
    text = "The build reads each module and links it. " * 120 + "My dog is a beagle who loves walks. " * 8
    fill(memory, FACTS[:2])
    memory.add(text, **fields)
    assert found(memory, "pet breeds", deep=deep)[0] == text


def test_a_memory_with_no_vector_yet_is_ranked_on_its_words(memory, monkeypatch):
    fill(memory)
    memory.settle()
    monkeypatch.setattr(embedding.Embedding, "_embed_batch", lambda *_: 0)
    monkeypatch.setattr(embedding, "FEW", 0)
    memory.add("Memcached listens on 11211")
    assert found(memory, "What does Memcached listen on?")[0] == "Memcached listens on 11211"


@pytest.mark.parametrize("options", [{}, {"signal": "vector"}, {"deep": True}])
@pytest.mark.parametrize("earlier", [[], FACTS[1:]])
def test_a_memory_is_found_by_meaning_straight_after_its_write_and_its_vector_is_kept(
    device, options, earlier
):
    with device().open(background=False) as memory:
        fill(memory, earlier)
        memory.settle()
        memory.add(FACTS[0])
        assert found(memory, "Which antibiotics are dangerous?", tags=["none"], **options) == []
        assert found(memory, "Which antibiotics are dangerous?", **options)[0] == FACTS[0]
    assert device().open(background=False).reindex(dry_run=True).embedded == 0


def test_a_long_memory_is_embedded_once_and_holds_up_no_other_call(device, monkeypatch):
    memory = device().open(background=False)
    fill(memory)
    memory.settle()
    engine, calls = memory._context.engine, []
    embed = engine.embedding.embedder.embed

    def spy(records):
        calls.append(engine.store.database.in_use_here or threading.current_thread().name)
        return embed(records)

    monkeypatch.setattr(engine.embedding.embedder, "embed", spy)
    memory.add("A kiln fires clay. " * 200)
    memory.recall("pottery")
    assert calls == [threading.current_thread().name]
    memory.add("The glaze is blue")
    for tags in (["none"], ["none"], None):
        memory.recall("colour", tags=tags)
    assert len(calls) == 2


@pytest.mark.parametrize("damage", [Path.unlink, lambda path: path.write_bytes(b"junk")])
@pytest.mark.parametrize("name", ["weights", "model.onnx"])
def test_a_damaged_or_outdated_copy_of_a_model_is_replaced(model_folder, tmp_path, monkeypatch, name, damage):
    def vector():
        return open_embedder(str(model_folder)).embed_query("hello").tolist()

    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "cache/hub"))
    expected = vector()
    (path,) = tmp_path.glob(f"cache/mnemesh/*/*/{name}")
    size = path.stat().st_size
    damage(path)
    assert (vector(), path.stat().st_size) == (expected, size)
    files.weights_in(model_folder).touch()
    assert vector() == expected
    assert [copy != path for copy in tmp_path.glob(f"cache/mnemesh/*/*/{name}")] == [True]


def test_a_rare_name_beats_any_number_of_names_that_only_look_like_it(memory):
    wanted = (
        "The invoices, the rota and the spare keys were all left with Okonkwe after the move to the annexe"
    )
    names = [f"Okon{a}{b}{c}" for a in "kgbdfmnpst" for b in "aeiou" for c in "bdfgklmnprstvz"]
    fill(memory, [wanted, *(f"What we know about {name}" for name in names)])
    memory.settle()
    assert found(memory, "What do we know about Okonkwe?")[0] == wanted


def test_a_vector_does_not_depend_on_its_batch():
    embedder, records = open_embedder(None), [record(n, text) for n, text in enumerate(FACTS * 2)]
    assert embedder.embed(records) == [embedder.embed([one])[0] for one in records]


def test_the_deep_pass_adds_its_own_signal(memory):
    fill(memory)
    (hit,) = memory.recall("What is our dog called?", deep=True)
    assert (hit.text, tuple(hit.signals)) == (FACTS[2], (*SIGNALS, "deep"))


def test_a_multilingual_model_answers_across_languages(device):
    memory = device().open(embedder=MULTILINGUAL)
    fill(
        memory, ["Ich bin allergisch gegen Penicillin", "我们的狗叫豆豆", "El servidor se reinicia los lunes"]
    )
    assert found(memory, "What is our dog's name?")[0] == "我们的狗叫豆豆"
    assert found(memory, "Когда перезагружается сервер?")[0] == "El servidor se reinicia los lunes"
    assert found(memory, "Who won the 1998 World Cup?") == []


def test_a_change_of_model_embeds_again_in_the_background(device, model_folder):
    with device().open() as memory:
        fill(memory)
    memory = device().open(embedder=str(model_folder))
    memory.list()
    eventually(lambda: memory.reindex(dry_run=True).embedded == 0, "the new vectors")
    assert found(memory, "my dog", signal="vector")[0] == FACTS[2]


def test_reindex_counts_in_a_dry_run_and_then_embeds(device):
    fill(device().open(embedder="none"))
    laptop = device()
    assert [laptop.json("reindex", "--dry-run")["embedded"] for _ in range(2)] == [3, 3]
    assert [laptop.json("reindex", *flags)["embedded"] for flags in ([], [], ["--all"])] == [3, 0, 3]


def test_recalls_work_off_a_backlog_that_nobody_else_is_embedding(device, monkeypatch, caplog):
    fill(device().open(embedder="none"), [*FACTS, *(f"note {n}" for n in range(20))])
    monkeypatch.setattr(embedding, "BATCH", 10)
    monkeypatch.setattr(embedding, "_CATCH_UP_SECONDS", -1)
    for _ in range(3):
        with device().open(background=False) as memory:
            hits = found(memory, "my dog")
    assert hits[0] == FACTS[2]
    assert "13 memories are found by keyword only" in caplog.text


def test_explain_shows_every_signal(device):
    fill(device().open())
    header = device().run("recall", "my dog", "--explain").stdout.lower().splitlines()[0]
    assert set(SIGNALS) <= set(header.split())


@pytest.mark.parametrize("options", [{"signal": "vibes"}, {"ranker": "x"}, {"deep": True, "signal": "bm25"}])
def test_a_wrong_option_is_refused(memory, options):
    with pytest.raises(InvalidInput):
        memory.recall("anything", **options)


def test_with_the_model_cached_nothing_connects_and_the_hub_is_not_imported(device):
    files.obtain(DEFAULT_MODEL, None)
    script = """if True:
        import sys
        seen, network = [], ("socket.connect", "socket.getaddrinfo")
        sys.addaudithook(lambda event, _: event in network and seen.append(event))
        from mnemesh import Memory
        with Memory() as memory:
            memory.add("We have a beagle")
            print(len(memory.recall("my dog")), seen, "huggingface_hub" in sys.modules)
    """
    assert device().spawn("-c", script).communicate()[0].split() == ["1", "[]", "False"]


def test_offline_and_with_no_model_even_a_deep_recall_works_on_keywords_and_says_so(device, no_hub):
    fill(device().open(embedder="none"))
    done = device(**no_hub).run("recall", "redis", "--deep")
    assert FACTS[1] in done.stdout
    assert "keywords only" in done.stderr
    assert "skipping its deep pass" in done.stderr


def test_a_model_that_cannot_be_used_is_named_with_the_cause(model_folder, tmp_path):
    files.weights_in(model_folder).write_bytes(b"not a model")
    causes = {model_folder: "cannot be loaded", tmp_path: "needs config.json", "minilm": "is not a folder"}
    for spec, cause in causes.items():
        with pytest.raises(Unavailable, match=cause):
            open_embedder(str(spec)).load()


def test_searching_leaks_no_reference_to_none(memory):
    fill(memory)
    found(memory, "my dog")
    before = sys.getrefcount(None)
    for _ in range(200):
        found(memory, "my dog", rehearse=False)
    assert sys.getrefcount(None) > before - 150


def test_a_program_that_never_closes_its_memory_still_leaves_it_embedded(device):
    items = [{"text": f"note {n}"} for n in range(50)]
    script = f"from mnemesh import Memory; Memory(background=False).add_many({items})"
    assert device().spawn("-c", script).wait() == 0
    assert device().open(background=False).reindex(dry_run=True).embedded == 0


@pytest.mark.parametrize("field", ["tags", "entities"])
def test_a_label_that_is_not_in_the_text_finds_its_memory(memory, field):
    fill(memory)
    memory.add("Rotate the keys every month", **{field: ["Orion"]})
    assert found(memory, "orion")[0] == "Rotate the keys every month"


def test_as_of_finds_by_meaning_what_has_since_been_rewritten(memory):
    added = memory.add(FACTS[2])
    then = datetime.now(UTC)
    memory.update(added.id, text=FACTS[1])
    assert (found(memory, "my dog", as_of=then), found(memory, "my dog")) == ([FACTS[2]], [])


def test_scripts_that_the_model_cannot_read_are_found_by_their_words(memory):
    texts = [
        "今天讨论了部署方案",
        "你好",
        "我的猫很胖",
        "Новый сервер готов",
        "Серый север",
        "เราไปทะเลกัน",
        "ไก่ทอด",
    ]
    fill(memory, [*texts, *FACTS])
    for query, text in {"部署": texts[0], "сервер": texts[3], "ทะเล": texts[5]}.items():
        assert found(memory, query)[0] == text
    assert found(memory, "我的钥匙在哪里") == found(memory, "погода") == []


@pytest.mark.parametrize("form", ["ticket{}x", "JIRA-10{}", "E_CONN{}"])
def test_an_exact_identifier_beats_its_look_alikes(device, form):
    memory = device().open(background=False)
    note = f"We walked up the hill after lunch and talked about the garden and the weather. {form.format(84)}"
    fill(memory, [note, *(form.format(n) for n in range(10, 50))])
    for query in (form.format(84), f"what is the status of {form.format(84)}?"):
        assert found(memory, query)[0] == note


def test_a_vector_that_is_read_back_from_the_store_is_not_held_twice(device):
    memory = device().open(background=False)
    memory.add_many([{"text": text} for text in FACTS])
    memory.settle()
    with memory._context.engine.read() as reading:
        assert reading.index.vectors.size == len(FACTS)
