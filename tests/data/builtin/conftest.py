"""A Hub in memory behind the real client, with generated text in the schemas of the real datasets."""

import hashlib
import io
import tarfile
from urllib.parse import unquote

import huggingface_hub
import pyarrow.parquet as pq
import pytest
from datasets import Dataset, Features, TranslationVariableLanguages, Value
from huggingface_hub.utils import _http, httpx

from hfmt.data.builtin.ted import ARCHIVE, HUB_SPLITS, SPARE_TED, TED
from hfmt.data.builtin.wikipedia import DUMP, WIKIPEDIA

TED_LANGUAGES = ["az", "en", "gl", "pt", "pt-br", "tr"]


class FakeHub:
    def __init__(self):
        self.files = {TED: {}, SPARE_TED: {}, WIKIPEDIA: {}}
        self.requests = 0
        self.bytes_sent = 0
        self.failure = None

    def add_talks(self, **splits):
        """Each row maps languages to cells. Like the real train split, each split has two shards."""
        features = Features({"translations": TranslationVariableLanguages(TED_LANGUAGES), "talk_name": Value("string")})
        for split, rows in splits.items():
            encoded = [features.encode_example({"translations": row, "talk_name": "talk"}) for row in rows]
            table = Dataset.from_list(encoded).data.table.cast(features.arrow_schema)
            for shard, part in enumerate([table[: len(rows) // 2], table[len(rows) // 2 :]]):
                self.files[TED][f"plain_text/{HUB_SPLITS[split]}/{shard:04}.parquet"] = self._parquet(part, 2)

    def add_archive(self, **splits):
        """Returns the archive's bytes."""
        buffer = io.BytesIO()
        with tarfile.open(fileobj=buffer, mode="w") as archive:
            for split, folder in (("train", "train"), ("dev", "validation"), ("test", "test")):
                for lang in TED_LANGUAGES:
                    content = "".join(row.get(lang, "") + "\n" for row in splits[split]).encode()
                    member = tarfile.TarInfo(f"{folder}/ted.{split}.{lang}")
                    member.size = len(content)
                    archive.addfile(member, io.BytesIO(content))
        self.files[SPARE_TED][ARCHIVE] = buffer.getvalue()
        return buffer.getvalue()

    def add_wikipedia(self, code, articles, shards=1, group_rows=10):
        labels = [str(number) for number in range(len(articles))]
        table = Dataset.from_dict({"id": labels, "url": labels, "title": labels, "text": articles}).data.table
        rows = len(articles) // shards
        for shard in range(shards):
            name = f"{DUMP}.{code}/train-{shard:05}-of-{shards:05}.parquet"
            self.files[WIKIPEDIA][name] = self._parquet(table.slice(shard * rows, rows), group_rows)

    def _parquet(self, table, group_rows):
        buffer = io.BytesIO()
        pq.write_table(table, buffer, row_group_size=group_rows, compression="none", write_statistics=False)
        return buffer.getvalue()

    def answer(self, request):
        self.requests += 1
        if self.failure:
            raise self.failure
        path = unquote(request.url.path)
        for dataset, files in self.files.items():
            api, revision = f"/api/datasets/{dataset.name}", dataset.revision
            if path == f"{api}/revision/{revision}":
                siblings = [{"rfilename": name} for name in ["README.md", *files]]
                return httpx.Response(200, json={"id": dataset.name, "sha": revision, "siblings": siblings})
            if path.startswith(f"{api}/tree/{revision}"):
                listing = [{"type": "file", "path": name, "size": len(files[name]), "oid": "0"} for name in files]
                return httpx.Response(200, json=listing)
            if content := files.get(path.removeprefix(f"/datasets/{dataset.name}/resolve/{revision}/")):
                return self._send(request, content, revision)
        return httpx.Response(404, headers={"x-error-code": "RevisionNotFound"} if "/revision/" in path else {})

    def _send(self, request, content, revision):
        headers = {"etag": hashlib.sha1(content).hexdigest(), "x-repo-commit": revision.replace("main", "a" * 40)}
        if request.method == "HEAD":
            return httpx.Response(200, headers=headers | {"content-length": str(len(content))})
        if "range" in request.headers:
            first, last = request.headers["range"].removeprefix("bytes=").split("-")
            content = content[int(first) : int(last) + 1]
        self.bytes_sent += len(content)
        return httpx.Response(206 if "range" in request.headers else 200, headers=headers, content=content)


@pytest.fixture
def hub(tmp_path, monkeypatch):
    fake = FakeHub()
    monkeypatch.setattr(_http, "_GLOBAL_CLIENT", httpx.Client(transport=httpx.MockTransport(fake.answer)))
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HOME", str(tmp_path / "hf"))
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "hf/hub"))
    monkeypatch.setattr("datasets.config.HF_DATASETS_CACHE", tmp_path / "hf/datasets")
    huggingface_hub.HfFileSystem.clear_instance_cache()
    return fake


@pytest.fixture
def unplug(hub):
    return lambda: setattr(hub, "failure", httpx.ConnectError("No route"))


@pytest.fixture
def articles():
    """Articles of two paragraphs, of 2 and 6 sentences, that say where they stand."""

    def generate(count, word="Article"):
        def paragraph(article, first, last):
            return " ".join(f"{word} {article} has line {line} here." for line in range(first, last))

        return [f"{paragraph(n, 0, 2)}\n\nHistory \n{paragraph(n, 2, 8)}\n\nLiving people" for n in range(count)]

    return generate


@pytest.fixture
def talks(hub, articles):
    """TED and Wikipedia on the Hub. Returns TED's rows."""

    def rows(split, count):
        return [{lang: f"Line {n} of {split} , in {lang} ." for lang in TED_LANGUAGES} for n in range(count)]

    splits = {"train": rows("train", 8), "dev": rows("dev", 2), "test": rows("test", 4)}
    hub.add_talks(**splits)
    for code in ("gl", "pt", "en"):
        hub.add_wikipedia(code, articles(20, f"Text{code}"))
    return splits
