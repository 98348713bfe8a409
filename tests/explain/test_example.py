import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer, load_iris
from sklearn.tree import DecisionTreeClassifier

from dtcore.sklearn import from_sklearn
from dtcore.store import Store
from dtserve import create_app


@pytest.mark.parametrize("load", [load_iris, load_breast_cancer])
def test_an_imported_trees_example_reaches_its_heaviest_leaf(tmp_path, load):
    rows, labels = load(return_X_y=True)
    fitted = DecisionTreeClassifier(random_state=0).fit(rows, labels)
    Store(tmp_path).publish(from_sklearn(fitted), "m")
    example = list(
        create_app(store=tmp_path).test_client().get("/models/m").json["example"].values()
    )
    assert all(value == float(f"{value:.4g}") for value in example)
    assert fitted.apply([example]) == np.bincount(fitted.apply(rows)).argmax()
