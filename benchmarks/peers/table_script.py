"""What a `dtcore` command does to a table, with Polars and scikit-learn: COMMAND TREE... DATA."""

import sys

import joblib
import polars as pl


def predict(table, values, tree):
    shares = tree.predict_proba(values)
    added = {
        "prediction": shares.argmax(1),
        "probability": shares.max(1),
        "leaf": tree.apply(values),
    }
    table.with_columns(**added).write_csv("out.csv")


def evaluate(table, values, tree):
    from sklearn import metrics

    y, shares = table["y"].to_numpy(), tree.predict_proba(values)
    metrics.precision_recall_fscore_support(y, shares.argmax(1), zero_division=0)
    metrics.confusion_matrix(y, shares.argmax(1))
    metrics.log_loss(y, shares)
    metrics.brier_score_loss(y, shares)
    metrics.roc_auc_score(y, shares, multi_class="ovr")


def compare(table, values, *trees):
    for tree in trees:
        evaluate(table, values, tree)
    changed = trees[0].predict(values) != trees[1].predict(values)
    leaves = pl.DataFrame([tree.apply(values) for tree in trees]).filter(changed)
    leaves.group_by(leaves.columns).len()


def main(command, *paths):
    table, trees = pl.read_csv(paths[-1]), map(joblib.load, paths[:-1])
    script = {"predict": predict, "evaluate": evaluate, "compare": compare}[command]
    script(table, table.drop("y").to_numpy(), *trees)


if __name__ == "__main__":
    main(*sys.argv[1:])
