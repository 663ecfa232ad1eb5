"""Oversized files, and a process that cannot afford to read them."""

import struct
import zipfile

CAPPED = """
import resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (3 << 30, 3 << 30))
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
import likelymap as lm
for name in sys.argv[1:]:
    try:
        lm.inspect(name)
        print("accepted")
    except lm.InputError as error:
        print(error)
"""


def claiming(path, count):
    """A zip whose directory says that each member unpacks to 3 GB."""
    with zipfile.ZipFile(path, "w") as archive:
        for number in range(count):
            archive.writestr(f"{number}.csv", "x")
    head, *entries = path.read_bytes().split(b"PK\x01\x02")
    entries = [entry[:20] + struct.pack("<I", 3 << 30) + entry[24:] for entry in entries]
    path.write_bytes(b"PK\x01\x02".join([head, *entries]))
