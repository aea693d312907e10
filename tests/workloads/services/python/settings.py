"""The arguments of a service. See ../README.md."""

import sys

ARGUMENTS = dict(argument.split("=", 1) for argument in sys.argv[1:])
SHAPE = ARGUMENTS["shape"]
WORKERS = 4
DATABASE = f"postgresql://shop@{ARGUMENTS['postgres']}/postgres"
BALANCE = f"http://{ARGUMENTS['http']}/accounts/7/balance"
DEBIT = "UPDATE accounts SET balance = balance - 1 WHERE id = 1"


def seconds(milliseconds):
    return int(milliseconds) / 1000
