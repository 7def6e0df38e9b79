"""`jointwatch operators`: what workflows can be made of."""

import argparse
import json
from itertools import groupby


def configure(parser: argparse.ArgumentParser) -> None:
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--json", action="store_true", help="everything about each operator, as JSON")
    form.add_argument("--markdown", action="store_true", help="the same as a reference page")


def run(arguments: argparse.Namespace) -> int:
    from jointwatch_operators.descriptions import describe_operators
    from jointwatch_operators.reference import reference

    operators = describe_operators()
    if arguments.json:
        print(json.dumps([operator.model_dump(mode="json") for operator in operators]))
    elif arguments.markdown:
        print(reference(operators), end="")
    else:
        width = max(len(operator.name) for operator in operators)
        for family, members in groupby(operators, key=lambda operator: operator.family):
            print(family, *(f"  {operator.name:{width}}  {operator.summary}" for operator in members), sep="\n")
    return 0
