"""formats/gguf.yaml, on a file that the gguf package wrote."""

from pathlib import Path

import pytest

from datadump_gen import MessageError, decode, encode, load_schema

gguf = pytest.importorskip("gguf", reason="tools/dev test-extras installs it")
np = pytest.importorskip("numpy")


def test_the_header_is_read_and_the_file_is_written_again(tmp_path):
    tensors = {"embed.weight": np.arange(24, dtype=np.float32).reshape(4, 6), "norm": np.ones(5, np.float16)}
    writer = gguf.GGUFWriter(tmp_path / "model.gguf", "llama")
    writer.add_block_count(30)
    writer.add_rope_freq_base(1e5)
    writer.add_add_bos_token(True)
    writer.add_token_list(["<s>", "é", "two"])
    writer.add_array("shifts", [-1, 2])
    for name, tensor in tensors.items():
        writer.add_tensor(name, tensor)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()

    schema, data = load_schema(Path(__file__).parent / "formats/gguf.yaml"), (tmp_path / "model.gguf").read_bytes()
    file = decode(schema, data)
    assert {each["key"]: each[each["type"]] for each in file["metadata"]} == {
        "general.architecture": "llama",
        "llama.block_count": 30,
        "llama.rope.freq_base": 1e5,
        "tokenizer.ggml.add_bos_token": True,
        "tokenizer.ggml.tokens": {"type": "string", "string": ["<s>", "é", "two"]},
        "shifts": {"type": "int32", "int32": [-1, 2]},
    }
    assert [(each["name"], each["type"], each["shape"]) for each in file["tensors"]] == [
        ("embed.weight", "f32", [6, 4]),
        ("norm", "f16", [5]),
    ]
    for each in file["tensors"]:
        assert bytes.fromhex(file["data"])[each["offset"] :].startswith(tensors[each["name"]].tobytes())
    assert encode(schema, file) == data
    with pytest.raises(MessageError, match=r"tensors at byte .* cannot fit"):
        decode(schema, data[:15] + b"\x01" + data[16:])
