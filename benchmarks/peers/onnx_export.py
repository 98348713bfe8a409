"""Convert the scikit-learn tree in the working folder to ONNX."""

from pathlib import Path

import joblib
import numpy as np
from skl2onnx import to_onnx

tree = joblib.load("model.joblib")
row = np.zeros((1, tree.n_features_in_), np.float32)
Path("model.onnx").write_bytes(to_onnx(tree, row, options={"zipmap": False}).SerializeToString())
