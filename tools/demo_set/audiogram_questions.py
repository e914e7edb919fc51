"""Questions on audiograms."""

from collections.abc import Sequence
from functools import partial

from tools.demo_set.audiogram import FREQUENCIES, Ear, draw, loss
from tools.demo_set.draft import FIGURES, Choice, Draft, in_figure_order, only

NORMAL = Ear((10, 10, 5, 10, 10, 15), (10, 5, 5, 10, 10))
ALSO_NORMAL = Ear((15, 10, 10, 10, 15, 10), (10, 10, 10, 5, 10))


def _draft(
    stem: str,
    answer: Choice,
    steps: Sequence[str],
    charts: Sequence[tuple[Ear, Ear]],
    kind: str = "Reasoning",
) -> Draft:
    figures = [partial(draw, right, left) for right, left in charts]
    return Draft("Audiogram", "Nervous", "Diagnosis", stem, answer, steps, figures, kind)


def _impaired(right: Ear, left: Ear) -> tuple[str, Ear]:
    return only(pair for pair in (("right", right), ("left", left)) if loss(pair[1]) != "normal")


def side_and_type() -> Draft:
    chart = ALSO_NORMAL, Ear((45, 45, 40, 35, 35, 35), (5, 10, 5, 10, 10))
    side, ear = _impaired(*chart)
    stem = (
        "A 34-year-old receptionist has found it harder to follow conversations over the past six "
        "months. She has no pain or dizziness and takes no medicines. Her pure-tone audiogram is "
        "shown. How is the result best described?"
    )
    options = [
        f"{s} {t} loss" for s in ("Left", "Right") for t in ("conductive", "sensorineural")
    ] + ["Left mixed loss"]
    steps = [
        f"Only the {side} ear has raised air-conduction thresholds, averaging {ear.average:.0f} "
        "dB HL from 500 to 2000 Hz.",
        f"Bone conduction in the {side} ear is normal, leaving an air-bone gap of about "
        f"{ear.gap:.0f} dB.",
        f"An air-bone gap with normal bone conduction is a {loss(ear)} loss.",
    ]
    answer = Choice(f"{side.capitalize()} {loss(ear)} loss", options)
    return _draft(stem, answer, steps, [chart], "Understanding")


def notch() -> Draft:
    right = Ear((10, 10, 10, 20, 50, 20), (10, 5, 10, 15, 50))
    left = Ear((10, 15, 10, 20, 55, 25), (5, 10, 10, 20, 50))
    worst = only({FREQUENCIES[ear.air.index(max(ear.air))] for ear in (right, left)})
    causes = {250: "Ménière disease", 4000: "Exposure to loud noise", 8000: "Age-related loss"}
    stem = (
        "A 51-year-old man books a hearing test because his family complains that he mishears "
        "them in restaurants. The audiologist tests him before taking a full history and obtains "
        "the audiogram shown. Which cause is its shape most typical of?"
    )
    steps = [
        f"Both ears dip to {max(right.air)} to {max(left.air)} dB HL at {worst} Hz and recover at "
        "8000 Hz.",
        f"Bone conduction follows air conduction, so the loss is {loss(right)}.",
        f"A bilateral sensorineural notch at {worst} Hz is typical of {causes[worst].lower()}.",
    ]
    options = [*causes.values(), "Stapes fixation by otosclerosis", "Middle ear effusion"]
    return _draft(stem, Choice(causes[worst], options), steps, [(right, left)])


def pure_tone_average() -> Draft:
    right = Ear((20, 25, 35, 45, 60, 70), (15, 20, 30, 45, 55))
    left = Ear((35, 40, 50, 60, 75, 85), (30, 40, 45, 55, 70))
    stem = (
        "A 77-year-old woman is being fitted with hearing aids, and the order form asks for the "
        "three-frequency pure-tone average (air conduction at 500, 1000 and 2000 Hz). From the "
        "audiogram shown, what is this average for her right ear?"
    )
    steps = [
        "The right ear's air-conduction thresholds at 500, 1000 and 2000 Hz are {}, {} and {} "
        "dB HL.".format(*right.air[1:4]),
        f"The pure-tone average is {sum(right.air[1:4])}/3 = {right.average:.0f} dB HL.",
    ]
    options = [f"{level} dB HL" for level in (25, 35, 45, 50, 60)]
    answer = Choice(f"{right.average:.0f} dB HL", options)
    return _draft(stem, answer, steps, [(right, left)], "Understanding")


