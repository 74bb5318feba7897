"""`datadump config`: CANN's verdicts on acl.json, the explanation, and the warnings."""

import json
import subprocess
from pathlib import Path

import pytest

pytestmark = pytest.mark.sanitized

VECTORS = Path(__file__).resolve().parents[1] / "vectors" / "dump-config"
CASES = json.loads((VECTORS / "manifest.json").read_text())["cases"]
ALL = {"dump_list": [{}]}
OP = {"dump_level": "op"}
WATCHER = {"dump_scene": "watcher"}
NORM = {"dump_scene": "aic_err_norm_dump"}
RANGE = {"begin": "a", "end": "b"}


@pytest.fixture
def config(build, tmp_path):
    """Takes the bytes of a file, or the members of `dump`, to which it adds a dump_path."""
    (tmp_path / "dump_out").mkdir()

    def run(content, *flags, **environment):
        if isinstance(content, dict):
            content = json.dumps({"dump": {"dump_path": "dump_out"} | content}).encode()
        (tmp_path / "acl.json").write_bytes(content)
        command = [build / "tools/cli/datadump", "config", "acl.json", *flags]
        return subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, env=environment, timeout=60)

    return run


def verdict(result):
    answer = json.loads(result.stdout)
    assert result.returncode == {"accept": 0, "reject": 2}[answer["verdict"]]
    return answer


def entry(**members):
    return {"dump_list": [members]}


@pytest.mark.parametrize("case", CASES, ids=[case["file"] for case in CASES])
def test_vectors(config, case):
    answer = verdict(config((VECTORS / case["file"]).read_bytes(), "--json"))
    keys = ["verdict", "kind", "error", "item"]
    assert [answer.get(key) for key in keys] == [case.get(key) for key in keys]


REFUSED = [
    (b'{"dump": {} // off\n}', "EP0004", None),
    ('{"dump": {}}'.encode("utf-16"), "EP0004", None),
    (b'{"a": ' + b"[" * 11 + b"]" * 11 + b"}", "EP0004", None),
    (b'{"a":' * 11 + b"1" + b"}" * 11, "EP0004", None),
    (b" " * (4 << 20) + b"{}", "EP0004", None),
    (b'{"dump": []}', "EP0001", "dump"),
    ({"dump_mode": None}, "EP0001", "dump_mode"),
    ({"dump_mode": "both", "dump_debug": True}, "EP0001", "dump_debug"),  # types come before values
    ({"dump_list": [{}, "conv"]}, "EP0001", "dump_list[1]"),
    (entry(layer="conv"), "EP0001", "dump_list[0].layer"),
    (entry(opname_blacklist=[{"pos": ["input0", 1]}]), "EP0001", "dump_list[0].opname_blacklist[0].pos[1]"),
    ({"dump_scene": ""}, "EP0001", "dump_scene"),
    ({"dump_kernel_data": "printf, tensor"}, "EP0002", "dump_kernel_data"),
    ({"dump_stats": ["Max", "NaN"]}, "EP0002", "dump_stats[1]"),
    (NORM | {"dump_op_switch": "on", "dump_debug": "on"}, "EP0005", "dump_debug"),
    (NORM | {"dump_op_switch": "on"}, "EP0005", "dump_op_switch"),
    (WATCHER | {"dump_mode": "all"}, "EP0005", "dump_mode"),
    ({"dump_path": ""}, "EP0001", "dump_path"),
    ({"dump_path": "./" * 256 + "."}, "EP0003", "dump_path"),
    ({"dump_path": "acl.json"}, "EP0003", "dump_path"),
    ({"dump_path": "dump_out\0x"}, "EP0003", "dump_path"),
    ({"dump_path": "192.0.2.1:/a b"}, "EP0003", "dump_path"),
    (ALL | {"dump_path": "192.0.2.1:/dumps"}, "unsupported", "dump_path"),
    ({"dump_step": "|".join(["1"] * 101)}, "EP0003", "dump_step"),
    ({"dump_step": "1|"}, "EP0003", "dump_step[1]"),
    ({"dump_step": "1 - 2"}, "EP0003", "dump_step[0]"),
    ({"dump_step": "1-2-3"}, "EP0003", "dump_step[0]"),
    (entry(model_name="", layer=[]), "EP0001", "dump_list[0].model_name"),
    (WATCHER | entry(layer=["a"]), "EP0001", "dump_list[0].watcher_nodes"),
    (entry(watcher_nodes=["a"]), "EP0005", "dump_list[0].watcher_nodes"),
    (entry(opname_blacklist=[{}] * 101), "EP0003", "dump_list[0].opname_blacklist"),
    (entry(optype_blacklist=[{}]), "EP0005", "dump_list[0].optype_blacklist"),
    (OP | entry(opname_range=[RANGE]), "EP0001", "dump_list[0].model_name"),
    (OP | entry(model_name="m", opname_range=[RANGE, {"begin": "a"}]), "EP0003", "dump_list[0].opname_range[1]"),
    ({"dump_stats": []}, "EP0001", "dump_stats"),
]


