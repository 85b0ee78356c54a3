"""examples/semantic_search.py, with a daemon of its own.

A stand-in embeds the texts, unless AKD_TEST_MINILM is set.
"""

import http.client
import itertools
import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlencode

import pytest

pytestmark = pytest.mark.skipif(
    os.path.exists("/run/akd/akd.sock"), reason="needs a machine with no system daemon"
)

EXAMPLE = Path(__file__).parents[2] / "examples/semantic_search.py"
STAND_IN = """
import numpy as np

class SentenceTransformer(str):
    def encode(self, texts):
        return [np.random.default_rng([0, *text.encode()]).normal(size=384) for text in texts]
"""
# Enough for both of its arrays, and for a search of one tag to go to akd.
DOCUMENTS = 5200
TAGS = ("red", "green", "blue")
CLIENTS = 4
KILLS = int(os.environ.get("AKD_TEST_KILLS", "3"))


def text_of(number):
    return f"document number {number}"


class Service:
    def __init__(self, process, akctl):
        self.port = int(process.stdout.readline().rpartition(":")[2])
        self.akctl = akctl
        self.workers = set()

    def request(self, method, path, body=None):
        connection = http.client.HTTPConnection("127.0.0.1", self.port)
        try:
            connection.request(method, path, body and json.dumps(body))
            reply = connection.getresponse()
            return reply.status, reply.read()
        finally:
            connection.close()

    def add(self, documents):
        status, body = self.request("POST", "/documents", documents)
        assert status == 201, body
        return json.loads(body)["ids"]

    def search(self, text, **options):
        status, body = self.request("GET", "/search?" + urlencode({"q": text, **options}))
        assert status == 200, body
        answer = json.loads(body)
        self.workers.add(answer["worker"])
        return answer["results"]

    def kill_akd(self, unless):
        """Once it has answered some searches."""
        while not unless():
            status = json.loads(self.akctl("status", "--json").stdout or "{}")
            if status.get("jobs_done", 0) >= 20:
                os.kill(status["pid"], signal.SIGKILL)
                return
            time.sleep(0.02)


@pytest.fixture(scope="module")
def service(bin_dir):
    with tempfile.TemporaryDirectory(prefix="akd-") as home:
        environment = {**os.environ, "XDG_RUNTIME_DIR": home, "AKD_SOCKET": "", "AKD_AUTOSTART": ""}
        if not os.environ.get("AKD_TEST_MINILM"):
            Path(home, "sentence_transformers.py").write_text(STAND_IN)
            environment["PYTHONPATH"] = os.pathsep.join([home, *sys.path])

        def akctl(*words):
            command = [bin_dir / "akctl", *words]
            return subprocess.run(command, env=environment, capture_output=True, text=True)

        command = [sys.executable, EXAMPLE, f"{home}/documents.db", "--port=0", "--workers=2"]
        with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as main:
            try:
                service = Service(main, akctl)
                assert service.search("nothing yet") == []
                documents = [{"text": text_of(at), "tag": TAGS[at % 3]} for at in range(DOCUMENTS)]
                assert service.add(documents) == list(range(DOCUMENTS))
                yield service
            finally:
                main.terminate()
                main.wait()
                left = akctl("list", "--json").stdout
                akctl("stop")
        assert (main.returncode, json.loads(left)) == (0, [])


def test_a_search_keeps_to_its_tag_and_k(service):
    best, *rest = service.search(text_of(5191), k=7, tag="green")
    assert best == {"id": 5191, "score": pytest.approx(1), "tag": "green", "text": text_of(5191)}
    assert [each["tag"] for each in rest] == ["green"] * 6
    assert {each["tag"] for each in service.search(text_of(5191), tag="red")} == {"red"}
    assert service.search(text_of(5191), tag="mauve") == []


@pytest.mark.parametrize(
    ("method", "path", "body", "status"),
    [
        ("GET", "/search", None, 400),
        ("GET", "/search?q=a&k=-1", None, 400),
        ("GET", "/search?q=a&k=1001", None, 400),
        ("POST", "/documents", None, 400),
        ("POST", "/documents", {"text": "not in a list"}, 400),
        ("POST", "/documents", [{"text": 5}], 400),
        ("POST", "/documents", [{"text": "\ud800"}], 400),
        ("DELETE", "/documents/999999", None, 404),
    ],
)
def test_a_bad_request_is_refused(service, method, path, body, status):
    assert service.request(method, path, body)[0] == status


def keep_busy(service, client, should_stop):
    """Every answer is checked, and any worker must see at once what another has changed."""
    for turn in itertools.count():
        number, k = (client + turn * 37) % DOCUMENTS, 1 + turn % 20
        found = service.search(text_of(number), k=k, tag=TAGS[number % 3])
        assert (found[0]["id"], len(found)) == (number, k)
        if turn % 5 == 0:
            text = f"client {client} wrote this on turn {turn}"
            (added,) = service.add([{"text": text, "tag": "new"}])
            assert service.search(text)[0]["id"] == added
            assert service.request("DELETE", f"/documents/{added}")[0] == 204
            assert added not in [each["id"] for each in service.search(text)]
        if should_stop.is_set():
            return


def test_no_request_fails_while_akd_is_killed_and_new_workers_start_again(service):
    should_stop = threading.Event()
    with ThreadPoolExecutor(CLIENTS) as pool:
        clients = [pool.submit(keep_busy, service, at, should_stop) for at in range(CLIENTS)]
        try:
            for _ in range(KILLS):
                service.kill_akd(unless=lambda: any(each.done() for each in clients))
        finally:
            should_stop.set()
        for each in clients:
            each.result()

    # The first array died with akd, so the new workers must store it again.
    while len(service.workers) < 2:
        service.search("anything")
    old_workers = set(service.workers)
    for pid in old_workers:
        os.kill(pid, signal.SIGKILL)
    while any(Path(f"/proc/{pid}").exists() for pid in old_workers):
        time.sleep(0.01)
    assert service.search(text_of(5))[0]["id"] == 5
    assert service.workers > old_workers
