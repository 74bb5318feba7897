"""References for kernels that the CPU lacks. Pages named `torch_npu-*.md` are in docs/zh/custom_APIs of Ascend's
op-plugin, and `_op_plugin_docs.py` and `_atb_api_docs.py` are its docstrings.
"""

from datadump.torch._fused import ascend_attention, cuda_attention, elementwise, experts, norms, products  # noqa: F401