@pytest.mark.parametrize(("content", "error", "item"), REFUSED, ids=[f"{each[1]}-{each[2]}" for each in REFUSED])
def test_the_first_check_that_fails_is_named(config, content, error, item):
    result = config(content, "--json")
    answer = verdict(result)
    assert (answer["error"], answer["item"]) == (error, item)
    assert result.stderr.endswith(f"{answer['message']} [{error}]\n".replace("\0", "\\x00"))


@pytest.mark.parametrize(
    ("content", "kind"),
    [
        (b"", "none"),
        (b'\xef\xbb\xbf \r\n{"dump": {}}', "none"),
        (b'\xef\xbb\xbf{\r\n"dump": {"dump_path": ".",\r\n"dump_list": [{}]}\r\n}\r\n', "data"),
        (b'{"dump": {}, "a": ' + b'[{"a":' * 9 + b"[]" + b"}]" * 9 + b"}", "none"),
        (ALL | {"dump_path": "./" * 256, "dump_step": "|".join(["1-" + "9" * 30] * 100)}, "data"),
        ({"dump_kernel_data": "printf,assert"}, "none"),
    ],
)
def test_files_at_the_limits_and_as_editors_save_them_are_accepted(config, content, kind):
    answer = verdict(config(content, "--json"))
    assert (answer["kind"], answer["warnings"]) == (kind, [])


TRAPS = [
    ({"dump_list": []}, "dump_list", "nothing is dumped"),
    (ALL | {"dump_steps": "1"}, "dump_steps", "an unknown key"),
    (entry(layers=["a"]), "dump_list[0].layers", "an unknown key"),
    (b'{"dump_path": "."}', None, 'no "dump" object'),
    (b'{"dump": {"dump_path": "x", "dump_path": ".", "dump_list": [{}]}}', None, "the later one counts"),
    (ALL | {"dump_debug": "on"}, "dump_list", "nothing is dumped from graphs"),
    ({"dump_debug": "on", "dump_step": "x"}, "dump_step", "nothing is dumped from graphs"),
    ({"dump_debug": "on", "dump_data": "stats"}, "dump_data", "does not apply"),
    (ALL | {"dump_level": "kernel"}, "dump_level", "nothing is dumped from graphs"),
    (WATCHER, "dump_list", "nothing to watch"),
    (WATCHER | {"dump_list": []}, "dump_list", "every output of every operator"),
    ({"dump_op_switch": "on"}, "dump_op_switch", "every operator of every graph"),
    (ALL | {"dump_op_switch": "on", "dump_step": "1"}, "dump_step", "always dumped"),
    ({"dump_op_switch": "on", "dump_list": [{}, {"layer": []}]}, "dump_list[1]", "dropped"),
    ({"dump_list": [{"model_name": "m", "layer": ["a"]}, {"layer": ["b"]}]}, "dump_list[0]", "layers are ignored"),
    ({"dump_list": [{"layer": ["a"]}, {"layer": ["b"]}]}, "dump_list[1]", "replaces the layer"),
    (entry(layer=["a", "conv*"]), "dump_list[0].layer[1]", "no wildcards"),
    (entry(model_name="net.om"), "dump_list[0].model_name", "without the directory and .om"),
    (OP | entry(optype_blacklist=[{"name": "A"}]), "dump_list[0].optype_blacklist[0]", "removes nothing"),
    (
        OP | entry(opname_blacklist=[{"name": "a", "pos": ["in0"]}]),
        "dump_list[0].opname_blacklist[0].pos[0]",
        "ignored",
    ),
    (OP | entry(opname_blacklist=[{"name": "a", "pos": ["input0"]}]), "dump_list[0]", "move up"),
    (ALL | {"dump_path": "my dumps"}, "dump_path", "graph engine dumps nothing"),
    (NORM | ALL, "dump_list", "does not apply"),
    (NORM | {"dump_path": "acl.json/x"}, "dump_path", "no file can be written"),
    ({"dump_scene": "aic_err_detail_dump"}, "dump_scene", "the brief dump"),
]


