"""Acid-base and electrolyte calculations."""

from tools.demo_set.draft import Draft, Number

TOPIC = "Acid-base and electrolytes"


def corrected_anion_gap() -> Draft:
    na, k, cl, hco3, albumin = 136, 4.4, 104, 17, 2.0
    gap, hidden = na - cl - hco3, 2.5 * (4 - albumin)
    key = gap + hidden
    stem = (
        "A 57-year-old man with cirrhosis is admitted with fever and confusion. Blood tests show:\n"
        f"Sodium: {na} mEq/L\nPotassium: {k} mEq/L\nChloride: {cl} mEq/L\n"
        f"Bicarbonate: {hco3} mEq/L\nAlbumin: {albumin} g/dL\n"
        "Leave potassium out, and allow 2.5 mEq/L for each 1 g/dL by which albumin differs from "
        "4.0 g/dL. What is his albumin-corrected anion gap?"
    )
    slips = [gap, gap - hidden, key + k, gap + 4 - albumin, na - cl, na - cl + hidden]
    steps = [
        f"The uncorrected anion gap is {na} − {cl} − {hco3} = {gap} mEq/L.",
        f"An albumin of {albumin} g/dL hides 2.5 × (4.0 − {albumin}) = {hidden:g} mEq/L of gap.",
        f"The corrected anion gap is {gap} + {hidden:g} = {key:g} mEq/L.",
    ]
    answer = Number(key, " mEq/L", slips, (4, 40))
    return Draft(TOPIC, "Digestive", "Diagnosis", stem, answer, steps)


def winter() -> Draft:
    hco3, glucose = 12, 486
    key = 1.5 * hco3 + 8
    stem = (
        "A 19-year-old student with type 1 diabetes ran out of insulin two days ago. She is "
        f"vomiting and breathing deeply. Glucose is {glucose} mg/dL, ketones are strongly positive "
        f"and bicarbonate is {hco3} mEq/L. By Winter's formula, what is the midpoint of the "
        "arterial PCO2 range expected with appropriate respiratory compensation?"
    )
    slips = [1.5 * hco3, hco3 + 8, 1.5 * hco3 - 8, 1.5 * (hco3 + 8), 40, 1.5 * 24 + 8]
    steps = [
        "Winter's formula gives the expected PCO2 in metabolic acidosis as 1.5 × bicarbonate + 8.",
        f"With a bicarbonate of {hco3} mEq/L the expected PCO2 is 1.5 × {hco3} + 8 = {key:g} mmHg.",
    ]
    answer = Number(key, " mmHg", slips, (8, 56), grain=2)
    return Draft(TOPIC, "Endocrine", "Diagnosis", stem, answer, steps, (), "Understanding")


def osmolal_gap() -> Draft:
    na, glucose, bun, measured = 138, 144, 28, 332
    calculated = 2 * na + glucose / 18 + bun / 2.8
    key = measured - calculated
    stem = (
        "A 44-year-old mechanic is found drowsy in his garage beside an open bottle of antifreeze."
        f"\nSodium: {na} mEq/L\nGlucose: {glucose} mg/dL\nUrea nitrogen (BUN): {bun} mg/dL\n"
        f"Ethanol: not detected\nMeasured osmolality: {measured} mOsm/kg (normal <296)\n"
        "Taking calculated osmolality as 2 × sodium + glucose/18 + BUN/2.8, what is the osmolal "
        "gap?"
    )
    slips = [measured - 2 * na, key + bun / 2.8, key + na, key + bun / 2.8 - bun]
    steps = [
        f"Calculated osmolality is 2 × {na} + {glucose}/18 + {bun}/2.8 = {calculated:g} mOsm/kg.",
        f"The osmolal gap is measured minus calculated: {measured} − {calculated:g} = {key:g} "
        "mOsm/kg.",
    ]
    answer = Number(key, " mOsm/kg", slips, (6, 110), grain=2)
    return Draft(TOPIC, "Urinary", "Diagnosis", stem, answer, steps)


