"""What the tests share that hold other codecs against the generated C++."""

import subprocess


def ask_cpp(build, message, blobs):
    requests = "".join(f"{message.schema.namespace}::{message.name} {blob.hex()}\n" for blob in blobs)
    program = build / "tests" / "codegen" / "cpp-codec"
    return subprocess.run([program], input=requests, capture_output=True, text=True, check=True).stdout.splitlines()


def mutated(blob, chance):
    data = bytearray(blob)
    for _ in range(chance.choice((1, 1, 2, 3))):
        at, size = chance.randrange(len(data) + 1), chance.choice((1, 1, 2, 4, 8))
        part, elsewhere = data[at : at + size], chance.randrange(len(data) + 1)
        nudged = bytes((byte + chance.choice((1, -1))) % 256 for byte in part[:1]) + part[1:]
        copied = data[elsewhere : elsewhere + size]
        forms = (nudged, nudged, nudged, copied, chance.randbytes(size), bytes(size), b"\xff" * size, b"", part * 2)
        data[at : at + size] = chance.choice(forms)
    return bytes(data)
