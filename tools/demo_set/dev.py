"""Few-shot examples. None uses a formula of the test questions."""

from tools.demo_set.draft import Draft, Number


def body_mass_index() -> Draft:
    weight, height = 98, 1.75
    key = weight / height**2
    stem = (
        "A 46-year-old bus driver comes for a health check because his wife says that he snores "
        f"and sometimes stops breathing at night. He is {height} m tall and weighs {weight} kg. "
        "What is his body mass index?"
    )
    steps = [
        f"The square of the patient's height is {height} × {height} = {height**2:.2f} m².",
        f"The body mass index is {weight}/{height**2:.2f} = {key:.0f} kg/m².",
    ]
    answer = Number(key, " kg/m²", [weight / height, weight / height / 2], (15, 60))
    return Draft("Nutrition", "Endocrine", "Diagnosis", stem, answer, steps, (), "Understanding")


def ldl_cholesterol() -> Draft:
    total, hdl, triglycerides = 232, 44, 190
    vldl = triglycerides / 5
    key = total - hdl - vldl
    stem = (
        "A 54-year-old teacher whose brother had an early heart attack has fasting lipids "
        f"measured.\nTotal cholesterol: {total} mg/dL\nHDL cholesterol: {hdl} mg/dL\n"
        f"Triglycerides: {triglycerides} mg/dL\nWhat is her LDL cholesterol by the Friedewald "
        "equation?"
    )
    steps = [
        f"The Friedewald estimate of VLDL cholesterol is {triglycerides}/5 = {vldl:g} mg/dL.",
        f"LDL cholesterol is {total} − {hdl} − {vldl:g} = {key:g} mg/dL.",
    ]
    slips = [total - hdl, total - hdl + vldl, total - hdl - triglycerides / 2.2]
    answer = Number(key, " mg/dL", slips, (60, 300), grain=2)
    return Draft("Lipids", "Cardiovascular", "Diagnosis", stem, answer, steps)


def neutrophil_count() -> Draft:
    white, segmented, bands = 2400, 0.25, 0.05
    key = white * (segmented + bands)
    stem = (
        "Ten days after chemotherapy for lymphoma, a 39-year-old man has a white cell count of "
        f"{white:,} per microlitre, with {segmented:.0%} segmented neutrophils and {bands:.0%} "
        "band forms. The rest are lymphocytes and monocytes. What is his absolute neutrophil count?"
    )
    steps = [
        f"Segmented and band neutrophils together are {segmented + bands:.0%} of the white cells.",
        f"The absolute neutrophil count is {white:,} × {segmented + bands:.2f} = {key:g} per "
        "microlitre.",
    ]
    slips = [white * segmented, white * bands, white * (segmented - bands), white - key]
    answer = Number(key, " per microlitre", slips, (60, 2400), grain=60)
    return Draft("Blood counts", "Lymphatic", "Diagnosis", stem, answer, steps)


def pack_years() -> Draft:
    daily, years, later_daily, later_years = 30, 16, 10, 12
    early, late = daily / 20 * years, later_daily / 20 * later_years
    key = early + late
    stem = (
        f"A 58-year-old woman asks about lung cancer screening. She smoked {daily} cigarettes a "
        f"day for {years} years, then cut down to {later_daily} a day for another {later_years} "
        "years before she quit. With 20 cigarettes to a pack, what is her total exposure?"
    )
    steps = [
        f"The first period contributes {daily}/20 × {years} = {early:g} pack-years.",
        f"The second period contributes {later_daily}/20 × {later_years} = {late:g} pack-years.",
        f"The total exposure is {early:g} + {late:g} = {key:g} pack-years.",
    ]
    slips = [early, daily / 20 * (years + later_years), 2 * key, early + later_years]
    answer = Number(key, " pack-years", slips, (6, 80), grain=2)
    return Draft("Exposure history", "Respiratory", "Diagnosis", stem, answer, steps)


def carrier_frequency() -> Draft:
    births = 2500
    q = births**-0.5
    key = 200 * q * (1 - q)
    stem = (
        f"Newborn screening on a large island finds an autosomal recessive myopathy in 1 of every "
        f"{births:,} babies. Assume that the population is in Hardy-Weinberg equilibrium. What "
        "percentage of the islanders are heterozygous carriers?"
    )
    steps = [
        f"The disease allele's frequency is the square root of 1/{births:,}, which is {q:g}.",
        f"The carrier frequency is 2 × {q:g} × {1 - q:g} = {key:.1f}%.",
    ]
    answer = Number(key, "%", [100 * q, 50 * q, 2 * key], (0.2, 12), grain=0.1, digits=1)
    return Draft("Population genetics", "Muscular", "Basic Science", stem, answer, steps)


QUESTIONS = [body_mass_index, ldl_cholesterol, neutrophil_count, pack_years, carrier_frequency]
