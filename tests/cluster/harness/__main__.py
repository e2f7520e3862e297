"""Runs the test cluster until Ctrl-C or SIGTERM."""

import signal
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from harness.cluster import running

signal.signal(signal.SIGTERM, signal.default_int_handler)
with suppress(KeyboardInterrupt), TemporaryDirectory() as home, running(Path(home)) as cluster:
    print(f"export KUBECONFIG={cluster.kubeconfig}", flush=True)
    signal.pause()
