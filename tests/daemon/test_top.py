"""`akctl top`, as a user sees it in tmux."""

import re
import shutil
import subprocess
import sys
import unicodedata
from contextlib import ExitStack, contextmanager

import pytest

CLIENT = "import akd\nakd.sort([2, 1], device='cpu')\nprint(flush=True)\ninput()\n"
PROMPT = "ready>"


class Terminal:
    def __init__(self, service):
        self.service = service

    def tmux(self, *words):
        return self.service.run("tmux", "-u", "-f", "/dev/null", "-S", "tmux.sock", *words)

    def type(self, *keys):
        self.tmux("send-keys", *keys)

    def lines(self):
        return self.tmux("capture-pane", "-p").rstrip().splitlines()

    def wait_for(self, condition):
        def look():
            lines = self.lines()
            return lines if lines and condition(lines) else None

        return self.service.wait_until(look)

    def wait_for_line(self, pattern, wider_than):
        def look():
            return [s for s in self.lines() if re.search(pattern, s) and width(s) > wider_than]

        return self.service.wait_until(look)[0]

    def start_top(self):
        """With this interval, only a key or a resize brings another frame."""
        self.type(f"{self.service.bin_dir}/akctl top --interval 1000", "Enter")
        return self.wait_for(lambda lines: lines[-1].startswith("JOB"))

    def run(self, command):
        """Gives the one line that a command prints, once the shell is back."""
        self.wait_for(lambda lines: lines[-1].endswith(PROMPT))
        self.type(f'echo "=$({command})"', "Enter")
        lines = self.wait_for(lambda lines: lines[-1] == PROMPT and lines[-2].startswith("="))
        return lines[-2][1:]


@pytest.fixture
def terminal(service):
    if not shutil.which("tmux"):
        pytest.skip("needs tmux: scripts/install-packages test")
    service.start()
    made = Terminal(service)
    # Unlike bash, this shell leaves the terminal's mode as it finds it.
    made.tmux("new-session", "-d", "-x", "90", "-y", "24", f"env 'PS1={PROMPT} ' sh -i")
    try:
        made.wait_for(lambda lines: lines == [PROMPT])
        yield made
    finally:
        made.tmux("kill-server")


@contextmanager
def client(service, *words):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    command = [sys.executable, *words]
    with subprocess.Popen(command, env=service.environment, cwd=service.folder, **pipes) as process:
        process.stdout.readline()
        try:
            yield
        finally:
            process.communicate(b"\n")


def width(line):
    return sum(1 + (unicodedata.east_asian_width(letter) == "W") for letter in line)


@pytest.mark.parametrize(("key", "status"), [("q", "0"), ("C-c", "130"), ("C-z", "148")])
def test_top_is_left_with_the_terminal_as_it_was(terminal, key, status):
    mode = terminal.run("stty -g | cksum")
    terminal.start_top()
    terminal.type("x", key)
    assert terminal.run("echo $? $(stty -g | cksum)") == f"{status} {mode}"
    if key == "C-z":
        terminal.type("fg", "Enter")
        terminal.wait_for(lambda lines: lines[-1].startswith("JOB"))
        terminal.type("q")
        assert terminal.run("echo $? $(stty -g | cksum)") == f"0 {mode}"


def test_python_clients_show_their_scripts_and_long_names_are_cut_cleanly(service, terminal):
    long = "検索" * 9 + ".py"
    (service.folder / "shop").mkdir()
    for path in "shop/worker.py", "shop/__main__.py", long:
        (service.folder / path).write_text(CLIENT)
    with ExitStack() as clients:
        for words in ["shop/worker.py"], ["-m", "shop"], [long], ["-c", CLIENT]:
            clients.enter_context(client(service, *words))
        names = [line.split()[-1] for line in terminal.start_top() if line]
        assert {"worker.py", "shop"} < set(names)
        assert any(name.startswith("python") for name in names)

        # The cut falls within a wide character at one of these, and between two at the other.
        for columns in 74, 77:
            terminal.tmux("resize-window", "-x", str(columns))
            cut = terminal.wait_for_line(r"検索\w*\.\.\.$", wider_than=columns - 2)
            assert long.startswith(cut.split()[-1].rstrip("."))
            assert width(cut) <= columns

        terminal.tmux("resize-window", "-x", "30", "-y", "6")
        lines = terminal.wait_for(lambda lines: lines[0].endswith("...") and len(lines) == 5)
        assert lines[0].startswith("akd ")
