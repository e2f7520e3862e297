"""Certificates, made with openssl at test time."""

import base64
import os
from dataclasses import dataclass
from pathlib import Path

from harness.shell import call

KEYS = {
    "rsa": ["genrsa", "-traditional", "2048"],
    "pkcs8": ["genpkey", "-algorithm", "RSA"],
    "sec1": ["ecparam", "-name", "prime256v1", "-genkey"],
    "p521": ["ecparam", "-name", "secp521r1", "-genkey", "-noout"],
    "ed25519": ["genpkey", "-algorithm", "ed25519"],
}
CA = "basicConstraints=critical,CA:TRUE\nkeyUsage=critical,keyCertSign,digitalSignature"
CLIENT = "extendedKeyUsage=clientAuth"
SERVER = "subjectAltName=IP:127.0.0.1,DNS:localhost,DNS:kubernetes,DNS:cluster.invalid\nextendedKeyUsage=serverAuth"
ADMIN = "/O=system:masters/CN=kubernetes-admin"


@dataclass
class Pair:
    cert: Path
    key: Path

    def inline(self) -> dict[str, str]:
        return {"client-certificate-data": encoded(self.cert), "client-key-data": encoded(self.key)}


def issue(stem: Path, subject: str, extensions: str, by: Pair | None, key: str = "sec1") -> Pair:
    """With no issuer it signs itself; with no extensions it is X.509 v1."""
    pair = Pair(stem.with_suffix(".crt"), stem.with_suffix(".key"))
    pair.key.write_text(call("openssl", *KEYS[key]).stdout)
    stem.with_suffix(".ext").write_text(extensions)
    signer = ["-CA", by.cert, "-CAkey", by.key] if by else ["-signkey", pair.key]
    request, result = ["openssl", "req", "-new", "-key", pair.key, "-subj", subject], ["-days", 30, "-out", pair.cert]
    if extensions:
        sign = ["openssl", "x509", "-req", "-extfile", stem.with_suffix(".ext")]
        call(*sign, *signer, *result, input=call(*request).stdout)
    else:
        call(*request, "-x509v1", "-config", os.devnull, *signer, *result)
    return pair


def encoded(path: Path) -> str:
    return base64.b64encode(path.read_bytes()).decode()
