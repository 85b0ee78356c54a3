"""Semantic search as an HTTP service, whose workers all search one copy of the embeddings.

    pip install aiohttp sentence-transformers
    python semantic_search.py documents.db --port 8080 --workers 3

    curl localhost:8080/documents -d '[{"text": "Cats purr.", "tag": "pets"}]'
    curl 'localhost:8080/search?q=a+happy+kitten&k=3&tag=pets'
    curl -X DELETE localhost:8080/documents/0

SQLite holds the documents. akd's named arrays are only a cache of their embeddings, which any
worker can fill again, so nothing is lost if akd dies.
"""

import argparse
import asyncio
import contextlib
import multiprocessing
import multiprocessing.connection
import os
import signal
import socket
import sqlite3
import sys
import threading
from typing import Any

import akd
import numpy as np
from aiohttp import web
from numpy.typing import NDArray

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
# The newest documents, up to this many, have an array of their own, so an addition copies little.
RECENT = 1024
MOST_RESULTS = 1000

# Rows are only ever added, so a range of them never changes, and its name can stand for it.
SCHEMA = """
PRAGMA journal_mode = WAL;
CREATE TABLE IF NOT EXISTS documents (id INTEGER PRIMARY KEY, tag TEXT, text TEXT, vector BLOB);
CREATE TABLE IF NOT EXISTS deletions (number INTEGER PRIMARY KEY, id INTEGER UNIQUE);
CREATE TABLE IF NOT EXISTS identity AS SELECT 'search-' || hex(randomblob(8)) || '-' AS prefix;
"""

Vectors = NDArray[np.float32]


class Corpus:
    """One worker's view of the documents. Its methods block, and may run on any thread."""

    def __init__(self, path: str) -> None:
        self.lock = threading.Lock()
        self.database = sqlite3.connect(path, timeout=60, check_same_thread=False)
        self.prefix: str = self.database.execute("SELECT prefix FROM identity").fetchone()[0]
        self.matrices: dict[range, Any] = {}
        self.tag_numbers: dict[str, int] = {}
        self.tags = np.empty(0, np.int32)
        self.is_live = np.empty(0, bool)
        self.deletions = 0
        self.catch_up()

    def name_of(self, rows: range) -> str:
        return f"{self.prefix}{rows.start}-{rows.stop}"

    def open_matrix(self, rows: range) -> Any:
        """Maps those rows' embeddings, and first stores them if no other worker has."""
        query = "SELECT vector FROM documents WHERE id >= ? AND id < ? ORDER BY id"
        while True:
            with contextlib.suppress(akd.NotFoundError):
                return akd.get(self.name_of(rows))
            blobs = (blob for (blob,) in self.database.execute(query, (rows.start, rows.stop)))
            vectors = np.frombuffer(b"".join(blobs), np.float32).reshape(len(rows), -1)
            akd.put(self.name_of(rows), vectors, if_absent=True)

    def open_matrices(self, count: int) -> None:
        settled = count - count % RECENT
        self.matrices = {
            rows: self.matrices[rows] if rows in self.matrices else self.open_matrix(rows)
            for rows in (range(settled), range(settled, count))
            if rows
        }
        drop_arrays(self.prefix, below=count, but=set(map(self.name_of, self.matrices)))

    def catch_up(self) -> None:
        """Learns what any worker has added or deleted. Each deletion is of a row that it reads."""
        query = "SELECT id FROM deletions WHERE number > ?"
        deleted = [row for (row,) in self.database.execute(query, (self.deletions,))]
        query = "SELECT tag FROM documents WHERE id >= ? ORDER BY id"
        added = [
            self.tag_numbers.setdefault(tag, len(self.tag_numbers))
            for (tag,) in self.database.execute(query, (len(self.tags),))
        ]
        if added:
            self.open_matrices(len(self.tags) + len(added))
            self.tags = np.append(self.tags, np.array(added, np.int32))
        if added or deleted:
            # A new array, since searches on other threads may be reading the old one.
            self.is_live = np.append(self.is_live, np.ones(len(added), bool))
            self.is_live[deleted] = False
            self.deletions += len(deleted)

    def search(self, vector: Vectors, k: int, tag: str | None) -> list[dict[str, Any]]:
        with self.lock:
            self.catch_up()
            matrices, mask = list(self.matrices.values()), self.is_live
            if tag is not None:
                mask = mask & (self.tags == self.tag_numbers.get(tag, -1))
        if not matrices:
            return []
        # Searches that wait at the same time share a scan, whatever their worker, k and mask.
        scores, rows = akd.nearest(matrices, vector, k, "cosine", mask)
        found = []
        with self.lock:
            for score, row in zip(scores.tolist(), rows[rows >= 0].tolist(), strict=False):
                query = "SELECT tag, text FROM documents WHERE id = ?"
                tag, text = self.database.execute(query, (row,)).fetchone()
                found.append({"id": row, "score": score, "tag": tag, "text": text})
        return found

    def add(self, tags: list[str], texts: list[str], vectors: Vectors) -> list[int | None]:
        query = "INSERT INTO documents SELECT coalesce(max(id) + 1, 0), ?, ?, ? FROM documents"
        with self.lock, self.database:
            rows = zip(tags, texts, map(bytes, vectors), strict=True)
            return [self.database.execute(query, row).lastrowid for row in rows]

    def delete(self, row: int) -> bool:
        query = "INSERT OR IGNORE INTO deletions (id) SELECT id FROM documents WHERE id = ?"
        with self.lock, self.database:
            return self.database.execute(query, (row,)).rowcount > 0


