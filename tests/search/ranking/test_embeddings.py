import json
import os
import shutil
from pathlib import Path

import pytest

from tests.project import found

pytestmark = pytest.mark.slow

MODEL = "Xenova/all-MiniLM-L6-v2"


@pytest.fixture(scope="module")
def model_folder():
    """Only a machine that cannot reach the hub may skip, and with REQUIRE_MODEL not even that."""
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import LocalEntryNotFoundError

    try:
        return [Path(hf_hub_download(MODEL, name)) for name in ("onnx/model.onnx", "tokenizer.json")][1].parent
    except LocalEntryNotFoundError as error:
        if os.environ.get("REQUIRE_MODEL"):
            raise
        pytest.skip(f"{MODEL} cannot be downloaded here: {error}")


@pytest.fixture
def embedded(monkeypatch, model_folder):
    """The texts that reach the real model as records."""
    from goldenfish.search.ranking.embeddings import Encoder

    seen, encode = [], Encoder.encode

    def counting(self, texts, *, as_query=False):
        seen.extend([] if as_query else texts)
        return encode(self, texts, as_query=as_query)

    monkeypatch.setattr(Encoder, "encode", counting)
    monkeypatch.setenv("GOLDENFISH_EMBEDDINGS", MODEL)
    return seen


def test_meaning_finds_what_shares_no_word_and_still_obeys_the_filters(memory, embedded, monkeypatch):
    car = memory.learn.fact("The automobile needs petrol").id
    memory.learn.fact("Indent with four spaces")
    assert found(memory, "car fuel") == [car]
    assert found(memory, "car fuel", kind="fix") == []
    monkeypatch.delenv("GOLDENFISH_EMBEDDINGS")
    assert found(memory, "car fuel") == []


def test_vectors_are_made_once_and_again_when_the_model_changes(
    project, memory, embedded, model_folder, monkeypatch, tmp_path
):
    memory.learn.fact("first")
    found(memory, "anything")
    memory.learn.fact("second")
    found(memory, "anything")
    assert embedded == ["first", "second"]
    monkeypatch.setenv("GOLDENFISH_EMBEDDINGS", str(shutil.copytree(model_folder, tmp_path / "other")))
    found(memory, "anything")
    assert embedded[2:] == ["first", "second"]
    memory.erase(found(memory, "first")[0])
    assert not (project.store / ".cache" / "vectors.npz").exists()


def test_a_missing_model_means_a_warning_and_lexical_recall(memory, monkeypatch, tmp_path):
    id = memory.learn.fact("walrus").id
    monkeypatch.setenv("GOLDENFISH_EMBEDDINGS", str(tmp_path / "absent"))
    assert found(memory, "walrus") == [id]
    assert "lexical" in memory.warnings[0]


def save_pooling(folder, **config):
    (folder / "1_Pooling").mkdir(exist_ok=True)
    (folder / "1_Pooling/config.json").write_text(json.dumps(config))


@pytest.fixture
def hub(monkeypatch, tmp_path, model_folder):
    """A hub cache of our own that holds the model, and the files that the hub is then asked for in vain."""
    import huggingface_hub
    from huggingface_hub.errors import LocalEntryNotFoundError

    repository = tmp_path / "hub" / model_folder.parent.parent.name
    snapshot = repository / "snapshots" / model_folder.name
    snapshot.mkdir(parents=True)
    for name in ("onnx", "tokenizer.json"):
        (snapshot / name).symlink_to(model_folder / name)
    shutil.copytree(model_folder.parent.parent / "refs", repository / "refs")
    asked = []

    def unreachable(name, file):
        asked.append(file)
        raise LocalEntryNotFoundError("offline")

    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(huggingface_hub.constants, "HF_ASSETS_CACHE", str(tmp_path / "assets"))
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", unreachable)
    return snapshot, asked


def test_a_hub_models_pooling_is_used_and_never_mixed_with_older_vectors(memory, embedded, hub):
    memory.learn.fact("first")
    found(memory, "anything")
    save_pooling(hub[0], pooling_mode_cls_token=True, pooling_mode_mean_tokens=False, include_prompt=True)
    found(memory, "anything")
    assert (embedded, memory.warnings) == (["first", "first"], [])
    save_pooling(hub[0], pooling_mode_weightedmean_tokens=True)
    found(memory, "anything")
    assert "weightedmean_tokens, is not supported" in memory.warnings[0]


def test_the_hub_is_asked_only_once_for_a_pooling_config_that_it_does_not_give(hub):
    from goldenfish.search.ranking.embeddings import pooling_of

    assert ([pooling_of(MODEL) for _ in range(3)], hub[1]) == (["mean"] * 3, ["1_Pooling/config.json"])


@pytest.mark.parametrize(
    ("pooling", "vector"), [("cls", [1, 4]), ("mean", [4, 6]), ("max", [3, 4]), ("lasttoken", [3, 2])]
)
def test_pooling_ignores_the_padding(pooling, vector):
    import numpy as np

    from goldenfish.search.ranking.embeddings import pooled

    assert pooled(np.array([[[1.0, 4], [3, 2], [9, 9]]]), np.array([[1, 1, 0]]), pooling).tolist() == [vector]


def test_a_model_whose_cosines_all_exceed_0_7_still_tells_near_from_far(memory, embedded, monkeypatch):
    import numpy as np

    from goldenfish.search.ranking import embeddings

    def crowded(self, prefix, texts, run=embeddings.Encoder._run):
        """Give every vector one large part in common, as E5's have."""
        return np.hstack([run(self, prefix, texts) * 0.25**0.5, np.full((len(texts), 1), 0.75**0.5)])

    monkeypatch.setattr(embeddings.Encoder, "_run", crowded)
    monkeypatch.setattr(embeddings, "_last_encoder", embeddings.Encoder)
    memory.learn.fact("Indent with four spaces")
    assert found(memory, "car fuel") == []
    car = memory.learn.fact("The automobile needs petrol").id
    assert (found(memory, "car fuel"), memory.warnings) == ([car], [])


def test_embedding_many_records_reports_to_the_caller_and_prints_nothing(project, memory, embedded, capsys):
    from goldenfish.core.caller import Caller
    from goldenfish.protocol.flows.recollection import similarities
    from goldenfish.protocol.workspace import Workspace

    memory.import_file(project.write("many.jsonl", [{"kind": "fact", "text": f"fact {n}"} for n in range(130)]))
    reports = []
    similarities(Workspace(Caller(str(project.store), progress=reports.append)), "anything")
    assert (reports[-1], capsys.readouterr().err) == ("Embedding: 130 of 130 records", "")


def test_an_edited_document_that_is_followed_is_embedded_again(project, memory, embedded):
    project.write("README.md", "Indent with four spaces.\n")
    memory.follow()
    assert found(memory, "car fuel") == []
    project.write("README.md", "The automobile needs petrol.\n")
    assert len(found(memory, "car fuel")) == 1
