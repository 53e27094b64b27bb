"""A model as an ONNX graph. Importing these modules loads `onnx`, so do it only when asked to."""
