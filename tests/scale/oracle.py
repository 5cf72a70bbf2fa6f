"""k, l and t of a release by plain loops, with each row's person looked up in the source."""

from collections import defaultdict

from tests.definitions import distance, shares


def classes(release, source, quasi, secret, person):
    """For each class, its (person, secret value) pairs."""
    owners = dict(zip(source["mark"], source[person or "mark"], strict=True))
    found = defaultdict(list)
    for key, mark, value in zip(
        release.select(quasi).rows(), release["mark"], release[secret], strict=True
    ):
        found[key].append((owners[mark], value))
    return list(found.values())


def smallest(groups):
    return min(len({who for who, _ in pairs}) for pairs in groups)


def all_two_diverse(groups):
    """Whether two different people hold two different values in every class."""
    return all(len({a for a, _ in pairs}) > 1 < len({b for _, b in pairs}) for pairs in groups)


def farthest(groups):
    whole = shares([pair for pairs in groups for pair in pairs])
    ordered = not isinstance(next(iter(whole)), str)
    return max(distance(shares(pairs), whole, ordered) for pairs in groups)
