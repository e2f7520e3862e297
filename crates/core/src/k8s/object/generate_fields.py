"""Prints fields.txt from the Go modules k8s.io/api and k8s.io/apimachinery.

Run it to take up a new release of Kubernetes; `go mod download -json` tells the two folders:

    python3 generate_fields.py API_FOLDER APIMACHINERY_FOLDER > fields.txt
"""

import re
import sys
from pathlib import Path
from typing import NamedTuple

HEADER = """\
# The names of the protobuf fields of the built-in kinds, two levels deep. Made by generate_fields.py.
# Each line is: apiVersion, kind, a top-level field, then its own fields, or `map` if it is one."""
MESSAGE = re.compile(r"^message (\w+) \{(.*?)^\}", re.MULTILINE | re.DOTALL)
FIELD = re.compile(r"^\s+(optional|repeated|map<.*>) (?:(\S+) )?(\w+) = (\d+);", re.MULTILINE)


class Field(NamedTuple):
    shape: str
    type: str
    name: str
    number: str

    def __str__(self) -> str:
        return f"{self.number}={self.name}"


def read_messages(proto: Path) -> dict[str, list[Field]]:
    bodies = MESSAGE.findall(proto.read_text())
    return {name: [Field(*found) for found in FIELD.findall(body)] for name, body in bodies}


def read_api_version(folder: Path) -> str:
    group = re.findall(r'GroupName = "(.*)"', (folder / "register.go").read_text())[0]
    return f"{group}/{folder.name}".lstrip("/")


def main(api: Path, apimachinery: Path) -> None:
    print(HEADER)
    meta = read_messages(apimachinery / "pkg/apis/meta/v1/generated.proto")
    print("* * 1=metadata", *meta["ObjectMeta"])
    for proto in sorted(api.glob("*/v*/generated.proto")):
        if not re.fullmatch(r"v\d+", proto.parent.name):
            continue
        messages = read_messages(proto)
        for kind, fields in messages.items():
            is_object = fields and fields[0].type.endswith(".ObjectMeta")
            if not is_object or kind.endswith(("Spec", "Review")):
                continue
            for field in fields[1:]:
                inner: list[str] = []
                if field.shape.startswith("map"):
                    inner = ["map"]
                elif field.shape == "optional":
                    inner = [str(each) for each in messages.get(field.type, [])]
                print(read_api_version(proto.parent), kind, field, *inner)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
