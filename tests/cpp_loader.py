"""Runs SavedModels in TensorFlow's C++ loader, the one that TF Serving uses.

Only the shared library is loaded: no TensorFlow Python, so no Python op or class is registered.
The argument is a JSON file of `{folder, feeds: {tensor: file}, fetches: {tensor: file}}` calls.
"""

import ctypes
import importlib.util
import json
import sys
from ctypes import c_char_p, c_int, c_int64, c_size_t, c_void_p
from pathlib import Path

import numpy as np

FLOAT, UINT8, STRING, STRING_SIZE = 1, 4, 7, 24


class Output(ctypes.Structure):
    _fields_ = [("operation", c_void_p), ("index", c_int)]


def call(name, result, *arguments):
    function = getattr(library, name)
    function.restype = result
    value = function(*(c_void_p(a) if type(a) is int else a for a in arguments))
    assert name.endswith(("Status", "Code", "Message")) or not call("TF_GetCode", c_int, status), (
        call("TF_Message", c_char_p, status)
    )
    return value


def output(graph, tensor):
    name, index = tensor.split(":")
    return Output(call("TF_GraphOperationByName", c_void_p, graph, name.encode()), int(index))


def to_tensor(array):
    kind = {"f": FLOAT, "u": UINT8, "S": STRING}[array.dtype.kind]
    size = array.size * STRING_SIZE if kind == STRING else array.nbytes
    dims = (c_int64 * array.ndim)(*array.shape)
    tensor = call(
        "TF_AllocateTensor", c_void_p, c_int(kind), dims, c_int(array.ndim), c_size_t(size)
    )
    data = call("TF_TensorData", c_void_p, tensor)
    if kind != STRING:
        ctypes.memmove(data, array.tobytes(), size)
    for i, text in enumerate(array.ravel().tolist() if kind == STRING else []):
        call("TF_StringInit", None, data + i * STRING_SIZE)
        call("TF_StringCopy", None, data + i * STRING_SIZE, text, c_size_t(len(text)))
    return tensor


def to_array(tensor):
    shape = [
        call("TF_Dim", c_int64, tensor, c_int(i)) for i in range(call("TF_NumDims", c_int, tensor))
    ]
    data, count = call("TF_TensorData", c_void_p, tensor), int(np.prod(shape))
    if call("TF_TensorType", c_int, tensor) == FLOAT:
        return np.frombuffer(ctypes.string_at(data, 4 * count), "float32").reshape(shape)
    cells = [data + i * STRING_SIZE for i in range(count)]
    spans = [
        (call("TF_StringGetDataPointer", c_void_p, c), call("TF_StringGetSize", c_size_t, c))
        for c in cells
    ]
    return np.array([ctypes.string_at(*span) for span in spans]).reshape(shape)


def load(folder):
    graph, options = call("TF_NewGraph", c_void_p), call("TF_NewSessionOptions", c_void_p)
    tags = (c_char_p * 1)(b"serve")
    arguments = (options, None, folder.encode(), tags, c_int(1), graph, None, status)
    return graph, call("TF_LoadSessionFromSavedModel", c_void_p, *arguments)


if __name__ == "__main__":
    home = Path(importlib.util.find_spec("tensorflow").origin).parent
    library = ctypes.CDLL(str(next(home.glob("libtensorflow_cc.*"))), ctypes.RTLD_GLOBAL)
    status = call("TF_NewStatus", c_void_p)
    call("_ZN10tensorflow21DisableXlaCompilationEv", None)  # As TF Serving does on a CPU.
    sessions = {}
    for request in json.loads(Path(sys.argv[1]).read_text()):
        folder, feeds, fetches = request["folder"], request["feeds"], request["fetches"]
        graph, session = sessions[folder] = sessions.get(folder) or load(folder)
        inputs, outputs = (
            (Output * len(n))(*(output(graph, t) for t in n)) for n in (feeds, fetches)
        )
        values = (c_void_p * len(feeds))(*(to_tensor(np.load(file)) for file in feeds.values()))
        results = (c_void_p * len(fetches))()
        call(
            "TF_SessionRun", None, session, None, inputs, values, c_int(len(feeds)),
            outputs, results, c_int(len(fetches)), None, c_int(0), None, status,
        )  # fmt: skip
        for tensor, file in zip(results, fetches.values(), strict=True):
            np.save(file, to_array(tensor))
    assert "tensorflow" not in sys.modules
