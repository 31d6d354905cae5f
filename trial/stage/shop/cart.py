"""The trial's sample. Its fault is the subject of the issue."""


def total(prices: list[float]) -> float:
    return sum(round(price, 2) for price in prices)
