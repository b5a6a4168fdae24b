"""ONNX Runtime sessions, and the choice of the device that they run on."""

from pathlib import Path
from typing import Literal

import faiss
import onnxruntime
from onnxruntime import InferenceSession

from broadsheet.errors import BroadsheetError

Device = Literal["cpu", "cuda"]

_CUDA = "CUDAExecutionProvider"


def cuda_obstacle() -> str | None:
    """Why ONNX Runtime and Faiss cannot use a GPU here, or None if they can."""
    if _CUDA not in onnxruntime.get_available_providers() or not hasattr(faiss, "StandardGpuResources"):
        return "onnxruntime-gpu and faiss-gpu are not installed; they come with the gpu extra"
    return None if faiss.get_num_gpus() else "no CUDA device is visible"


def choose_device(requested: str, obstacle: str | None) -> tuple[Device, str]:
    """The device for "auto", "cpu" or "cuda", and a phrase that tells the user of the choice."""
    if requested == "cuda" and obstacle:
        raise BroadsheetError(f"--device cuda cannot be used: {obstacle}")
    if requested == "cpu":
        return "cpu", "cpu"
    return ("cpu", f"cpu ({obstacle})") if obstacle else ("cuda", "cuda")


def open_session(graph: Path, device: Device, threads: int = 1) -> InferenceSession:
    """`threads=0` uses every core. Idle threads do not spin, so that the services can share the cores."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    if device == "cpu":
        return InferenceSession(graph, options, providers=["CPUExecutionProvider"], enable_fallback=False)
    onnxruntime.preload_dlls()
    # TF32 moves scores by about 1e-3, and then the contributions would not add up to them.
    session = InferenceSession(graph, options, providers=[(_CUDA, {"use_tf32": 0})], enable_fallback=False)
    if _CUDA not in session.get_providers():
        raise BroadsheetError("ONNX Runtime cannot start CUDA; check the driver, or use --device cpu")
    return session
