"""The generator as other people get it: installed with pip, and run by their own Meson project on PNG."""

import os
import shutil
import struct
import subprocess
import sys
import zlib
from pathlib import Path

import pytest

from datadump_gen import MessageError, decode, encode

DEPTHS = {0: (1, 2, 4, 8, 16), 2: (8, 16), 3: (1, 2, 4, 8), 4: (8, 16), 6: (8, 16)}  # by type of colour


def chunk(tag, value):
    return struct.pack(">I", len(value)) + tag + value + struct.pack(">I", zlib.crc32(tag + value))


def image(*extra_chunks, colour=0, depth=8):
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", 3, 2, depth, colour, 0, 0, 0))
    pixels = zlib.compress(b"\0\0\1\0" * 2)
    data = chunk(b"IDAT", pixels[:5]) + chunk(b"IDAT", pixels[5:])
    return b"\x89PNG\r\n\x1a\n" + header + b"".join(extra_chunks) + data + chunk(b"IEND", b"")


def sound_images():
    """Every type of colour at each of its depths. The schema does not look into the pixels."""
    palette, others = chunk(b"PLTE", bytes(6)), [chunk(b"gAMA", bytes(4)), chunk(b"tEXt", b"a\0b")]
    return [
        image(*others, *[palette] * (colour == 3), colour=colour, depth=depth)
        for colour, depths in DEPTHS.items()
        for depth in depths
    ]


def corrupt_images():
    sound = image()
    return [
        *(sound[:at] + bytes([sound[at] ^ 0x80]) + sound[at + 1 :] for at in range(len(sound))),
        sound.replace(b"\r\n", b"\n"),  # as a transfer in text mode leaves it
        sound[:33] + sound[-12:],  # no pixels
        *(image(colour=colour) for colour in (1, 9)),
        *(image(depth=depth) for depth in (0, 3, 99)),
    ]


def run(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def test_a_meson_project_builds_with_the_installed_generator_and_follows_its_schema(root, tmp_path):
    package = shutil.copytree(root / "codegen", tmp_path / "package")
    project = shutil.copytree(Path(__file__).parent / "png", tmp_path / "their project")
    venv, build = tmp_path / "venv", tmp_path / "build"
    environment = {"PATH": f"{venv / 'bin'}{os.pathsep}{os.environ['PATH']}", "HOME": str(tmp_path)}
    run(sys.executable, "-m", "venv", "--system-site-packages", "--without-pip", venv)
    offline = ("--no-build-isolation", "--no-deps", "--no-index")
    run(venv / "bin" / "python", "-m", "pip", "install", *offline, package, env=environment)
    shutil.rmtree(package)
    run("meson", "setup", "--buildtype=plain", build, project, env=environment)
    run("ninja", "-j1", "-C", build, env=environment)

    def copy(data):
        result = subprocess.run([build / "png-copy"], input=data, capture_output=True)
        return result.stdout, result.stderr.decode().strip()

    for data in sound_images():
        assert copy(data) == (data, "3x2")
    for data in corrupt_images():
        assert copy(data)[0] == b""
    assert copy(image(colour=3)) == (b"", "palette at byte 8: a required tag is missing")
    assert copy(image()[:-1] + b"\0")[1].startswith("frame[3].crc at byte ")

    assert "no work to do" in run("ninja", "-C", build, env=environment)
    schema = project / "png.yaml"
    schema.write_text(schema.read_text().replace("width: u32 in 1..0x7FFFFFFF", "width: u32 in 1..2"))
    run("ninja", "-j1", "-C", build, env=environment)
    assert copy(image()) == (b"", "header.width at byte 16: 3 is not in 1..2")


def test_the_python_codec_rewrites_sound_images_and_refuses_corrupt_ones(png):
    for data in sound_images():
        assert encode(png, decode(png, data)) == data
    for data in corrupt_images():
        with pytest.raises(MessageError):
            decode(png, data)
