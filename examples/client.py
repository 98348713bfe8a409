"""Ask a running service about three penguins, and print each answer with the tests behind it.

Start the service with `make run`, then: .venv/bin/python examples/client.py [URL]
"""

import sys
from typing import Any

import requests

FEATURES = ("island", "bill_length_mm", "bill_depth_mm", "flipper_length_mm", "body_mass_g", "sex")
PENGUINS = [
    ("Torgersen", 38.8, 18.4, 190, 3700, "male"),
    ("Dream", 49.5, 18.5, 196, 3700, "female"),
    ("Biscoe", 47.5, 15.0, None, 5100, None),  # None is sent as null, a missing value
]


def describe(step: dict[str, Any]) -> str:
    test = f"{step['feature']} {step['op']} {step.get('threshold', step.get('categories', ''))}"
    if step["via"] == "value":
        return f"{test}, as it is {step['value']}"
    if step["via"] == "surrogate":
        return f"{test}, judged by {describe(step['surrogate'])}"
    return f"{test}, judged by {step['via']}"


def main(url: str = "http://127.0.0.1:8000") -> None:
    instances = [dict(zip(FEATURES, penguin, strict=True)) for penguin in PENGUINS]
    response = requests.post(
        f"{url}/predict", json={"model": "penguins", "instances": instances}, timeout=10
    )
    if not response.ok:
        sys.exit(response.text)
    for answer in response.json()["predictions"]:
        species = answer["prediction"]
        print(f"{species} ({answer['probabilities'][species]:.0%})")
        for step in answer["path"]:
            print(f"  {describe(step)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
