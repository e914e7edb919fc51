"""Drug and fluid dosing calculations."""

from tools.demo_set.draft import Draft, Number

TOPIC = "Dosing"


def infusion_rate() -> Draft:
    weight, dose, mg, ml = 80, 0.15, 8, 250
    per_minute, strength = weight * dose, 1000 * mg / ml
    key = 60 * per_minute / strength
    stem = (
        f"A man weighing {weight} kg remains in septic shock after fluids, with a mean arterial "
        f"pressure <65 mmHg. Norepinephrine is ordered at {dose} micrograms/kg/min. The pharmacy "
        f"sends a bag holding {mg} mg in a total of {ml} mL. At what rate should the pump run?"
    )
    slips = [key / 60, key * 10, key / 10, key * 2, per_minute, strength, key * 4]
    steps = [
        f"The patient needs {dose} × {weight} = {per_minute:g} micrograms of norepinephrine a "
        f"minute, or {60 * per_minute:g} micrograms an hour.",
        f"The bag holds {1000 * mg}/{ml} = {strength:g} micrograms/mL.",
        f"The pump rate is {60 * per_minute:g}/{strength:g} = {key:g} mL/h.",
    ]
    answer = Number(key, " mL/h", slips, (2, 90), grain=0.5, digits=1)
    return Draft(TOPIC, "Cardiovascular", "Treatment", stem, answer, steps)


def suspension_volume() -> Draft:
    weight, daily, mg, ml = 16, 90, 400, 5
    dose, strength = weight * daily / 2, mg / ml
    key = dose / strength
    stem = (
        "A 4-year-old girl has fever, earache and a bulging right eardrum. She weighs "
        f"{weight} kg. You prescribe amoxicillin {daily} mg/kg/day, divided every 12 hours, as a "
        f"suspension of {mg} mg per {ml} mL. Her father asks how much to draw into the syringe "
        "each time. What is the volume of one dose?"
    )
    slips = [key * 2, key * 2 / 3, key / 2, dose / mg, 2 * dose / mg, dose / 50]
    steps = [
        f"The daily amoxicillin dose is {daily} × {weight} = {2 * dose:g} mg, or {dose:g} mg every "
        "12 hours.",
        f"The suspension holds {mg}/{ml} = {strength:g} mg/mL.",
        f"One dose is {dose:g}/{strength:g} = {key:g} mL.",
    ]
    answer = Number(key, " mL", slips, (1, 24), digits=1)
    return Draft(TOPIC, "Other / NA", "Treatment", stem, answer, steps)


def burn_fluid() -> Draft:
    weight, burned, delay = 75, 36, 2
    total = 4 * weight * burned
    key = total / 2 / (8 - delay)
    stem = (
        f"A {weight}-kg roofer has deep burns over {burned}% of his body surface. He reaches "
        f"hospital {delay} hours after the injury and has had no fluid. The unit uses the Parkland "
        "formula with 4 mL/kg per percent burned, half of it due within 8 hours of the burn. What "
        "constant rate of lactated Ringer's, started now, delivers that first half on time?"
    )
    slips = [total / 16, total / 24, total / (8 - delay), total / 8, total / 32, total / 20]
    steps = [
        f"The 24-hour Parkland volume is 4 × {weight} × {burned} = {total:,} mL.",
        f"Half of the volume, {total // 2:,} mL, is due in the {8 - delay} hours that remain of "
        "the first 8.",
        f"The infusion rate is {total // 2:,}/{8 - delay} = {key:g} mL/h.",
    ]
    answer = Number(key, " mL/h", slips, (150, 2400), grain=50)
    return Draft(TOPIC, "Integumentary", "Treatment", stem, answer, steps)


def loading_dose() -> Draft:
    weight, volume_per_kg, target, present, available = 60, 0.5, 14, 4, 0.8
    volume, rise = weight * volume_per_kg, target - present
    key = volume * rise / available
    stem = (
        f"A {weight}-kg woman has breakthrough seizures on an anticonvulsant with linear kinetics. "
        f"Her plasma level is {present} mg/L, and the neurologist wants {target} mg/L. The drug's "
        f"volume of distribution is {volume_per_kg} L/kg and its oral bioavailability is "
        f"{available:.0%}. Ignoring elimination during absorption, what single oral dose reaches "
        "the target?"
    )
    slips = [volume * rise, volume * target / available, volume * target, volume * rise * available]
    slips += [weight * rise / available, weight * rise]
    steps = [
        f"The volume of distribution is {volume_per_kg} × {weight} = {volume:g} L.",
        f"Raising the level by {rise} mg/L takes {volume:g} × {rise} = {volume * rise:g} mg of "
        "absorbed drug.",
        f"The oral dose is {volume * rise:g}/{available} = {key:g} mg.",
    ]
    answer = Number(key, " mg", slips, (100, 1100), grain=25)
    return Draft(TOPIC, "Nervous", "Treatment", stem, answer, steps)


def time_to_trough() -> Draft:
    first, second, apart, target = 48, 12, 10, 1.5
    halvings = (first // second).bit_length() - 1
    more = int(second / target).bit_length() - 1
    half_life = apart / halvings
    key = more * half_life
    stem = (
        "An aminoglycoside is withheld after a dosing error. Once distribution is complete the "
        f"serum level is {first} mg/L, and {apart} hours later it is {second} mg/L. Elimination is "
        "first order and kidney function is stable. How long after the second sample will the "
        f"level reach {target} mg/L?"
    )
    slips = [key + apart, more * apart, half_life, 2 * half_life, 4 * half_life]
    slips += [(second - target) * apart / (first - second)]
    steps = [
        f"A fall from {first} to {second} mg/L is {halvings} half-lives in {apart} hours, so the "
        f"half-life is {half_life:g} hours.",
        f"A fall from {second} to {target} mg/L takes {more} more half-lives.",
        f"The level reaches {target} mg/L {more} × {half_life:g} = {key:g} hours after the second "
        "sample.",
    ]
    answer = Number(key, " hours", slips, (2, 50))
    return Draft(TOPIC, "Other / NA", "Basic Science", stem, answer, steps)


def maintenance_fluid() -> Draft:
    weight = 27
    key = 4 * 10 + 2 * 10 + (weight - 20)
    stem = (
        f"An 8-year-old boy who weighs {weight} kg must take nothing by mouth overnight before "
        "bowel surgery. He is well hydrated and afebrile, with no abnormal losses. By the 4-2-1 "
        "rule, what is his hourly maintenance rate of intravenous fluid?"
    )
    slips = [4 * weight, 2 * weight, weight, 40 + 2 * (weight - 10), 60 + weight, 60]
    steps = [
        "The 4-2-1 rule gives 40 mL/h for the first 10 kg and 20 mL/h for the second 10 kg.",
        f"The remaining {weight - 20} kg add 1 mL/h each.",
        f"The maintenance rate is 40 + 20 + {weight - 20} = {key} mL/h.",
    ]
    answer = Number(key, " mL/h", slips, (20, 140))
    return Draft(TOPIC, "Digestive", "Treatment", stem, answer, steps, (), "Understanding")


QUESTIONS = [
    infusion_rate,
    suspension_volume,
    burn_fluid,
    loading_dose,
    time_to_trough,
    maintenance_fluid,
]