def tuning_forks() -> Draft:
    chart = Ear((40, 40, 40, 45, 45, 45), (35, 40, 40, 40, 45)), ALSO_NORMAL
    side, ear = _impaired(*chart)
    other = "left" if side == "right" else "right"
    if loss(ear) == "sensorineural":
        weber, rinne = other, "air louder than bone in both ears"
    else:
        weber, rinne = side, f"bone louder than air in the {side} ear"
    stem = (
        "A student is about to examine a 42-year-old woman with a 512-Hz tuning fork. Her "
        "supervisor has already seen the audiogram shown. Which results of the Weber and Rinne "
        "tests does the audiogram predict?"
    )
    options = [
        f"Weber to the {s}; {result}"
        for s in ("left", "right")
        for result in ("air louder than bone in both ears", f"bone louder than air in the {s} ear")
    ] + ["Weber in the midline; air louder than bone in both ears"]
    steps = [
        f"The {side} ear averages about {ear.average:.0f} dB HL with no significant air-bone gap, "
        f"a {loss(ear)} loss, and the {other} ear is normal.",
        f"With a {side} {loss(ear)} loss the Weber test lateralises to the {weber}.",
        f"Without an air-bone gap the Rinne test finds {rinne}.",
    ]
    return _draft(stem, Choice(f"Weber to the {weber}; {rinne}", options), steps, [chart])


def threshold_shift() -> Draft:
    before = NORMAL, ALSO_NORMAL
    after = (
        Ear((10, 10, 10, 15, 30, 45), (10, 10, 5, 15, 30)),
        Ear((15, 10, 10, 15, 40, 60), (10, 10, 10, 15, 35)),
    )
    shift, side, frequency = max(
        (new - old, side, frequency)
        for side, first, second in zip(("right", "left"), before, after, strict=True)
        for frequency, old, new in zip(FREQUENCIES, first.air, second.air, strict=True)
    )
    stem = (
        "A 28-year-old man has his hearing tested before cisplatin chemotherapy (Figure A) and "
        "again after the third cycle (Figure B). The oncologist asks for the largest change in "
        "air-conduction threshold at any one frequency in either ear. How large is it?"
    )
    steps = [
        "Between Figure A and Figure B the high-frequency thresholds worsen in both ears.",
        f"The largest change is {shift} dB, in the {side} ear at {frequency} Hz.",
    ]
    answer = Choice(f"{shift} dB", [f"{level} dB" for level in (30, 40, 50, 60, 70)])
    return _draft(stem, answer, steps, [before, after])


def three_losses() -> Draft:
    charts = [
        (
            Ear((30, 35, 40, 45, 55, 65), (25, 35, 35, 45, 50)),
            Ear((30, 30, 40, 50, 55, 60), (30, 30, 35, 45, 55)),
        ),
        (
            Ear((60, 60, 65, 70, 75, 80), (30, 35, 35, 45, 50)),
            Ear((55, 60, 65, 65, 75, 85), (30, 30, 40, 40, 50)),
        ),
        (
            Ear((40, 40, 35, 35, 30, 35), (5, 5, 5, 10, 5)),
            Ear((40, 35, 35, 30, 35, 30), (5, 10, 5, 5, 10)),
        ),
    ]
    found = [only({loss(ear) for ear in chart}) for chart in charts]
    stem = (
        "Three adults, each with a similar hearing loss in both ears, are tested in one morning. "
        "Their audiograms are Figure A, Figure B and Figure C. Which option names the three types "
        "of loss in that order?"
    )
    steps = [
        f"In {figure} the right ear averages {ear.average - ear.gap:.0f} dB HL by bone with an "
        f"air-bone gap of {ear.gap:.0f} dB, and the left is similar, so the loss is {name}."
        for figure, (ear, _), name in zip(FIGURES, charts, found, strict=False)
    ]
    return _draft(stem, in_figure_order(found), steps, charts)


QUESTIONS = [side_and_type, notch, pure_tone_average, tuning_forks, threshold_shift, three_losses]
