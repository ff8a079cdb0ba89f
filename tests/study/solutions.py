import re
from itertools import accumulate, groupby


def gcd(a, b):
    return gcd(b, a % b) if b else a


def reverse_words(text):
    return " ".join(reversed(text.split()))


def is_prime(n):
    return n > 1 and all(n % each for each in range(2, n))


def balanced(text):
    shorter = re.sub(r"[^()\[\]]|\(\)|\[\]", "", text)
    return not text if shorter == text else balanced(shorter)


def encode(text):
    return "".join(f"{len(list(run))}{letter}" for letter, run in groupby(text))


def max_sum(values):
    return max(accumulate(values, lambda best, value: max(best + value, value)))


def fewest_coins(coins, amount):
    rests = [fewest_coins(coins, amount - coin) for coin in coins if coin <= amount]
    return min((rest + 1 for rest in rests if rest >= 0), default=-1) if amount else 0


def edit_distance(a, b):
    if not a or not b:
        return len(a + b)
    changed = edit_distance(a[1:], b[1:]) + (a[0] != b[0])
    return min(changed, edit_distance(a[1:], b) + 1, edit_distance(a, b[1:]) + 1)
