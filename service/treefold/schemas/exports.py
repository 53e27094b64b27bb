"""Downloads of a model."""

from typing import Literal

from treefold.schemas.common import Request

ExportFormat = Literal["joblib", "onnx"]


class DownloadOptions(Request):
    format: ExportFormat = "joblib"
