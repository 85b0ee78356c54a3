"""A machine of the test's own, with an installed akd and an ordinary user."""

import os
import subprocess

import pytest

# It all happens in namespaces of the test's own, whose end also ends any daemon.
NAMESPACES = ["unshare", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"]
# A limit on processes counts all of a user's, so no two runs may share one.
USER = 61_000 + os.getpid() % 4000
MACHINE = f"""
set -e
mount -t tmpfs run /run
mkdir /run/home /run/prefix
install -d -o {USER} /run/user
mount -t tmpfs -o uid={USER} cgroup /sys/fs/cgroup
cp -R bin lib* /run/prefix
chmod -R a+rX /run/prefix
cd /
mount -t tmpfs -o ro,uid={USER} home /run/home
mount -t tmpfs -o size=4k shm /dev/shm
mount -t tmpfs -o "$1" tmp /tmp
exec setpriv --reuid {USER} --regid {USER} --clear-groups bash -c "$2"
"""
VARIABLES = {"PATH": "/run/prefix/bin:/usr/sbin:/usr/bin:/sbin:/bin", "HOME": "/run/home"}


@pytest.fixture(scope="session")
def as_user(prefix):
    """Runs a script with no XDG_RUNTIME_DIR, a read-only home and one page of /dev/shm."""

    def run(script, tmp="rw"):
        command = [*NAMESPACES, "sh", "-c", MACHINE, "sh", tmp, script]
        return subprocess.run(
            command, cwd=prefix, env=VARIABLES, capture_output=True, text=True, timeout=600
        )

    if (tried := run("true")).returncode:
        pytest.skip(f"needs root, with namespaces: {tried.stderr}")
    return run
