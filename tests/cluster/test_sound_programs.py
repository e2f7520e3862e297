"""A default search finds nothing in a program that has nothing wrong with it."""

import sys
from pathlib import Path

import pytest

from harness.search import explore, results

# It tries again after whatever a network or a busy apiserver can do.
# It names no version, so it expects no 410.
WAIT_FOR_NAMESPACE = """
import sys, time
from kubernetes import client, config, watch
from urllib3.exceptions import HTTPError

config.load_kube_config()
api = client.CoreV1Api()
selector = "metadata.name=default"
for attempt in range(10):
    try:
        for event in watch.Watch().stream(api.list_namespace, field_selector=selector, timeout_seconds=5):
            sys.exit(0)
    except client.ApiException as error:
        if error.status != 429 and error.status < 500:
            raise
    except HTTPError:
        pass
    time.sleep(1)
sys.exit(1)
"""


@pytest.mark.timeout(900)
def test_a_python_watch_with_a_timeout_and_no_version_passes(folder):
    Path("wait.py").write_text(WAIT_FOR_NAMESPACE)
    done = explore("--sandbox", "--offline", "-o", "found", "--", sys.executable, "wait.py")
    outcomes = results("found")
    assert any("watch-namespaces" in name for name in outcomes), outcomes
    assert (done.returncode, set(outcomes.values())) == (0, {"survived"}), done.stderr
