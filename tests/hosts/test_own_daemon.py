"""The daemon that one of a user's processes starts costs the others nothing, and keeps their
names."""

import os
import re

import pytest

PRELUDE = """set -e -o pipefail
    pid() { akctl status | sed -n 's/^akd .*pid \\([0-9]*\\),.*/\\1/p'; }
    await() { until "$@" >/dev/null 2>&1; do sleep 0.02; done; }
    has_ended() { ! grep -qs '^State:.[^Z]' /proc/$1/status; }
"""


def output_of(as_user, script):
    done = as_user(PRELUDE + script)
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


# What the daemon inherits, as a process's own view of it.
STATE = """state() {
    cat /proc/$1/limits
    cut -d' ' -f19,41 /proc/$1/stat
}"""
QUOTA = """mkdir /sys/fs/cgroup/cpu
    echo 50000 100000 | tee /sys/fs/cgroup/cpu.max >/sys/fs/cgroup/cpu/cpu.max
    trap 'rm -r /sys/fs/cgroup/*' EXIT"""
needs_cpus = pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two CPUs")
needs_priority = pytest.mark.skipif(os.nice(0) == 19, reason="needs a nice level below 19")


@pytest.mark.parametrize(
    ("restriction", "is_replaced"),
    [
        ("ulimit -v 2000000", True),
        ("ulimit -d 2000000", True),
        ("ulimit -t 100", True),
        ("ulimit -f 1000", True),
        ("ulimit -n 64", True),
        ("ulimit -u 200", True),
        ("ulimit -Ss 1024", True),
        pytest.param("renice -n 19 $BASHPID", True, marks=needs_priority),
        ("chrt --idle -p 0 $BASHPID", True),
        pytest.param(QUOTA, True, marks=needs_cpus, id="quota"),
        ("ulimit -Sv 2000000 -St 100", False),
        ("chrt --batch -p 0 $BASHPID", False),
        (f"taskset -cp {min(os.sched_getaffinity(0))} $BASHPID", False),
    ],
)
def test_later_clients_do_not_inherit_the_first_ones_limits(as_user, restriction, is_replaced):
    script = f"""{STATE}
        describe() {{ state $(pid); akctl status | grep -E '^(threads|limit)'; }}
        akctl list >/dev/null
        describe >/tmp/free
        akctl stop
        restricted() {{ ( {{ {restriction}
            }} >/dev/null; "$@" ) }}
        seq 3 | restricted akctl put kept
        first=$(pid)
        akctl get kept
        second=$(pid)
        describe | diff /tmp/free - >&2
        restricted akctl get kept
        [ $(pid) = $second ]
        [ $first = $second ] && echo same || {{ await has_ended $first; echo replaced; }}"""
    assert output_of(as_user, script) == [*"123123", "replaced" if is_replaced else "same"]


def test_no_name_is_missing_while_a_daemon_is_replaced(as_user):
    script = """(ulimit -t 100; for name in $(seq 30); do echo $name | akctl put $name; done)
        for name in $(seq 30); do
            (ulimit -t $((100 + name)); akctl get $name) &
        done
        wait"""
    assert sorted(map(int, output_of(as_user, script))) == list(range(1, 31))


def test_a_stopped_daemon_that_cannot_be_replaced_keeps_its_names(as_user):
    script = """(ulimit -t 100; echo 7 | akctl put kept)
        old=$(pid)
        kill -STOP $old
        akctl get kept >/dev/null 2>&1 &
        successors() { grep -ls '^[0-9]* (akd) [^Z]' /proc/[0-9]*/stat | grep -v /$old/; }
        await successors
        await eval '! successors'
        kill -CONT $old
        wait
        akctl get kept
        await has_ended $old"""
    assert output_of(as_user, script) == ["7"]


def test_a_bare_path_and_a_short_lived_tmpdir_fail_nobody(as_user):
    script = """mkdir /tmp/brief
        echo 1 | PATH=/nowhere TMPDIR=/tmp/brief /run/prefix/bin/akctl put first
        rmdir /tmp/brief
        seq 100 | akctl reduce sum --device sim"""
    assert output_of(as_user, script) == ["5050"]


def test_a_daemon_whose_folder_was_removed_leaves_its_successors_socket_alone(as_user):
    script = """echo 1 | akctl put old
        old=$(pid)
        kill -STOP $old
        rm -r /tmp/akd-*
        echo 2 | akctl put new
        kill -TERM $old
        kill -CONT $old
        await has_ended $old
        akctl get new"""
    assert output_of(as_user, script) == ["2"]


