"""Which names are those of one species."""

import re
from collections.abc import Iterator, Mapping

from likelymap.data.names import plain
from likelymap.data.vocabulary import SCIENTIFIC_NAME

RANKS = {"subsp", "ssp", "subspecies", "var", "variety", "f", "fo", "forma", "subvar", "cv", "agg"}
RANKS |= {"s", "sensu", "auct"}  # as in s.l. and sensu stricto
UNNAMED = {"sp", "spp", "species", "x"}
LATIN = r"[a-z]{2,}(a|i|o|x|ae|ense|[ai]le|are|stre|um|on|er|or|ns|ps|[aeiouy]s)"
SURELY_LATIN = r"[a-z]{2,}(us|um|is|ae|ii|ata|osa|ica)"  # unlike the words of a common name
# In shorter words, one letter is too often all that tells two species apart.
SHORTEST_MISSPELT = 6


def species_names(counts: Mapping[str, int], column: str) -> dict[str, str]:
    """The species of each name, spelt the commonest way. ``counts`` has how often each occurs.

    >>> names = ["Lynx lynx (Linnaeus, 1758)", "lynx_lynx", "Lynx lynx carpathicus", "L. lynx"]
    >>> set(species_names(dict.fromkeys(names, 1), "species").values())
    {'Lynx lynx'}
    """
    ordered = sorted(counts, key=lambda name: (-counts[name], name))
    binomials = {name: species_part(name, column) for name in ordered}
    totals: dict[str, int] = {}
    spellings: dict[str, str] = {}
    for name, binomial in binomials.items():
        key = _key(binomial)
        totals[key] = totals.get(key, 0) + counts[name]
        spellings.setdefault(key, binomial)
    leaders = {key: key for key in totals}
    for key in totals:
        for slip in _slips(key):
            if slip in totals and slip != key:
                rare, common = sorted((key, slip), key=lambda one: (totals[one], one))
                if 4 * totals[rare] <= totals[common]:
                    leaders[rare] = common
        if match := re.fullmatch(r"([a-z]) (\w+)", key):  # the genus is cut to its initial
            full = [other for other in totals if re.fullmatch(rf"{match[1]}\w+ {match[2]}", other)]
            leaders[key] = full[0] if len(full) == 1 else key
    return {name: spellings[leaders[_key(binomial)]] for name, binomial in binomials.items()}


def species_part(name: str, column: str) -> str:
    """A name without its subspecies and authority. Common names, hybrids and codes stay whole."""
    text = re.sub(r"^([A-Z][a-z]+) \([A-Z][a-z]+\)(?= [a-z])", r"\1", name)  # a subgenus
    text = re.sub(r"\bcf\b\.?|(?<=[a-z])\.(?=[a-z]{4})|_", " ", text)
    head, bracket, _ = text.partition("(")
    parts = head.split()
    if len(parts) < 2 or not re.fullmatch(
        r"[^\W\d_]+\.? [^\W\d_][^\W\d]*(-\w+)?", " ".join(parts[:2])
    ):
        return name
    lower = [part.lower().rstrip(".,") for part in parts]
    if UNNAMED & set(lower[1:]) or "\N{MULTIPLICATION SIGN}" in head:
        return name
    if len(parts) == 2 or SCIENTIFIC_NAME.is_called(column) or _starts_in_latin(parts):
        return " ".join(parts[:2])
    return head.strip() if bracket else name


def _starts_in_latin(parts: list[str]) -> bool:
    """Lynx lynx carpathicus does, and the great spotted cuckoo is no kind of great spotted."""
    epithet, following = (part.lower().rstrip(".,") for part in parts[1:3])
    if parts[1].istitle():
        return False
    if following in RANKS or re.fullmatch(SURELY_LATIN, epithet):
        return True
    is_dated = re.fullmatch(r"\d{4}", parts[-1]) is not None
    is_authority = parts[1].islower() and (parts[2][0].isupper() or "." in "".join(parts[2:]))
    is_subspecies = re.fullmatch(LATIN, following) is not None
    return is_dated or bool(re.fullmatch(LATIN, epithet) and (is_authority or is_subspecies))


def _key(binomial: str) -> str:
    """Latin endings follow the gender of the genus, and are often got wrong."""
    key = " ".join(re.findall(r"\w+", plain(binomial)))
    return re.sub(r"(?<= )([a-z]{4,}?)(us|um|a)$", r"\1a", key)


def _slips(key: str) -> Iterator[str]:
    """With a letter dropped, or two exchanged. Not one changed: macrocarpa is not microcarpa."""
    if " " not in key or any(map(str.isdigit, key)):
        return
    for word in re.finditer(rf"\w{{{SHORTEST_MISSPELT},}}", key):
        for place in range(word.start() + 1, word.end()):
            yield key[:place] + key[place + 1 :]
            yield key[: place - 1] + key[place] + key[place - 1] + key[place + 1 :]
