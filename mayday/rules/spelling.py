"""How near two names are."""


def distance(one: str, other: str, limit: int = 2) -> int:
    """Edits from one to the other, where swapping two neighbours is one edit. Past `limit`, it is `limit + 1`."""
    if abs(len(one) - len(other)) > limit or len(set(one) ^ set(other)) > 2 * limit:
        return limit + 1
    older: list[int] = []
    above = list(range(len(other) + 1))
    for i, letter in enumerate(one, 1):
        row = [i]
        for j, other_letter in enumerate(other, 1):
            best = min(above[j] + 1, row[-1] + 1, above[j - 1] + (letter != other_letter))
            if i > 1 and j > 1 and letter == other[j - 2] and one[i - 2] == other_letter:
                best = min(best, older[j - 2] + 1)
            row.append(best)
        older, above = above, row
    return min(above[-1], limit + 1)
