"""Collect an ONNX graph's operators and constants under names that cannot clash."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from onnx import GraphProto, NodeProto, helper, numpy_helper

ML_DOMAIN = "ai.onnx.ml"


class Graph:
    """Writes straight into `proto`, since protobuf copies a message that is built elsewhere."""

    def __init__(self, proto: GraphProto, reserved: Iterable[str]) -> None:
        self.proto = proto
        self._names = set(reserved)

    def name(self, wanted: str) -> str:
        """`wanted`, with underscores after it if a feature has that name."""
        while wanted in self._names:
            wanted += "_"
        self._names.add(wanted)
        return wanted

    def constant(self, value: Any) -> str:
        name = self.name(f"constant_{len(self.proto.initializer)}")
        self.proto.initializer.add().CopyFrom(numpy_helper.from_array(np.asarray(value), name))
        return name

    def add(self, operator: str, *inputs: Any, **attributes: Any) -> NodeProto:
        """An input is the name of a value, or else a constant."""
        names = [each if isinstance(each, str) else self.constant(each) for each in inputs]
        output = self.name(f"{operator}_{len(self.proto.node)}")
        self.proto.node.append(helper.make_node(operator, names, [output], **attributes))
        return self.proto.node[-1]

    def apply(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        """Add an operator, and give the name of its result."""
        return self.add(operator, *inputs, **attributes).output[0]

    def give(self, value: str, wanted: str, element_type: int, *widths: int) -> None:
        """Make `value` one of the graph's outputs."""
        name = self.add("Identity", value).output[0] = self.name(wanted)
        self.proto.output.append(helper.make_tensor_value_info(name, element_type, ["N", *widths]))
