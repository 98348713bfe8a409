"""What `dtcore predict` does, with pandas and scikit-learn: TREE DATA OUTPUT."""

import sys

import joblib
import pandas as pd

tree, frame = joblib.load(sys.argv[1]), pd.read_csv(sys.argv[2])
features = frame[tree.feature_names_in_]
probabilities = tree.predict_proba(features)
frame.assign(
    prediction=tree.classes_[probabilities.argmax(axis=1)],
    probability=probabilities.max(axis=1),
    leaf=tree.apply(features),
    note=None,
).to_csv(sys.argv[3], index=False)
