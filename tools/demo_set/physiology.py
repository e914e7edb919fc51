"""Renal, cardiac and respiratory formulae."""

from tools.demo_set.draft import Draft, Number

TOPIC = "Physiology"


def creatinine_clearance() -> Draft:
    age, weight, creatinine = 78, 58, 1.4
    male = (140 - age) * weight / (72 * creatinine)
    key = 0.85 * male
    stem = (
        f"A {age}-year-old woman with atrial fibrillation is about to start an anticoagulant that "
        f"is cleared by the kidneys. She weighs {weight} kg, which is also her ideal weight, and "
        f"her serum creatinine is steady at {creatinine} mg/dL. What is her creatinine clearance "
        "by the Cockcroft-Gault equation?"
    )
    slips = [male, key * creatinine, male * creatinine, key * age / (140 - age), key * 0.85]
    steps = [
        "The Cockcroft-Gault clearance is (140 − age) × weight/(72 × creatinine), times 0.85 for "
        "a woman.",
        f"Before the factor for sex, the clearance is {140 - age} × {weight}/(72 × {creatinine}) "
        f"= {male:.1f} mL/min.",
        f"The patient's clearance is 0.85 × {male:.1f}, or about {key:.0f} mL/min.",
    ]
    answer = Number(key, " mL/min", slips, (10, 90))
    return Draft(TOPIC, "Urinary", "Treatment", stem, answer, steps)


def fick_output() -> Draft:
    uptake, hb, arterial, venous = 240, 12, 0.97, 0.57
    capacity = 13.4 * hb
    difference = capacity * (arterial - venous)
    key = uptake / difference
    stem = (
        "A 52-year-old man with dilated cardiomyopathy and no shunt has a right heart "
        f"catheterisation.\nOxygen consumption: {uptake} mL/min\nHaemoglobin: {hb} g/dL\n"
        f"Arterial saturation: {arterial:.0%}\nPulmonary artery saturation: {venous:.0%}\n"
        "Each gram of haemoglobin binds 1.34 mL of oxygen; ignore dissolved oxygen. What is his "
        "cardiac output by the Fick principle?"
    )
    slips = [uptake / capacity / arterial, uptake / capacity / venous, key * 1.34, key * hb / 15]
    steps = [
        f"Fully saturated blood carries 1.34 × {hb} × 10 = {capacity:.1f} mL of oxygen per litre.",
        f"The arteriovenous oxygen difference is {capacity:.1f} × ({arterial} − {venous}) = "
        f"{difference:.1f} mL/L.",
        f"Cardiac output is {uptake}/{difference:.1f} = {key:.1f} L/min.",
    ]
    answer = Number(key, " L/min", slips, (1, 8), grain=0.1, digits=1)
    return Draft(TOPIC, "Cardiovascular", "Diagnosis", stem, answer, steps)


def alveolar_gradient() -> Draft:
    po2, pco2 = 66, 32
    inspired = 0.21 * (760 - 47)
    alveolar = inspired - pco2 / 0.8
    key = alveolar - po2
    stem = (
        "The day after a long flight, a 35-year-old woman has sudden pleuritic pain. On room air "
        f"(21% oxygen), her arterial PO2 is {po2} mmHg and PCO2 is {pco2} mmHg. Barometric "
        "pressure is 760 mmHg, water vapour pressure is 47 mmHg and the respiratory quotient is "
        "0.8. What is the alveolar-arterial oxygen gradient?"
    )
    slips = [inspired - pco2 - po2, inspired - pco2 * 0.8 - po2, inspired - po2, alveolar]
    slips += [100 - po2]
    steps = [
        f"The inspired PO2 is 0.21 × (760 − 47) = {inspired:.1f} mmHg.",
        f"The alveolar PO2 is {inspired:.1f} − {pco2}/0.8 = {alveolar:.1f} mmHg.",
        f"The alveolar-arterial gradient is {alveolar:.1f} − {po2}, or about {key:.0f} mmHg.",
    ]
    answer = Number(key, " mmHg", slips, (5, 120))
    return Draft(TOPIC, "Respiratory", "Diagnosis", stem, answer, steps)


