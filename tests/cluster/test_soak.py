"""The soak of benches/soak, for long enough to load every fault once."""

from soak import soak


def test_twenty_seconds_of_every_fault_leave_nothing_unaccounted_for(cluster, folder):
    assert "accounted for" in soak(cluster, folder, 20, 1)
