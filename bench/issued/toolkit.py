"""Runs NVIDIA's compilers, which scripts/with-tools names, and other programs."""

import ctypes
import os
import subprocess
import tempfile
from pathlib import Path

from values import Lost

VARIABLES = ("TWINLANE_NVRTC", "TWINLANE_PTXAS", "TWINLANE_NVDISASM")


def run(*command: str | Path) -> subprocess.CompletedProcess[str]:
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise Lost(f"{Path(command[0]).name}: {done.stderr.strip()[:400]}")
    return done


def assemble(ptx: str) -> tuple[str, str]:
    """The listing of the machine code for sm_90, and what ptxas says of it."""
    with tempfile.TemporaryDirectory() as folder:
        source, cubin = Path(folder, "k.ptx"), Path(folder, "k.cubin")
        source.write_text(ptx)
        log = run(os.environ["TWINLANE_PTXAS"], "-arch=sm_90", "-v", source, "-o", cubin).stderr
        return run(os.environ["TWINLANE_NVDISASM"], "-c", cubin).stdout, log


def nvrtc(cuda: str) -> str:
    """The PTX of CUDA C, with nothing fused that the source does not fuse."""
    path = Path(os.environ["TWINLANE_NVRTC"])
    for builtins in path.parent.glob("libnvrtc-builtins.so.*"):
        ctypes.CDLL(str(builtins), ctypes.RTLD_GLOBAL)
    lib, program, size = ctypes.CDLL(str(path)), ctypes.c_void_p(), ctypes.c_size_t()
    lib.nvrtcCreateProgram(ctypes.byref(program), cuda.encode(), b"k.cu", 0, None, None)
    failed = lib.nvrtcCompileProgram(program, 2, (ctypes.c_char_p * 2)(b"-arch=compute_90", b"--fmad=false"))
    (lib.nvrtcGetProgramLogSize if failed else lib.nvrtcGetPTXSize)(program, ctypes.byref(size))
    result = ctypes.create_string_buffer(size.value)
    (lib.nvrtcGetProgramLog if failed else lib.nvrtcGetPTX)(program, result)
    if failed:
        raise Lost("NVRTC: " + result.value.decode())
    return result.value.decode()
