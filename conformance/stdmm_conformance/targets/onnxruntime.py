"""The target `onnxruntime[:PROVIDER]`: a graph of one node for each question.

Only the CPU provider has been run.
"""

from functools import lru_cache
from typing import Any

import numpy as np

from stdmm import InputError
from stdmm.arrays.codes import DTYPES, Array
from stdmm.core.formats import INT32
from stdmm_conformance.operations.question import Answer, Question
from stdmm_conformance.system.extras import require_extra
from stdmm_conformance.targets.base import Target, TargetOptions, answer_from_result
from stdmm_conformance.targets.gemm import epilogue, require_binary32_factors
from stdmm_conformance.targets.numpy import require_native

_TYPE_NAMES = {
    "binary64": "DOUBLE",
    "binary32": "FLOAT",
    "binary16": "FLOAT16",
    "bfloat16": "BFLOAT16",
    "e5m2": "FLOAT8E5M2",
    "e4m3": "FLOAT8E4M3FN",
    "e5m2fnuz": "FLOAT8E5M2FNUZ",
    "e4m3fnuz": "FLOAT8E4M3FNUZ",
    "int8": "INT8",
    "uint8": "UINT8",
    "int32": "INT32",
}
_OPSET, _IR_VERSION, _FATAL_ONLY = 21, 10, 4
_SUFFIX = "ExecutionProvider"

Node = tuple[str, dict[str, Any], list[tuple[str, Array]]]
"""An operator, its attributes, and the format and values of each input."""


class OnnxTarget(Target):
    """`MatMul`, `Gemm`, `MatMulInteger` and `Cast`. A node without a kernel is unsupported."""

    def __init__(self, provider: str) -> None:
        require_extra("onnxruntime", "this target")
        import onnx
        import onnxruntime

        offered = {
            x.removesuffix(_SUFFIX).lower(): x for x in onnxruntime.get_available_providers()
        }
        name = provider.lower().removesuffix(_SUFFIX.lower())
        if name not in offered:
            raise InputError(
                f"this ONNX Runtime has no provider {provider!r}: choose from {', '.join(offered)}"
            )
        super().__init__({"onnxruntime": onnxruntime.__version__, "provider": offered[name]})
        self.note("Operands were passed in their own types. ONNX Runtime may widen them itself.")
        self._onnx, self._runtime, self._provider = onnx, onnxruntime, offered[name]
        self._session = lru_cache(64)(self._new_session)

    def answer(self, question: Question) -> Answer:
        if question.operation not in ("matmul", "convert"):
            raise NotImplementedError(f"it has no {question.operation}")
        result, shape = question.outputs()["d"]
        wanted = self._type(result.name)
        node = self._cast if question.operation == "convert" else self._product
        operator, attributes, inputs = node(question)
        types = tuple(self._type(format) for format, _ in inputs)
        session = self._session(operator, tuple(attributes.items()), types, wanted)
        # Memory is bound by its address, since `run` has no way to pass the 8-bit types.
        arrays, d = [np.ascontiguousarray(x) for _, x in inputs], np.zeros(shape, DTYPES[result])
        binding = session.io_binding()
        for number, (type, x) in enumerate(zip(types, arrays, strict=True)):
            binding.bind_input(f"x{number}", "cpu", 0, type, x.shape, x.ctypes.data)
        binding.bind_output("d", "cpu", 0, wanted, shape, d.ctypes.data)
        session.run_with_iobinding(binding)
        binding.synchronize_outputs()
        return answer_from_result(d, question)

    def _type(self, name: str) -> int:
        if name not in _TYPE_NAMES:
            raise NotImplementedError(f"it has no {name} kernels")
        return int(getattr(self._onnx.TensorProto, _TYPE_NAMES[name]))

    def _cast(self, question: Question) -> Node:
        result, x = question.outputs()["d"][0], question.inputs["x"]
        require_native(question, can_saturate=result.bits == 8)
        if result.nan_code is None:
            raise NotImplementedError(f"it has no rounding into {result.name}")
        attributes = {"to": self._type(result.name)}
        if result.bits == 8:
            attributes["saturate"] = int(question.attributes["saturate"])
        return "Cast", attributes, [(x.format.name, x.typed())]

    def _product(self, question: Question) -> Node:
        require_native(question)
        result, terms = question.outputs()["d"][0], epilogue(question)
        inputs = [(question.inputs[x].format.name, question.inputs[x].typed()) for x in "ab"]
        if result == INT32:
            if terms is not None:
                raise NotImplementedError("MatMulInteger takes no addend")
            return "MatMulInteger", {}, inputs
        if {format for format, _ in inputs} != {result.name}:
            raise NotImplementedError("its operands and its result have one format")
        if terms is None:
            return "MatMul", {}, inputs
        require_binary32_factors(terms)
        factors = {"alpha": terms.alpha, "beta": terms.beta}
        return "Gemm", factors, [*inputs, (result.name, terms.addend)]

    def _new_session(
        self, operator: str, attributes: Any, types: tuple[int, ...], wanted: int
    ) -> Any:
        """A session for any shape. An error in making one means that there is no such kernel."""
        helper, names = self._onnx.helper, [f"x{number}" for number in range(len(types))]
        *inputs, output = (
            helper.make_tensor_value_info(name, type, [None, None])
            for name, type in zip([*names, "d"], [*types, wanted], strict=True)
        )
        node = helper.make_node(operator, names, ["d"], **dict(attributes))
        model = helper.make_model(
            helper.make_graph([node], "question", inputs, [output]),
            opset_imports=[helper.make_opsetid("", _OPSET)],
            ir_version=_IR_VERSION,
        )
        options = self._runtime.SessionOptions()
        options.log_severity_level = _FATAL_ONLY
        if self._provider != f"CPU{_SUFFIX}":
            # Otherwise the CPU's answers would be credited to the device.
            options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
        try:
            return self._runtime.InferenceSession(
                model.SerializeToString(), options, [self._provider], enable_fallback=False
            )
        except Exception as error:  # Its errors have no narrower base class.
            raise NotImplementedError(f"it has no such {operator}: {str(error)[:200]}") from None


def open_target(argument: str | None, options: TargetOptions) -> Target:
    """ONNX Runtime with the named execution provider, or on the CPU."""
    return OnnxTarget(argument or "cpu")