def test_a_daemon_whose_folder_was_removed_gives_its_names_to_its_successor(as_user):
    script = """echo 1 | akctl put old
        echo 2 | akctl put both
        old=$(pid)
        kill -STOP $old
        rm -r /tmp/akd-*
        echo 3 | akctl put both
        kill -CONT $old
        await has_ended $old
        akctl get old
        akctl get both"""
    assert output_of(as_user, script) == ["1", "3"]


def test_a_daemon_that_its_successor_refuses_can_still_be_reached(as_user):
    script = """seq 200000 | akctl put large
        old=$(pid)
        kill -STOP $old
        rm -r /tmp/akd-*
        echo memory = 1M >/tmp/akd.conf
        XDG_CONFIG_HOME=/tmp akctl list >/dev/null
        kill -CONT $old
        await eval 'akctl status | grep "^other akd .*pid $old$"'
        akctl get large --socket /tmp/akd-*/pid-$old.sock | wc -l"""
    assert output_of(as_user, script) == ["200000"]


def test_a_daemon_with_nothing_to_keep_ends_with_its_folder(as_user):
    script = """akctl list >/dev/null
        old=$(pid)
        mv /tmp/akd-* /run/user
        await has_ended $old
        ls /tmp"""
    assert output_of(as_user, script) == []


def test_names_outlast_a_logout_and_are_shared_with_cron(as_user):
    script = """login=/run/user/$UID
        mkdir $login
        echo 1 | XDG_RUNTIME_DIR=$login akctl put kept
        akctl get kept
        first=$(pid)
        mv $login /run/user/gone
        await akctl status
        akctl get kept
        kill -STOP $first
        mkdir $login
        export XDG_RUNTIME_DIR=$login
        akctl get kept &
        await eval "ls -l /proc/$!/fd | grep socket"
        kill -CONT $first
        wait
        await eval 'akctl status | grep "^socket *$login/"'
        [ $(pid) = $first ]"""
    assert output_of(as_user, script) == ["1", "1", "1"]


def test_a_starter_that_is_stopped_holds_nobody_up(as_user):
    script = """mkdir -m 700 /tmp/akd-$UID
        exec 9</tmp/akd-$UID
        flock 9
        echo 1 | akctl sort --device cpu 9<&-"""
    assert output_of(as_user, script) == ["1"]


def test_a_batch_job_has_its_own_names_and_a_missing_one_says_so(as_user):
    script = """echo 1 | SLURM_JOB_ID=11 akctl put mine
        AKD_SOCKET=$(akctl get mine 2>&1 | grep -o '/tmp/[^ ]*') akctl get mine
        SLURM_JOB_ID=12 akctl get mine
        SLURM_JOB_ID=11 AKD_ISA=baseline akctl get mine"""
    done = as_user(script)
    assert done.stdout == "1\n1\n"
    assert "in batch job 12, which has names of its own" in done.stderr
    assert "your akd at /tmp/akd-" in done.stderr


def test_a_stopped_daemon_is_not_listed_as_another(as_user):
    script = """echo 7 | akctl put kept
        kill -STOP $(pid)
        akctl status 2>&1"""
    done = as_user(PRELUDE + script)
    assert re.fullmatch(r"akctl: akd \(process \d+\) is stopped: .*\n", done.stdout)


def test_a_daemon_of_another_version_is_seen_and_can_be_stopped(as_user):
    socket = "/tmp/akd-$UID/0.0.9-00000000.sock"
    script = f"""mkdir -m 700 /tmp/akd-$UID
        akd --detach --socket {socket}
        echo 1 | akctl put "an array" --socket {socket}
        akctl status
        akctl list >/dev/null
        akctl status | grep ^other
        akctl stop
        akctl stop --socket {socket}
        akctl stop"""
    done = as_user(script)
    socket = socket.replace("$UID", r"\d+")
    other = (
        rf"akctl: another akd of yours is running, with pid \d+: reach it with --socket {socket}"
    )
    none = "akctl: no akd is running at .*"
    dropped = 'akctl: dropped the named array "an array"'
    assert re.fullmatch("\n".join([other, none, other, dropped, none, ""]), done.stderr)
    assert re.fullmatch(rf"other akd  {socket}, pid \d+\n", done.stdout)