@pytest.mark.parametrize(("content", "item", "words"), TRAPS, ids=[f"{each[1]}-{each[2]}" for each in TRAPS])
def test_each_trap_is_accepted_with_one_warning(config, tmp_path, content, item, words):
    (tmp_path / "my dumps").mkdir()
    result = config(content, "--json")
    [warning] = verdict(result)["warnings"]
    assert (result.returncode, warning["item"]) == (0, item)
    assert words in warning["message"]
    assert warning["message"] in result.stderr


@pytest.mark.parametrize(
    ("content", "environment", "explained", "warned"),
    [
        (NORM, {}, "tensors and workspaces to dump_out/", []),
        (NORM, {"ASCEND_WORK_PATH": "w", "ASCEND_DUMP_PATH": "d"}, "tensors and workspaces to d/", ["dump_path"]),
        (NORM, {"ASCEND_DUMP_PATH": "acl.json"}, "to dump_out/", ["ASCEND_DUMP_PATH"]),
        (NORM, {"ASCEND_DUMP_SCENE": "aic_err_brief_dump"}, "without their types", ["dump_scene"]),
        (b"", {"ASCEND_DUMP_SCENE": "aic_err_norm_dump"}, "to ./extra-info", []),
        (b"", {"ASCEND_DUMP_SCENE": "lite_exception", "NPU_COLLECT_PATH": "n"}, "to n/", ["ASCEND_DUMP_SCENE"]),
        (ALL, {"NPU_COLLECT_PATH": "n"}, "to n/", ["NPU_COLLECT_PATH"]),
        (ALL, {"NPU_COLLECT_PATH_EXE": "n"}, "Files go to dump_out/", ["NPU_COLLECT_PATH_EXE"]),
        (ALL, {"ASCEND_DUMP_PATH": "d"}, "Files go to dump_out/", ["ASCEND_DUMP_PATH"]),
    ],
)
def test_the_environment_has_a_say_in_exception_dumps(config, tmp_path, content, environment, explained, warned):
    answer = verdict(config(content, "--json", **environment))
    assert explained in "\n".join(answer["explanation"])
    assert [warning["item"] for warning in answer["warnings"]] == warned
    assert sorted(path.name for path in tmp_path.iterdir()) == ["acl.json", "dump_out"]


def test_the_explanation_is_in_plain_words_and_keeps_names_harmless(config):
    model = {"model_name": "net", "layer": ["a", "b\x1b[2J"], "opname_range": [RANGE]}
    model["optype_blacklist"] = [{"name": "Conv2D", "pos": ["input1", "output0"]}]
    stats = {"dump_data": "stats", "dump_stats": ["L2norm", "Max"], "dump_mode": "all", "dump_step": "0|5-10"}
    result = config(OP | stats | entry(**model))
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout.splitlines() == [
        "Dumps statistics (Max, L2norm) of the inputs and outputs of these operators:",
        "  in model net: a and b\\x1b[2J",
        "  in model net: every operator launched from a to b",
        "  in model net: but not input 1 and output 0 of operators of type Conv2D",
        "At steps 0 and 5 to 10, counting from 0.",
        "Files go to dump_out/<time>/<device>/<model>/<model id>/<step>.",
        "Saves these debug records of kernels: all.",
    ]


def test_a_flood_of_warnings_is_cut_short(config):
    result = config(ALL | {f"key{number}": 0 for number in range(1000)})
    assert result.stderr.splitlines()[50:] == ["datadump: warning: acl.json: and 950 more warnings"]
