"""`error_kind`, which tells programs why a dump or a tensor cannot be read."""

import os
import struct

import numpy as np
import pytest

from helpers.craft import classic

pytestmark = pytest.mark.sanitized

ONES = np.ones(4, np.float32)


def kinds(cli, path):
    """By operator, the kind of each problem of a dump or of its tensors."""
    found = {}
    for dump in cli.json("ls", path, status=2):
        for each in dump, *dump["tensors"]:
            assert ("error" in each) == ("error_kind" in each)
        found[dump["op_name"]] = [each["error_kind"] for each in (dump, *dump["tensors"]) if "error" in each]
    return found


def test_each_importer_gives_its_problems_a_kind(cli, tree):
    tree.add("fine", outputs=ONES)
    tree.put(tree.file_name("cut"), classic(outputs=ONES)[:-1])
    (tree.root / tree.file_name("link")).symlink_to("nowhere")
    os.mkfifo(tree.root / tree.file_name("pipe"))
    os.truncate(tree.put(tree.file_name("huge"), struct.pack("<Q", 17 << 20)), 18 << 20)
    tree.put(tree.file_name("table") + ".csv", "no header")
    tree.put("strings.npy", np.array(["a"]))
    tree.put("noise.npy", "noise")
    tree.put("golden.0.123.pb", b"")
    tree.put("view.tdump", "short")
    assert kinds(cli, tree) == {
        "fine": [],
        "cut": ["damaged"],
        "link": ["missing"],
        "pipe": ["unreadable"],
        "huge": ["too_large"],
        "table": ["damaged"],
        "strings": ["unsupported"],
        "noise": ["damaged"],
        "golden": ["damaged"],
        "view.tdump": ["damaged"],
    }


def test_a_named_file_that_is_no_dump_is_unsupported(cli, tree):
    assert kinds(cli, tree.put("notes.txt", "Nothing but some text.")) == {"notes.txt": ["unsupported"]}
