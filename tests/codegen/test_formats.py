"""Formats of other people, against bytes that their programs write or accept. All three codecs must rewrite them."""

import shutil
import struct
import subprocess
from pathlib import Path

import pytest

from datadump_gen import decode, encode, load_schema
from helpers import codecs

FORMATS = Path(__file__).parent / "formats"
needs_tshark = pytest.mark.skipif(not shutil.which("tshark"), reason="needs tshark; run tools/dev extras")


@pytest.fixture
def rewritten(build, tmp_path):
    """Decodes bytes, after seeing that each codec writes them again as they are."""

    def check(name, *blobs):
        schema = load_schema(FORMATS / f"{name}.yaml")
        questions, answers = [(schema.root, blob) for blob in blobs], [f"ok {blob.hex()}" for blob in blobs]
        assert [codecs.ask_python(*question) for question in questions] == answers
        assert codecs.ask([build / "tests/codegen/cpp-codec"], questions) == answers
        assert codecs.ask([codecs.build_c_codec([schema], tmp_path / name, "cc")], questions) == answers
        return [decode(schema, blob) for blob in blobs]

    return check


def capture_of(*packets):
    """A pcapng file, written through its schema."""
    blocks = [
        {"section": {"length": -1, "options": [{"program": "ours"}]}},
        {"interface": {"link_type": 1, "name": "eth0"}},
    ]
    blocks += [{"packet": {"data": each, "original_length": len(each), "comments": ["odd"]}} for each in packets]
    return encode(load_schema(FORMATS / "pcapng.yaml"), {"blocks": blocks})


def dissect(capture, *fields):
    command = ["tshark", "-r", "-", "-T", "fields", *(word for field in fields for word in ("-e", field))]
    output = subprocess.run(command, input=capture, capture_output=True, check=True).stdout.decode()
    return [line.split("\t") for line in output.splitlines()]


def test_netlink_as_the_kernels_headers_lay_it_out(rewritten, tmp_path):
    subprocess.run(["cc", FORMATS / "netlink_link.c", "-o", tmp_path / "write"], check=True)
    flagged, bare = rewritten(
        "netlink", *(subprocess.check_output([tmp_path / "write", *more]) for more in ([], ["x"]))
    )
    info = {"info": {"kind": "vlan", "vlan": {"id": 12, "protocol": [0x81, 0]}}}
    unknown = {"unknown": {"tag": 16, "big_endian": False, "nested": False, "value": "06"}}
    assert (flagged["kind"], flagged["sequence"], flagged["link"]["index"]) == ("new_link", 77, 4)
    assert flagged["link"]["attributes"] == [{"name": "eth0.12"}, {"mtu": 1500}, unknown, info]
    assert bare["link"]["attributes"][-1] == info | {"frame": {"nested": False}}


def test_lldp_as_scapy_writes_it(rewritten):
    lldp = pytest.importorskip("scapy.contrib.lldp", reason="needs scapy; run tools/dev extras")
    parts = [
        lldp.LLDPDUChassisID(subtype=4, id="02:00:00:00:00:2a"),
        lldp.LLDPDUPortID(subtype=5, id=b"eth0"),
        lldp.LLDPDUTimeToLive(ttl=120),
        lldp.LLDPDUSystemName(system_name=b"n" * 300),  # its length reaches into the byte of the tag
        lldp.LLDPDUManagementAddress(
            management_address_subtype=1, management_address=b"\xc0\0\2\1", interface_number=3
        ),
        lldp.LLDPDUGenericOrganisationSpecific(org_code=0x0080C2, subtype=1, data=b"\0\x0c"),
        lldp.LLDPDUEndOfLLDPDU(),
    ]
    lldp.conf.contribs["LLDP"].strict_mode_disable()  # which lets each part be built alone
    [unit] = rewritten("lldp", b"".join(map(bytes, parts)))
    assert unit["entries"] == [
        {"chassis": {"subtype": 4, "mac": [2, 0, 0, 0, 0, 42]}},
        {"port": {"subtype": 5, "name": "eth0"}},
        {"seconds_to_live": 120},
        {"system_name": "n" * 300},
        {"management": {"family": 1, "ipv4": [192, 0, 2, 1], "numbering": 1, "interface": 3, "object_id": ""}},
        {"extension": {"organisation": 0x0080C2, "subtype": 1, "information": "000c"}},
        {"end": []},
    ]


@needs_tshark
def test_pcapng_as_wireshark_reads_and_writes_it(rewritten, tmp_path):
    ours = capture_of(bytes(14) + b"abc")
    assert dissect(ours, "frame.len", "frame.comment", "frame.interface_name") == [["17", "odd", "eth0"]]
    (tmp_path / "ours").write_bytes(ours)
    subprocess.run(
        ["editcap", "--capture-comment", "theirs", "-a", "1:added", "ours", "theirs"], cwd=tmp_path, check=True
    )
    _, theirs = rewritten("pcapng", ours, (tmp_path / "theirs").read_bytes())
    section, _, packet = theirs["blocks"]
    assert {"comments": "theirs"} in section["section"]["options"]
    assert packet["packet"]["comments"] == ["odd", "added"]
    assert packet["packet"]["data"] == "00" * 14 + "616263"


@needs_tshark
def test_nvme_commands_as_wireshark_reads_them(rewritten):
    schema = load_schema(FORMATS / "nvme.yaml")
    common = {
        "transfer": "sgl_buffer",
        "command_id": 0x1234,
        "namespace_id": 5,
        "segment": {"address": 64, "length": 512},
    }
    read = {"opcode": "read", "io": {"first_block": 1 << 40, "last_block_index": 7, "force_unit_access": True}}
    commands = [encode(schema, common | each) for each in (read, {"dataset": {"deallocate": True}})]
    rewritten("nvme", *commands)

    def over_tcp(command):
        capsule = struct.pack("<BBBBI", 4, 0, 72, 0, 72) + command
        segment = struct.pack(">HHIIBBHI", 50000, 4420, 72 * commands.index(command), 0, 0x50, 0x18, 9999, 0) + capsule
        return (
            bytes(12) + b"\x08\0" + struct.pack(">BBHIBBHII", 0x45, 0, 20 + len(segment), 0, 64, 6, 0, 1, 2) + segment
        )

    names = "opc psdt cid nsid sgl1.len slba nlb fua".split()
    first, second = dissect(capture_of(*map(over_tcp, commands)), *(f"nvme.cmd.{name}" for name in names))
    assert [int(each, 0) for each in first] == [2, 1, 0x1234, 5, 512, 1 << 40, 7 + 1, 1]  # it shows the count
    assert int(second[0], 0) == 9
