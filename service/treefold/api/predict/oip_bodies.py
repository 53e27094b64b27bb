"""Open Inference Protocol tensors, as JSON or in the binary extension."""

import struct
from typing import Any

import numpy as np
from pydantic_core import from_json

from treefold.api.predict.native_bodies import parse_object, validate
from treefold.errors import InvalidInput, listed
from treefold.schemas.protocols import Datatype, InferenceRequest, InputTensor
from treefold.tables.features.encoder import Encoded, Encoder

JSON_LENGTH_HEADER = "Inference-Header-Content-Length"

_TEXT_LENGTH = struct.Struct("<I")
_DATATYPES: dict[str, Datatype] = {"b": "BOOL", "i": "INT64", "u": "UINT64", "f": "FP64"}


def read_tensors(
    json_length: str | None, body: bytes, encoder: Encoder
) -> tuple[Encoded, InferenceRequest]:
    """Also gives the request, emptied of its inputs, since it shapes the answer."""
    end = len(body)
    if json_length is not None:
        end = int(json_length) if json_length.isdecimal() and len(json_length) < 20 else -1
        if not 0 <= end <= len(body):
            raise InvalidInput(
                "invalid_tensor", f"{JSON_LENGTH_HEADER} must be from 0 to the body's length."
            )
    request = validate(InferenceRequest, parse_object(body[:end]))
    wanted, columns = set(encoder.names), {}
    for tensor in request.inputs:
        start, size = end, (tensor.parameters or {}).get("binary_data_size", 0)
        if type(size) is not int or not 0 <= size <= len(body) - start:
            raise _broken(tensor, f"has a binary_data_size of {size!r:.40}, which the body lacks")
        end += size
        if tensor.name in columns:
            raise _broken(tensor, "is given twice")
        if tensor.name in wanted:
            columns[tensor.name] = _values(tensor, body[start:end])
    if end != len(body):
        raise InvalidInput("invalid_tensor", f"No input claims the last {len(body) - end:,} bytes.")
    if not columns:
        names = listed(encoder.names)
        raise InvalidInput("missing_feature", f"Send one input for each feature, by name: {names}.")
    request.inputs = []
    return encoder.encode_columns(columns), request


def _values(tensor: InputTensor, raw: bytes) -> list[Any]:
    if not tensor.shape or tensor.shape[1:] not in ([], [1]):
        raise _broken(tensor, f"has the shape {tensor.shape}, but a feature is [N] or [N, 1]")
    try:
        if tensor.data is None:
            values = _unpack(raw, tensor.datatype)
        else:
            values = [
                each[0] if type(each) is list and len(each) == 1 else each for each in tensor.data
            ]
        # MLServer's codec writes each value of a mixed column as JSON of its own.
        if (tensor.parameters or {}).get("content_type") == "pd_json":
            values = [each if each is None else from_json(each) for each in values]
    except (ValueError, TypeError, struct.error) as error:
        raise _broken(tensor, f"does not hold {tensor.datatype} values: {error}") from None
    if len(values) != tensor.shape[0]:
        raise _broken(tensor, f"has {len(values):,} values, and the shape {tensor.shape}")
    return values


def _broken(tensor: InputTensor, fault: str) -> InvalidInput:
    return InvalidInput("invalid_tensor", f"Input {tensor.name!r:.80} {fault}.")


def _unpack(raw: bytes, datatype: Datatype) -> list[Any]:
    if datatype != "BYTES":
        dtype = np.dtype(datatype.lower().replace("fp", "float"))
        return np.frombuffer(raw, dtype.newbyteorder("<")).tolist()
    texts, end = [], 0
    while end < len(raw):
        start = end + _TEXT_LENGTH.size
        end = start + _TEXT_LENGTH.unpack_from(raw, end)[0]
        if end > len(raw):
            raise ValueError("the last one is cut short")
        texts.append(raw[start:end].decode())
    return texts


def datatype_of(dtype: np.dtype) -> Datatype:
    return _DATATYPES.get(dtype.kind, "BYTES")


def pack_tensor(values: np.ndarray) -> bytes:
    if datatype_of(values.dtype) != "BYTES":
        return values.astype(values.dtype.newbyteorder("<")).tobytes()
    packed = bytearray()
    for text in map(str.encode, values):
        packed += _TEXT_LENGTH.pack(len(text)) + text
    return bytes(packed)
