"""Questions on pedigrees."""

from collections.abc import Sequence
from functools import partial

from tools.demo_set.draft import FIGURES, Choice, Draft, which_figure
from tools.demo_set.inheritance import MODES, best_mode, carrier_chance
from tools.demo_set.pedigree import Family, draw, family

ASSUME = "Assume a rare allele, full penetrance and no new mutations."


def _draft(
    system: str, stem: str, answer: Choice, steps: Sequence[str], families: Sequence[Family]
) -> Draft:
    figures = [partial(draw, people) for people in families]
    return Draft("Pedigree", system, "Basic Science", stem, answer, steps, figures)


def _mode(system: str, vignette: str, people: Family, observations: Sequence[str]) -> Draft:
    mode = best_mode(people)
    stem = f"{vignette} {ASSUME} Which mode of inheritance is most likely?"
    steps = [*observations, f"{mode} inheritance fits the pedigree best."]
    return _draft(system, stem, Choice(mode, MODES), steps, [people])


def through_daughters() -> Draft:
    vignette = (
        "Several members of one family have had a slowly progressive peripheral neuropathy since "
        "childhood. A neurologist examines all three generations and draws the pedigree shown."
    )
    observations = [
        "Only males are affected, and the trait skips generation II.",
        "The affected man I-1 has affected grandsons through two unaffected daughters, and none "
        "through his son.",
        "Autosomal recessive inheritance would need two unrelated partners to carry the same rare "
        "allele.",
    ]
    return _mode("Nervous", vignette, family("Mf", "f:Mfm", "m:mf", "f:fMM"), observations)


def sibling_carrier() -> Draft:
    people, asking = family("mf", "m:fm", "F", "m", "f", "M"), "II-5"
    chance = carrier_chance(people, asking)
    stem = (
        f"Individual {asking} in the pedigree shown is planning a pregnancy and asks about the "
        f"enzyme deficiency that runs in her family. She has had no genetic test. {ASSUME} What is "
        "the probability that she is heterozygous for the allele?"
    )
    steps = [
        "Unaffected parents I-1 and I-2 have an affected daughter, so the deficiency is "
        f"{best_mode(people).lower()} and both parents are carriers.",
        f"{asking} is unaffected, which leaves three equally likely allele combinations, two of "
        "them heterozygous.",
        f"The probability that {asking} is a carrier is {chance}.",
    ]
    answer = Choice(str(chance), ["1/4", "1/3", "1/2", "2/3", "1"])
    return _draft("Endocrine", stem, answer, steps, [people])


def through_mothers() -> Draft:
    vignette = (
        "A 29-year-old woman has lost hearing in both ears, and says that she is not the first in "
        "her family. Every relative is examined, with the results in the pedigree shown."
    )
    observations = [
        "Every child of an affected woman is affected, whether son or daughter.",
        "No child of the affected man II-3 is affected, and his unaffected daughters exclude "
        "X-linked dominant inheritance.",
        "An autosomal dominant allele would follow the mothers this exactly only by a remote "
        "chance.",
    ]
    return _mode("Nervous", vignette, family("mF", "F:MFM", "M:fmf", "F:FM", "M"), observations)


def find_x_linked_dominant() -> Draft:
    families = [
        family("mf", "F", "m:mfm", "f", "M", "f:fm", "m", "F"),
        family("Mf", "M:fM", "f:mm", "F", "F:Fmf", "m", "M", "f"),
        family("mF", "M:ff", "F:MFF", "F:MM", "M"),
        family("Mf", "F:Mf", "m:fm", "F", "m", "F:mF", "m", "F", "m"),
        family("mf", "f:Mfm", "M", "m:mf", "f:Mf"),
    ]
    key = which_figure([best_mode(people) for people in families], "X-linked dominant")
    stem = (
        "Five families with different inherited disorders attend a metabolic bone clinic. Their "
        "pedigrees are Figure A, Figure B, Figure C, Figure D and Figure E. "
        f"{ASSUME} Which one is compatible with X-linked dominant inheritance?"
    )
    steps = [
        "A father with an X-linked dominant trait passes it to all his daughters and none of his "
        "sons.",
        f"In {key} the affected man I-1 has only affected daughters and only unaffected sons.",
        f"Every pedigree but {key} has an affected child of unaffected parents, or an affected "
        "father with an unaffected daughter.",
    ]
    return _draft("Skeletal", stem, Choice(key, FIGURES[:5]), steps, families)


def risk_to_a_son() -> Draft:
    people, asking = family("mf", "M", "f:Mmf", "m:fm", "f:fM"), "III-3"
    carrier = carrier_chance(people, asking)
    stem = (
        f"The pedigree shows a family with a bleeding disorder. Individual {asking} is pregnant "
        f"with her first child, a boy, by an unaffected and unrelated partner. {ASSUME} Under the "
        "most likely mode of inheritance, what is the probability that the boy is affected?"
    )
    steps = [
        f"Affected males linked through unaffected women make the disorder {best_mode(people)}.",
        f"II-2 has an affected son and is a carrier, so her daughter {asking} is a carrier with "
        f"probability {carrier}.",
        f"The probability that a son of {asking} is affected is {carrier} × 1/2 = {carrier / 2}.",
    ]
    answer = Choice(str(carrier / 2), ["1/4", "1/3", "1/2", "2/3", "3/4"])
    return _draft("Lymphatic", stem, answer, steps, [people])


def father_to_son() -> Draft:
    vignette = (
        "A man asks a dermatologist about the dry, scaly skin he has had since infancy, and his "
        "relatives are invited for examination. The pedigree shows what was found."
    )
    observations = [
        "The trait appears in every generation and in both sexes.",
        "The affected men I-1 and II-1 each have an affected son by an unaffected partner, which "
        "argues against X-linked and mitochondrial inheritance.",
        "Autosomal recessive inheritance would need three unrelated partners to carry the same "
        "rare allele.",
    ]
    return _mode(
        "Integumentary", vignette, family("Mf", "M:fMm", "f:mf", "F:Fm", "m"), observations
    )


QUESTIONS = [
    through_daughters,
    sibling_carrier,
    through_mothers,
    find_x_linked_dominant,
    risk_to_a_son,
    father_to_son,
]
