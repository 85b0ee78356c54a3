"""An ordinary user on a stingy machine gets right answers, or hears what is lacking."""

import re

import pytest


def test_the_daemon_starts_and_serves_megabytes(as_user):
    done = as_user("""set -e -o pipefail
        seq 1000000 -1 1 | akctl sort --device cpu | cmp - <(seq 1000000)
        seq 1000000 | akctl put numbers
        akctl get numbers | akctl reduce sum --device cpu
        seq 1000 | akctl reduce sum --device sim
        stat -c %a /tmp/akd-$UID
        akctl stop""")
    assert (done.stdout, done.returncode) == ("500000500000\n500500\n700\n", 0)
    assert done.stderr == 'akctl: dropped the named array "numbers"\n'


def test_with_nowhere_for_a_socket_auto_does_without_and_cpu_says_why(as_user):
    script = """head -c 40M /dev/zero | tr '\\0' '\\1' | akctl reduce sum --dtype u8
                echo 1 | akctl sort --device cpu"""
    done = as_user(script, tmp="ro")
    assert done.stdout == f"{40 << 20}\n"
    assert re.search(r"/tmp/akd-\d+ for akd's socket: Read-only file system", done.stderr)
    assert "XDG_RUNTIME_DIR" in done.stderr


@pytest.mark.parametrize(
    ("flag", "limits", "lack"),
    [("-n", range(5, 33), "too many open"), ("-u", range(1, 17), "ulimit -u")],
    ids=["descriptors", "processes"],
)
def test_under_each_low_limit_a_job_is_right_or_says_what_is_lacking(as_user, flag, limits, lack):
    # The daemon inherits the limit, and has two threads on any machine.
    script = """export XDG_CONFIG_HOME=/tmp
        echo threads = 2 >/tmp/akd.conf
        seq 3 -1 1 >/tmp/numbers
        exec </tmp/numbers
        ulimit {} {}
        exec akctl sort --device cpu"""
    refused = []
    for limit in limits:
        done = as_user(script.format(flag, limit))
        if done.stdout != "1\n2\n3\n":
            assert (done.returncode, lack in done.stderr.lower()) == (1, True), (limit, done.stderr)
            refused.append(limit)
    assert limits[0] in refused
    assert limits[-1] not in refused
