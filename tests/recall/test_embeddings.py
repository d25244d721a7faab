import shutil
from pathlib import Path

import pytest

from tests.project import found

MODEL = "Xenova/all-MiniLM-L6-v2"


@pytest.fixture(scope="module")
def model_folder():
    from huggingface_hub import hf_hub_download

    try:
        return [Path(hf_hub_download(MODEL, name)) for name in ("onnx/model.onnx", "tokenizer.json")][1].parent
    except Exception as error:
        pytest.skip(f"{MODEL} cannot be downloaded here: {error}")


@pytest.fixture
def embedded(monkeypatch, model_folder):
    """The texts that reach the real model as records."""
    from goldenfish.recall.embeddings.encoder import Encoder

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
