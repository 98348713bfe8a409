"""What a team writes by hand: Flask, marshmallow and the scikit-learn tree in `model.joblib`."""

import joblib
import numpy as np
from flask import Flask, request
from marshmallow import Schema, fields

model = joblib.load("model.joblib")
names = joblib.load("names.joblib")
features, thresholds = model.tree_.feature.tolist(), model.tree_.threshold.tolist()
classes = model.classes_.tolist()
schema = Schema.from_dict({name: fields.Float(required=True) for name in names})(many=True)
app = Flask(__name__)


def step(node, row):
    value, threshold = row[features[node]], thresholds[node]
    return {
        "node": node,
        "feature": names[features[node]],
        "op": "<=" if value <= threshold else ">",
        "threshold": threshold,
        "value": value,
    }


@app.post("/predict")
def predict():
    rows = [[row[name] for name in names] for row in schema.load(request.json["instances"])]
    values = np.array(rows, np.float32)
    paths = model.decision_path(values)
    nodes, starts = paths.indices.tolist(), paths.indptr.tolist()
    predictions = [
        {
            "prediction": classes[shares.index(max(shares))],
            "probabilities": dict(zip(classes, shares, strict=True)),
            "leaf": nodes[stop - 1],
            "path": [step(node, row) for node in nodes[start : stop - 1]],
        }
        for row, shares, start, stop in zip(
            rows, model.predict_proba(values).tolist(), starts, starts[1:], strict=False
        )
    ]
    return {"predictions": predictions}
