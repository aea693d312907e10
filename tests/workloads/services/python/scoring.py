import time

from settings import seconds


def score(milliseconds):
    total, end = 0, time.monotonic() + seconds(milliseconds)
    while time.monotonic() < end:
        for number in range(1000):
            total += number * number
    return total
