"""onnxruntime, which would otherwise report to Microsoft."""

import os

os.environ["ORT_DISABLE_TELEMETRY"] = "1"


def onnx_session(file):
    import onnxruntime

    return onnxruntime.InferenceSession(file, providers=["CPUExecutionProvider"])
