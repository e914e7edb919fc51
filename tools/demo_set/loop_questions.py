"""Questions on flow-volume loops."""

from collections.abc import Sequence
from functools import partial

from tools.demo_set.draft import FIGURES, Choice, Draft, in_figure_order
from tools.demo_set.loops import PREDICTED, Loop, draw, pattern

CAUSES = {
    "fixed central obstruction": "Rigid tracheal stenosis",
    "variable extrathoracic obstruction": "Vocal fold paralysis",
    "variable intrathoracic obstruction": "Distal tracheomalacia",
    "lower airway obstruction": "Pulmonary emphysema",
    "restriction": "Pulmonary fibrosis",
}
SIGNS = {
    "fixed central obstruction": "both limbs flattened to plateaus",
    "variable extrathoracic obstruction": "a flat inspiratory limb with normal expiration",
    "variable intrathoracic obstruction": "a flat expiratory limb with normal inspiration",
    "lower airway obstruction": "a low peak followed by a scooped expiratory limb",
    "restriction": "a narrow loop with a steep expiratory limb and no plateau",
    "normal": "a loop that closely follows the predicted one",
}


def _draft(
    stem: str, answer: Choice, steps: Sequence[str], loops: Sequence[Loop], kind: str = "Reasoning"
) -> Draft:
    figures = [partial(draw, loop) for loop in loops]
    return Draft("Flow-volume loop", "Respiratory", "Diagnosis", stem, answer, steps, figures, kind)


def _cause(stem: str, loop: Loop, measurement: str) -> Draft:
    found = pattern(loop)
    steps = [
        measurement,
        f"The pattern of {SIGNS[found]} points to {found}.",
        f"Of the listed conditions, {CAUSES[found].lower()} is the one that causes {found}.",
    ]
    return _draft(stem, Choice(CAUSES[found], list(CAUSES.values())), steps, [loop])


def both_limbs_flat() -> Draft:
    loop = Loop(fvc=4.2, expiratory_plateau=2.5, inspiratory_plateau=2.2)
    stem = (
        "A 48-year-old man has grown short of breath on stairs over the past year, and an inhaler "
        "from his family doctor has made no difference. Three good efforts at spirometry each give "
        "the flow-volume loop shown. Which condition best explains it?"
    )
    measurement = (
        f"Flow levels off at about {loop.expiratory_plateau} L/s in expiration and "
        f"{loop.inspiratory_plateau} L/s in inspiration."
    )
    return _cause(stem, loop, measurement)


def bronchodilator() -> Draft:
    before = Loop(fvc=3.6, peak=4, inspiratory_peak=4.5, scoop=2.6)
    after = Loop(fvc=4.2, peak=7, inspiratory_peak=5.4, scoop=1.4)
    gain = (after.peak - before.peak) / before.peak
    stem = (
        "A 26-year-old baker wheezes at work. Spirometry is done before (Figure A) and 15 minutes "
        "after (Figure B) inhaled salbutamol. By about what percentage of its pretreatment value "
        "has his peak expiratory flow risen?"
    )
    slips = [after.fvc / before.fvc - 1, 1 - before.peak / after.peak, after.peak / before.peak]
    slips += [PREDICTED.peak / before.peak - 1]
    steps = [
        f"Peak expiratory flow is {before.peak} L/s in Figure A and {after.peak} L/s in Figure B.",
        f"The relative rise in peak flow is ({after.peak} − {before.peak})/{before.peak} = "
        f"{gain:.0%}.",
    ]
    answer = Choice(f"{gain:.0%}", [f"{value:.0%}" for value in (gain, *slips)])
    return _draft(stem, answer, steps, [before, after])


def flat_inspiration() -> Draft:
    loop = Loop(fvc=4.4, peak=8.5, inspiratory_plateau=1.8)
    stem = (
        "A 55-year-old gardener has had to give up digging because he runs out of breath. His "
        "oxygen saturation at rest is normal. The technician notes full effort and a repeatable "
        "tracing, which is shown. What is the most likely cause of his symptoms?"
    )
    measurement = (
        f"Inspiratory flow levels off at about {loop.inspiratory_plateau} L/s, while expiratory "
        f"flow peaks at {loop.peak} L/s."
    )
    return _cause(stem, loop, measurement)


def three_patients() -> Draft:
    loops = [
        Loop(fvc=4.3, expiratory_plateau=3, inspiratory_peak=5.7),
        Loop(fvc=2.4, peak=7, inspiratory_peak=4.4, scoop=0.9),
        Loop(fvc=3.8, peak=4.4, inspiratory_peak=4.6, scoop=3.6),
    ]
    found = [pattern(loop) for loop in loops]
    stem = (
        "The names have come off three reports in a lung function laboratory. The patients are of "
        "the same age, sex and height. Which option gives the patterns suggested by Figure A, "
        "Figure B and Figure C, in that order?"
    )
    steps = [
        f"{figure} shows {SIGNS[name]}, which suggests {name}."
        for figure, name in zip(FIGURES, found, strict=False)
    ]
    return _draft(stem, in_figure_order(found), steps, loops)


def vital_capacity() -> Draft:
    loop = Loop(fvc=3.0, peak=6.5, inspiratory_peak=4.2, scoop=0.95)
    share = loop.fvc / PREDICTED.fvc
    stem = (
        "A 31-year-old man with scoliosis is assessed before spinal surgery. The numerical report "
        "failed to print, leaving only the flow-volume loop shown. Which value is closest to his "
        "forced vital capacity as a percentage of predicted?"
    )
    steps = [
        "Forced vital capacity is the width of a flow-volume loop along the volume axis.",
        f"The patient's loop spans {loop.fvc} L and the predicted loop spans {PREDICTED.fvc} L.",
        f"Forced vital capacity is {loop.fvc}/{PREDICTED.fvc} = {share:.0%} of predicted.",
    ]
    answer = Choice(f"{share:.0%}", ["20%", "33%", "50%", "67%", "90%"])
    return _draft(stem, answer, steps, [loop], "Understanding")


def scooped() -> Draft:
    loop = Loop(fvc=3.4, peak=3.8, inspiratory_peak=4.4, scoop=4.5)
    stem = (
        "A 64-year-old retired clerk is referred after three years of worsening breathlessness. "
        "He now stops to rest on the way to the shops. His flow-volume loop after a bronchodilator "
        "is shown. Which diagnosis fits the tracing best?"
    )
    measurement = (
        f"Expiratory flow peaks at only {loop.peak} L/s and then sags, with no plateau in either "
        "limb."
    )
    return _cause(stem, loop, measurement)


QUESTIONS = [
    both_limbs_flat,
    bronchodilator,
    flat_inspiration,
    three_patients,
    vital_capacity,
    scooped,
]
