"""Hints for number types and checksums as other languages spell them.

The nearest spelling would mislead here: `u24` is nearest to `u64`, `u32be` to `u32`, and `crc32c` to `crc32`.
"""

import re
from collections.abc import Collection

_NUMBER = re.compile(
    r"_*(?P<before>be|le)?_?(?P<kind>u|uint|i|s|int|sint|f|float|bf|bfloat)?(?P<bits>\d{1,3})(_t)?_?(?P<after>be|le)?"
)
_C_NAMES = {"byte": "u8", "half": "f16", "float": "f32", "double": "f64"}
_OF_UNSTATED_WIDTH = ("int", "uint", "long", "short", "unsigned", "size_t", "usize")
_LETTERS = {None: "u", "uint": "u", "s": "i", "int": "i", "sint": "i", "float": "f", "bfloat": "bf"}
_OWN = ("u8", "u16", "u32", "u64", "i8", "i16", "i32", "i64", "f32", "f64")
_IN_PROTOBUF = {"u32": "uint32", "u64": "uint64", "i32": "int32", "i64": "int64", "f32": "float", "f64": "double"}
_CHECKSUM = re.compile(r"crc|sum|adler|fletcher|hash|md5|sha")


def checksum_hint(name: str) -> str | None:
    """What to write instead of a function that looks like a checksum. It never is another checksum."""
    if name.lower().replace("_", "") == "crc32":
        return "did you mean 'crc32'?"
    hint = "only zlib's CRC-32 is built in; make any other a plain integer, and compute it in your own code"
    return hint if _CHECKSUM.search(name.lower()) else None


def has_odd_width(name: str) -> bool:
    """Whether it names an integer of a width that there is none of."""
    found = _NUMBER.fullmatch(name.lower())
    is_integer = found and found["kind"] in ("u", "uint", "i", "s", "int", "sint")
    return bool(found and is_integer and int(found["bits"]) not in (8, 16, 32, 64))


def number_hint(name: str, available: Collection[str] = _OWN) -> str | None:
    """What to write instead of `name`, if that looks like a number type. It never has another width, sign or order."""
    if name in _OF_UNSTATED_WIDTH:
        return f"state the width: {', '.join(each for each in available if each[-1].isdigit())}"
    found = _NUMBER.fullmatch(_C_NAMES.get(name, name).lower())
    if not found or not (found["kind"] or found["before"]):
        return None
    bits, kind = int(found["bits"]), _LETTERS.get(found["kind"], found["kind"])
    same = next((each for each in (f"{kind}{bits}", _IN_PROTOBUF.get(f"{kind}{bits}")) if each in available), None)
    order = {"be": "big", "le": "little"}.get(found["before"] or found["after"])
    if available is not _OWN:
        return f"did you mean '{same}'?" if same and not order else f"expected one of: {', '.join(available)}"
    if same and order:
        return f"write '{same}' in a file with 'endian: {order}'; import a struct that has the other byte order"
    if same:
        return f"did you mean '{same}'?"
    if kind in ("f", "bf"):
        return "floats are f32 and f64; keep the bits of any other in an integer of its width"
    whole_bytes = f", or 'array({bits // 8}) u8'" if bits % 8 == 0 else ""
    return f"integers have 8, 16, 32 or 64 bits; for {bits}, use a bit field{whole_bytes}"
