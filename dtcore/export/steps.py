"""A step of an answer's path in words."""

from dtcore.export.wording import category
from dtcore.model.answers import Json

_WITHOUT_VALUE = {
    "learned": "as the tree sends missing values",
    "majority": "with the majority",
    "blend": "the heaviest of the blended branches",
}


def step_text(step: Json) -> str:
    """The branch that was taken, and why if the value did not decide."""
    if step["via"] == "value":
        return _test(step)
    if step["via"] == "parent":
        return f"{_test(step)} (no branch for it)"
    lack = "missing" if step["value"] is None else "no branch for it"
    how = _WITHOUT_VALUE.get(step["via"]) or f"by surrogate {_test(step['surrogate'])}"
    return f"{_test(step)} ({lack}: {how})"


def _test(step: Json) -> str:
    if "threshold" in step:
        return f"{step['feature']} {step['op']} {str(step['threshold']).removesuffix('.0')}"
    if "categories" in step:
        return f"{step['feature']} in {{{', '.join(map(category, step['categories']))}}}"
    return f"{step['feature']} is {step['op']}"
