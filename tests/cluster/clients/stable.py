"""Replaces what varies from run to run in an error with fixed values that look like the real ones."""

import re

REPLACEMENTS = [
    # klog's prefix, and that of Go's own log.
    (r"(?m)^[IWEF]\d{4} [\d:.]+ +\d+ \S+\] ", ""),
    (r"(?m)^\d{4}/\d\d/\d\d [\d:]+ ", ""),
    (r"trial-[0-9a-f]{8}", "default"),
    (r"127\.0\.0\.1:\d+->", "CLIENT->"),
    (r"(127\.0\.0\.1:|localhost:|port=)\d+", r"\g<1>6443"),
    (r"CLIENT->", "127.0.0.1:50000->"),
    (r"('127\.0\.0\.1', )\d+", r"\g<1>6443"),
    (r"\b0x[0-9a-f]{6,}", "0x7f0000000000"),
    (r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", "00000000-0000-0000-0000-000000000000"),
    (r"\d{4}-\d\d-\d\dT[\d:.]+(Z|[+-]\d\d:\d\d)", "2025-01-01T00:00:00Z"),
    (r"\w{3}, \d\d \w{3} \d{4} [\d:]{8} GMT", "Wed, 01 Jan 2025 00:00:00 GMT"),
    (r"\w{3} \w{3} \d\d [\d:]{8} \w+ \d{4}", "Wed Jan 01 00:00:00 UTC 2025"),
    (r"\b\d{10}\b", "1735689600"),
    (r"(resourceVersion=|resource version: |current: |timeoutSeconds=)\d+", r"\g<1>1"),
    (r"(resource version: 1) \(\d+\)", r"\1 (2)"),
    (r"timeout=\d+m\d+s", "timeout=5m0s"),
    (r"[\w./-]*(k8s.io/client-go@)", r"\1"),
    (r"[\w./-]*/(site-packages/)", r"\1"),
    (r"(received \d+ of )\d+", r"\g<1>100"),
    (r'"/[^"]*/(gadget.json")', r'"\1'),
    (r"sha256/\S+", "sha256/HASH"),
    (r"eyJ[\w-]{20,}", "TOKEN"),
    (r"\d+ (more expected|seconds ago|seconds in the future)", r"1 \1"),
    (r"(?i)(content-length\W+)\d+", r"\g<1>1"),
    (r"[\w./-]*?(\w+\.c):\d+", r"\1:1"),
    (r"timeout=\d\.\d+", "timeout=5"),
    (r"\b[0-9A-F]{16}:error", "0000000000000000:error"),
]


def stable(text: str) -> str:
    """A client that retries says the same again, so each line is kept only once."""
    for pattern, replacement in REPLACEMENTS:
        text = re.sub(pattern, replacement, text)
    lines = (line.rstrip() for line in text.splitlines())
    return "\n".join(dict.fromkeys(line for line in lines if line))
