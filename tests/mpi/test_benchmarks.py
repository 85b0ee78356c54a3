"""The programs of bench/mpi, at a small size. They check their own answers."""

import pytest


def rows_of(done):
    return [line.strip("| ").split(" | ") for line in done.stdout.splitlines()[2:]]


def test_keys_travel_at_most_once_after_a_few_rounds(mpirun, bin_dir):
    done = mpirun("-n", 4, bin_dir / "mpi-traffic", 20, "uniform", "zipf", "all-equal")
    uniform, zipf, all_equal = rows_of(done)
    for _, _, rounds, _, _, _, shares_sent in uniform, zipf:
        assert 1 <= int(rounds) <= 4
        assert 0.5 < float(shares_sent) <= 1
    assert float(all_equal[-1]) == 0


def test_the_peers_sort(mpirun, bin_dir):
    if not (bin_dir / "mpi-race").exists():
        pytest.skip("needs Highway")
    done = mpirun("-n", 3, bin_dir / "mpi-race", 14, "uniform", "all-equal")
    assert [row[0] for row in rows_of(done)] == ["uniform", "all-equal"]