def delta_ratio() -> Draft:
    na, cl, hco3 = 140, 112, 9
    gap = na - cl - hco3
    rise, fall = gap - 12, 24 - hco3
    key = rise / fall
    stem = (
        "After five days of profuse diarrhoea, a 68-year-old woman arrives hypotensive with a "
        f"raised lactate. Sodium is {na}, chloride {cl} and bicarbonate {hco3} mEq/L; albumin is "
        "normal. The resident suspects two metabolic acidoses at once. With a normal anion gap of "
        "12 mEq/L (without potassium) and a normal bicarbonate of 24 mEq/L, what is the delta "
        "ratio?"
    )
    slips = [fall / rise, gap / fall, rise / hco3, rise / 24, gap / 12, hco3 / 24]
    steps = [
        f"The anion gap is {na} − {cl} − {hco3} = {gap} mEq/L, which is {rise} above normal.",
        f"Bicarbonate has fallen by 24 − {hco3} = {fall} mEq/L.",
        f"The delta ratio is the rise in gap over the fall in bicarbonate: {rise}/{fall} = "
        f"{key:.2f}.",
    ]
    answer = Number(key, "", slips, (0.1, 2.8), grain=0.01, digits=2)
    return Draft(TOPIC, "Digestive", "Diagnosis", stem, answer, steps)


def chronic_hypercapnia() -> Draft:
    pco2, per_ten = 70, 4
    tens = (pco2 - 40) / 10
    key = 24 + per_ten * tens
    stem = (
        "At a routine visit, a 71-year-old man with severe emphysema has an arterial PCO2 of "
        f"{pco2} mmHg, unchanged for months. He takes no diuretics. Assume that the kidneys shift "
        f"bicarbonate by {per_ten} mEq/L per 10 mmHg of chronic change in PCO2, from normal values "
        "of 24 mEq/L and 40 mmHg. What bicarbonate is expected if there is no second disorder?"
    )
    slips = [24 + tens, 24 - per_ten * tens, 24 + per_ten * pco2 / 10, 24, 24 + 2 * tens]
    steps = [
        f"The PCO2 is {pco2} − 40 = {pco2 - 40} mmHg above normal.",
        f"Renal compensation raises bicarbonate by {per_ten} × {tens:g} = {key - 24:g} mEq/L.",
        f"The expected bicarbonate is 24 + {key - 24:g} = {key:g} mEq/L.",
    ]
    answer = Number(key, " mEq/L", slips, (10, 60))
    return Draft(TOPIC, "Respiratory", "Basic Science", stem, answer, steps)


def water_deficit() -> Draft:
    weight, na, fraction = 56, 161, 0.5
    water, excess = weight * fraction, na / 140 - 1
    key = water * excess
    stem = (
        "An 84-year-old woman with dementia has drunk very little during a heat wave. She weighs "
        f"{weight} kg and her serum sodium is {na} mEq/L. Take total body water as {fraction:.0%} "
        "of her present weight, and the deficit as total body water × (sodium/140 − 1). Ignoring "
        "ongoing losses, how much free water does she need?"
    )
    slips = [weight * excess, weight * 0.6 * excess, water * (na - 140) / na, key * 2 / 3, key / 3]
    steps = [
        f"Total body water is {fraction} × {weight} = {water:g} L.",
        f"Sodium exceeds the target by the fraction {na}/140 − 1 = {excess:.2f}.",
        f"The free water deficit is {water:g} × {excess:.2f} = {key:.1f} L.",
    ]
    answer = Number(key, " L", slips, (0.8, 11), grain=0.1, digits=1)
    return Draft(TOPIC, "Urinary", "Treatment", stem, answer, steps)


QUESTIONS = [
    corrected_anion_gap,
    winter,
    osmolal_gap,
    delta_ratio,
    chronic_hypercapnia,
    water_deficit,
]
