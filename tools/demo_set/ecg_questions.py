"""Questions on rhythm strips."""

from collections.abc import Sequence
from functools import partial

from tools.demo_set import ecg
from tools.demo_set.draft import FIGURES, Choice, Draft, which_figure
from tools.demo_set.ecg import Strip, conducted, dissociated, fibrillation, flutter, rhythm


def _draft(
    stem: str,
    answer: Choice,
    steps: Sequence[str],
    strips: Sequence[Strip],
    task: str = "Diagnosis",
    kind: str = "Reasoning",
) -> Draft:
    figures = [partial(ecg.draw, strip) for strip in strips]
    return Draft("ECG", "Cardiovascular", task, stem, answer, steps, figures, kind)


def dropped_beats() -> Draft:
    strip = conducted(0.8, 0.16, 0.28, 0.34, None)
    stem = (
        "A 63-year-old man is on a cardiac monitor the night after a coronary stent was placed. He "
        "is asleep and his blood pressure is normal, but the nurse is uneasy about the tracing and "
        "prints the strip shown. What is the rhythm?"
    )
    options = ["Mobitz type I AV block", "Mobitz type II AV block", "Third-degree AV block"]
    options += ["First-degree AV block", "Sinus arrhythmia"]
    name = rhythm(strip)
    steps = [
        "The P waves are regular, and every fourth one has no QRS complex after it.",
        "The PR interval lengthens from {:.0f} to {:.0f} to {:.0f} ms before each dropped "
        "beat.".format(*(1000 * pr for pr in strip.pr)),
        f"Progressive PR lengthening that ends in a dropped beat is {name}.",
    ]
    return _draft(stem, Choice(name[0].upper() + name[1:], options), steps, [strip])


def before_and_after() -> Draft:
    before = fibrillation(0.52, 0.78, 0.44, 0.61, 0.92, 0.47, 0.7, 0.43, 0.84, 0.55)
    after = conducted(1.28, 0.16)
    stem = (
        "A 59-year-old woman comes in with six hours of palpitations, and the strip in Figure A is "
        "recorded. She is treated and feels better. Figure B is recorded the next morning. Which "
        "option describes the change from the first strip to the second?"
    )
    options = [
        "From atrial fibrillation to sinus bradycardia",
        "From atrial fibrillation to normal sinus rhythm",
        "From atrial flutter to sinus bradycardia",
        "From atrial flutter to normal sinus rhythm",
        "From sinus tachycardia to third-degree AV block",
    ]
    steps = [
        f"Figure A has irregularly irregular QRS complexes and no P waves, which is "
        f"{rhythm(before)}.",
        f"Figure B has a P wave before each QRS complex at about {after.rate:.0f} beats/min, "
        f"which is {rhythm(after)}.",
    ]
    answer = Choice(f"From {rhythm(before)} to {rhythm(after)}", options)
    return _draft(stem, answer, steps, [before, after])


def find_complete_block() -> Draft:
    strips = [
        conducted(0.88, 0.3),
        conducted(0.76, 0.18, 0.18, None),
        dissociated(0.6, 1.72),
        conducted(1.36, 0.16),
        conducted(0.84, 0.18, 0.32, None),
    ]
    key = which_figure([rhythm(strip) for strip in strips], "third-degree AV block")
    stem = (
        "Five patients on a telemetry ward have reported dizziness this morning. Their rhythm "
        "strips are Figure A, Figure B, Figure C, Figure D and Figure E. In which one does no "
        "atrial impulse at all reach the ventricles?"
    )
    steps = [
        "When no atrial impulse is conducted, P waves and QRS complexes are each regular but "
        "unrelated.",
        f"{key} has regular wide QRS complexes at about {strips[FIGURES.index(key)].rate:.0f} "
        "beats/min with faster P waves marching through them.",
        f"In every strip but {key}, each QRS complex follows a P wave at a fixed or cyclically "
        "lengthening PR interval.",
    ]
    return _draft(stem, Choice(key, FIGURES[:5]), steps, strips)


def pr_interval() -> Draft:
    strip = conducted(1.0, 0.28)
    ms = round(1000 * strip.pr[0])
    stem = (
        "A 70-year-old woman is seen before cataract surgery. She feels well and cannot remember "
        "the names of her tablets. The anaesthetist measures the intervals on the rhythm strip "
        "shown. Which value is closest to the PR interval?"
    )
    steps = [
        "At 25 mm/s each small square of ECG paper lasts 40 ms.",
        f"About {ms // 40} small squares separate the start of the P wave from the start of the "
        "QRS complex.",
        f"The PR interval is {ms // 40} × 40 = {ms} ms.",
    ]
    answer = Choice(f"{ms} ms", [f"{value} ms" for value in (80, 120, 160, 200, 280)])
    return _draft(stem, answer, steps, [strip], kind="Understanding")


def pulseless() -> Draft:
    strip = conducted(0.56, 0.14)
    shockable = strip.wide and strip.rate > 120
    stem = (
        "A 67-year-old man collapses on a surgical ward. Chest compressions and ventilation are "
        "under way, and he has an intravenous line. At the first rhythm check there is no pulse "
        "and the monitor shows this strip. Besides continuing resuscitation and seeking a cause, "
        "what should the team give now?"
    )
    options = ["Unsynchronised shock", "Intravenous epinephrine", "Intravenous amiodarone"]
    options += ["Synchronised cardioversion", "Transcutaneous pacing"]
    steps = [
        f"The strip shows organised narrow complexes with P waves at about {strip.rate:.0f} "
        "beats/min.",
        "An organised rhythm without a pulse is pulseless electrical activity, which is not "
        "shockable.",
        "Pulseless electrical activity is treated with compressions and early epinephrine.",
    ]
    return _draft(
        stem, Choice(options[0 if shockable else 1], options), steps, [strip], "Treatment"
    )


def find_flutter() -> Draft:
    strips = [
        conducted(0.8, 0.16),
        fibrillation(0.9, 0.58, 1.08, 0.66, 0.5, 0.97, 0.74, 0.55),
        conducted(0.5, 0.13),
        conducted(0.72, 0.16, 0.16, 0.16, None),
        conducted(0.92, 0.32),
        flutter(4),
    ]
    key = which_figure([rhythm(strip) for strip in strips], "atrial flutter")
    stem = (
        "A tutor hands out a normal strip, Figure A, for comparison with five from the clinic: "
        "Figure B, Figure C, Figure D, Figure E and Figure F. Which shows the rhythm that is "
        "usually cured by ablating the cavotricuspid isthmus?"
    )
    steps = [
        "Ablation of the cavotricuspid isthmus interrupts the circuit of typical atrial flutter.",
        f"Only {key} has continuous sawtooth atrial waves, at {60 / ecg.FLUTTER_CYCLE:.0f} a "
        f"minute with a ventricular rate of {strips[FIGURES.index(key)].rate:.0f} beats/min.",
    ]
    return _draft(stem, Choice(key, FIGURES[1:]), steps, strips, "Treatment")


QUESTIONS = [
    dropped_beats,
    before_and_after,
    find_complete_block,
    pr_interval,
    pulseless,
    find_flutter,
]
