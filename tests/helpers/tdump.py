"""Makes .tdump files of the newest layout for tests."""

import struct

INT4, INT16, FLOAT32, BFLOAT16, HIFLOAT4, FLOAT4_PAIR = 0, 2, 7, 8, 9, 20


def view(tree, serial, code, shape, offset, raw_shape, payload):
    """Adds the output of task `serial`, at that time, as a view of raw tensor 11."""

    def extents(numbers):
        return struct.pack(f"<{len(numbers)}q", *numbers).ljust(48, b"\0")

    head = struct.pack("<BxH4xI6ii32xQ", 1, 816, serial, 0, serial, 0, 0, code, 11, len(shape), serial)
    head += extents(shape) + extents(offset) + extents(raw_shape)
    return tree.put(f"{serial}_0_0_0_0_11_{serial}_type_output0.tdump", head.ljust(816, b"\0") + payload)
