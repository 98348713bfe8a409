import dtcore


def test_a_real_column_holds_the_decimals_that_it_prints(engine):
    values = [0.09, 0.1, 0.11, 0.3, 0.7, 1.1, 12345.67]
    table = {"x": values * 4, "y": [f"at {value}" for value in values] * 4}
    model = dtcore.train(table, "y", algorithm="c45", prune="none")
    assert 0.1 in model.tree.nodes.threshold
    expression = model.export("sql", dialect=engine.dialect)
    assert engine.run(expression, {"x": ("REAL", values)}) == model.predict({"x": values}).tolist()