def sodium_excretion() -> Draft:
    serum_na, serum_cr, urine_na, urine_cr = 140, 3.5, 56, 50
    key = 100 * urine_na * serum_cr / (serum_na * urine_cr)
    stem = (
        "Two days after repair of a ruptured aortic aneurysm, a 73-year-old man is passing "
        f"<400 mL of urine a day. He has had no diuretics.\nSerum sodium: {serum_na} mEq/L\n"
        f"Serum creatinine: {serum_cr} mg/dL\nUrine sodium: {urine_na} mEq/L\n"
        f"Urine creatinine: {urine_cr} mg/dL\nWhat is the fractional excretion of sodium?"
    )
    slips = [key / 10, key / serum_cr, 100 * serum_cr / urine_cr, urine_na * serum_cr / urine_cr]
    slips += [urine_na / serum_na]
    steps = [
        f"The urine-to-serum sodium ratio is {urine_na}/{serum_na} = {urine_na / serum_na:g}.",
        f"The urine-to-serum creatinine ratio is {urine_cr}/{serum_cr} = "
        f"{urine_cr / serum_cr:.1f}.",
        f"The fractional excretion of sodium is 100 × {urine_na / serum_na:g}/"
        f"{urine_cr / serum_cr:.1f} = {key:.1f}%.",
    ]
    answer = Number(key, "%", slips, (0.2, 9), grain=0.1, digits=1)
    return Draft(TOPIC, "Urinary", "Diagnosis", stem, answer, steps)


def vascular_resistance() -> Draft:
    systolic, diastolic, venous, output = 96, 60, 16, 3.2
    mean = diastolic + (systolic - diastolic) / 3
    key = 80 * (mean - venous) / output
    stem = (
        "A 66-year-old woman is cold and clammy after an anterior myocardial infarction. Blood "
        f"pressure is {systolic}/{diastolic} mmHg, central venous pressure {venous} mmHg and "
        f"cardiac output {output} L/min. Estimate mean arterial pressure as diastolic plus a third "
        "of the pulse pressure, and take one Wood unit as 80 dyn·s/cm⁵. What is her systemic "
        "vascular resistance?"
    )
    drops = [mean, systolic - venous, diastolic - venous, (systolic + diastolic) / 2 - venous]
    slips = [80 * drop / output for drop in [*drops, mean + venous, systolic - diastolic]]
    steps = [
        f"Mean arterial pressure is {diastolic} + {systolic - diastolic}/3 = {mean:g} mmHg.",
        f"The pressure drop across the systemic circulation is {mean:g} − {venous} = "
        f"{mean - venous:g} mmHg.",
        f"Systemic vascular resistance is 80 × {mean - venous:g}/{output} = {key:,.0f} dyn·s/cm⁵.",
    ]
    answer = Number(key, " dyn·s/cm⁵", slips, (400, 3200), grain=100)
    return Draft(TOPIC, "Cardiovascular", "Basic Science", stem, answer, steps)


def alveolar_ventilation() -> Draft:
    tidal, rate, arterial, expired = 500, 18, 45, 27
    dead = (arterial - expired) / arterial
    minute = tidal * rate / 1000
    key = minute * (1 - dead)
    stem = (
        f"A sedated man with pneumonia is ventilated with {rate} breaths a minute of {tidal} mL "
        f"each. His arterial PCO2 is {arterial} mmHg and his mixed expired PCO2 is {expired} mmHg. "
        "Using the physiological dead space from the Bohr-Enghoff equation, what is his alveolar "
        "ventilation?"
    )
    slips = [minute, minute * dead, (tidal - 150) * rate / 1000, minute / 3, 150 * rate / 1000]
    steps = [
        f"The dead-space fraction is ({arterial} − {expired})/{arterial} = {dead:g}.",
        f"Minute ventilation is {rate} × {tidal} mL = {minute:g} L/min.",
        f"Alveolar ventilation is {minute:g} × (1 − {dead:g}) = {key:.1f} L/min.",
    ]
    answer = Number(key, " L/min", slips, (1.5, 12), grain=0.3, digits=1)
    return Draft(TOPIC, "Respiratory", "Basic Science", stem, answer, steps)


QUESTIONS = [
    creatinine_clearance,
    fick_output,
    alveolar_gradient,
    sodium_excretion,
    vascular_resistance,
    alveolar_ventilation,
]
