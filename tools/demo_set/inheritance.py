"""Exact likelihoods of a pedigree, for a rare, fully penetrant trait with no new mutations."""

from fractions import Fraction

from tools.demo_set.draft import only
from tools.demo_set.pedigree import Family, Person

MODES = [
    "Autosomal dominant",
    "Autosomal recessive",
    "X-linked dominant",
    "X-linked recessive",
    "Mitochondrial",
]
ALLELE_FREQUENCY = 1e-4
DECISIVE_RATIO = 100

Copies = dict[str, int]


def _slots(person: Person, mode: str) -> int:
    return 1 if mode == "Mitochondrial" or (mode.startswith("X") and person.male) else 2


def _genotype_chances(people: Family, person: Person, known: Copies, mode: str) -> list[float]:
    """Chances of 0, 1 and 2 copies of the allele, given the parents' genotypes."""
    father = mother = ALLELE_FREQUENCY
    if person.parents:
        father, mother = (known[name] / _slots(people[name], mode) for name in person.parents)
    if _slots(person, mode) == 1:
        father = 0
    return [(1 - father) * (1 - mother), father + mother - 2 * father * mother, father * mother]


def _explanations(people: Family, mode: str) -> list[tuple[Copies, float]]:
    """Every set of genotypes that gives the drawn phenotypes, with its probability."""
    found: list[tuple[Copies, float]] = [({}, 1)]
    for name, person in people.items():
        needed = _slots(person, mode) if mode.endswith("recessive") else 1
        found = [
            ({**known, name: copies}, weight * chance)
            for known, weight in found
            for copies, chance in enumerate(_genotype_chances(people, person, known, mode))
            if chance > 0 and (copies >= needed) == person.affected
        ]
    return found


def best_mode(people: Family) -> str:
    """The mode that fits at least DECISIVE_RATIO times as well as any other, or an error."""
    fit = {mode: sum(weight for _, weight in _explanations(people, mode)) for mode in MODES}
    return only(mode for mode in MODES if DECISIVE_RATIO * fit[mode] > max(fit.values()))


def carrier_chance(people: Family, name: str) -> Fraction:
    found = _explanations(people, best_mode(people))
    carrying = sum(weight for copies, weight in found if copies[name] == 1)
    return Fraction(carrying / sum(weight for _, weight in found)).limit_denominator(20)
