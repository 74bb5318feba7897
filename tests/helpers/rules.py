"""Holds a rule to its case and its twin.

A model is a function that dumps one Side: the golden run, a sound run, or its twin with a real fault, which is in the
operator "op" unless the test says otherwise. Both must get the right answer, and without the rule one must not.
"""

import json

import numpy as np

from helpers.device import Device, f16, f32, normal

FINE = (0, None, None)  # the exit status, the cause and the culprit
MADE = (1, "made", "op")
AMPLIFIED = (1, "precision", None)
ADDS_UP = (1, "accumulated", None)


class Side(Device):
    def __init__(self, directory, name, **options):
        super().__init__(directory / name, **options)
        self.is_golden, self.is_faulty = name == "golden", name == "faulty"

    def store(self, x, narrow=f16):
        """The golden run has float32."""
        return f32(x) if self.is_golden else narrow(x)

    def spoil(self, x, factor=1.2):
        return x * np.float32(factor) if self.is_faulty else x

    def off_by(self, x, error, narrow=f16):
        """With noise of that relative size, but for the golden run."""
        noise = normal(*x.shape, seed=error) * np.sqrt(np.mean(np.square(x)))
        return self.store(x + (not self.is_golden) * error * noise, narrow)

    def ran_with_statistics(self, name, inputs, output, dtype="DT_FLOAT16"):
        """Each tensor is given by its maximum."""
        tensors = [*(("Input", i, top) for i, top in enumerate(inputs)), ("Output", 0, output)]
        rows = [f"{side},{i},128,{dtype},ND,64,64,{top},{-top},0" for side, i, top in tensors]
        header = "Input/Output,Index,Data Size,Data Type,Format,Shape,Count,Max Value,Min Value,Avg Value"
        self.tree.put(self.tree.file_name(name) + ".csv", "\n".join([header, *rows, ""]))


def blame_of(result):
    return int(not result["ok"]), result["cause"], result["culprit"] and result["culprit"]["op_name"]


def first_of(result):
    first = result["first"] or next((each for each in result["at_float16_limit"] if not each["harmless"]), None)
    return first and first["op_name"]


class RuleTest:
    def __init__(self, rule, cli, directory, monkeypatch):
        self._rule, self._cli, self._directory, self._monkeypatch = rule, cli, directory, monkeypatch

    def holds(self, ask, answer_of, sound, faulty):
        """`ask` gives the JSON for "sound" or "faulty"."""
        results = [ask("sound"), ask("faulty")]
        assert [answer_of(each) for each in results] == [sound, faulty]
        assert f'"rule": "{self._rule}"' in json.dumps(results), "it is in no trace"
        self._monkeypatch.setenv("DATADUMP_RULES_OFF", self._rule)
        results = [ask("sound"), ask("faulty")]
        assert [each["errors"] for each in results] == [[], []]
        assert [answer_of(each) for each in results] != [sound, faulty], "the rule is not needed for this"

    def compare(self, model, *flags, sound=FINE, faulty=MADE, answer_of=blame_of, golden_inputs=True, **options):
        model(Side(self._directory, "golden", **{"inputs": golden_inputs} | options))
        self._run(
            model, options, lambda run: ["compare", run, self._directory / "golden", *flags], answer_of, sound, faulty
        )

    def scan(self, model, **options):
        self._run(model, options, lambda run: ["scan", run], first_of, None, "op")

    def _run(self, model, options, command, *expected):
        for name in "sound", "faulty":
            model(Side(self._directory, name, **options))
        self.holds(lambda name: self._cli.json(*command(self._directory / name), status=None), *expected)