def drop_arrays(prefix: str, below: float, but: set[str]) -> None:
    """Those that end before row `below`. A worker that still holds one keeps it."""
    for name in {array.name for array in akd.arrays()} - but:
        if name.startswith(prefix) and int(name.rpartition("-")[2]) < below:
            with contextlib.suppress(akd.NotFoundError):
                akd.drop(name)


class Worker:
    def __init__(self, path: str) -> None:
        from sentence_transformers import SentenceTransformer  # type: ignore[import-not-found]

        self.model, self.model_lock = SentenceTransformer(MODEL), threading.Lock()
        self.corpus = Corpus(path)

    def embed(self, texts: list[str]) -> Vectors:
        with self.model_lock:
            return np.asarray(self.model.encode(texts), np.float32)

    async def search(self, request: web.Request) -> web.Response:
        text, k = request.query.get("q"), request.query.get("k", "10")
        if not text or not k.isdecimal() or len(k) > 9 or int(k) > MOST_RESULTS:
            raise web.HTTPBadRequest(text=f"give a text as q, and a k of at most {MOST_RESULTS}\n")
        (vector,) = await asyncio.to_thread(self.embed, [text])
        tag = request.query.get("tag")
        found = await asyncio.to_thread(self.corpus.search, vector, int(k), tag)
        return web.json_response({"worker": os.getpid(), "results": found})

    async def add(self, request: web.Request) -> web.Response:
        try:
            documents = await request.json()
            tags = [document.get("tag", "") for document in documents]
            texts = [document["text"] for document in documents]
            "".join(tags + texts).encode()  # raises unless all are valid strings
        except (ValueError, TypeError, KeyError, AttributeError):
            raise web.HTTPBadRequest(text='give a list of {"text": ..., "tag": ...}\n') from None
        vectors = await asyncio.to_thread(self.embed, texts)
        ids = await asyncio.to_thread(self.corpus.add, tags, texts, vectors)
        return web.json_response({"ids": ids}, status=201)

    async def delete(self, request: web.Request) -> web.Response:
        if not await asyncio.to_thread(self.corpus.delete, int(request.match_info["id"])):
            raise web.HTTPNotFound(text="there is no such document\n")
        return web.Response(status=204)


def run_worker(path: str, listener: socket.socket) -> None:
    worker, application = Worker(path), web.Application()
    application.router.add_get("/search", worker.search)
    application.router.add_post("/documents", worker.add)
    application.router.add_delete(r"/documents/{id:\d{1,18}}", worker.delete)
    web.run_app(application, sock=listener, print=None)


def keep_workers(path: str, listener: socket.socket, count: int) -> None:
    """Replaces any that is killed, until one fails by itself."""
    context = multiprocessing.get_context("spawn")
    workers: list[multiprocessing.process.BaseProcess] = []
    try:
        while all((each.exitcode or 0) <= 0 for each in workers):
            workers = [each for each in workers if each.is_alive()]
            while len(workers) < count:
                worker = context.Process(target=run_worker, args=(path, listener))
                worker.start()
                workers.append(worker)
            multiprocessing.connection.wait([each.sentinel for each in workers])
        sys.exit("a worker failed")
    finally:
        for each in workers:
            each.terminate()
        for each in workers:
            each.join()


def main() -> None:
    parser = argparse.ArgumentParser(description="Serves semantic search on 127.0.0.1.")
    parser.add_argument("database", help="an SQLite file, which is made if need be")
    parser.add_argument("--port", type=int, default=8080, help="0 picks a free one")
    parser.add_argument("--workers", type=int, default=3)
    options = parser.parse_args()
    with contextlib.closing(sqlite3.connect(options.database)) as database:
        (prefix,) = database.executescript(SCHEMA).execute("SELECT prefix FROM identity").fetchone()
    # Workers embed one text at a time, and would only get in each other's way with more threads.
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with socket.create_server(("127.0.0.1", options.port)) as listener:
        print(f"http://127.0.0.1:{listener.getsockname()[1]}", flush=True)
        try:
            with contextlib.suppress(KeyboardInterrupt):
                keep_workers(options.database, listener, max(options.workers, 1))
        finally:
            drop_arrays(prefix, below=float("inf"), but=set())


if __name__ == "__main__":
    main()
