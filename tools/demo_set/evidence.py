"""Test statistics and trial arithmetic. Every study here is made up."""

from tools.demo_set.draft import Draft, Number

TOPIC = "Test statistics"


def predictive_value() -> Draft:
    prevalence, sensitivity, specificity = 0.05, 0.8, 0.9
    true, false = 1000 * prevalence * sensitivity, 1000 * (1 - prevalence) * (1 - specificity)
    key = 100 * true / (true + false)
    stem = (
        "A 62-year-old man is worried by a positive stool test for advanced colorectal neoplasia. "
        f"Suppose the condition is present in {prevalence:.0%} of people like him, and that the "
        f"test has a sensitivity of {sensitivity:.0%} and a specificity of {specificity:.0%}. What "
        "is the probability that he has the condition?"
    )
    slips = [100 * sensitivity, 100 * specificity, 100 * prevalence, 100 - key, 100 * true / false]
    steps = [
        f"Of 1,000 people tested, {1000 * prevalence:g} have the condition and {true:g} of them "
        "test positive.",
        f"Of the {1000 * (1 - prevalence):g} people without the condition, {false:g} test "
        "positive.",
        f"The positive predictive value is {true:g}/({true:g} + {false:g}) = {key:.0f}%.",
    ]
    return Draft(TOPIC, "Digestive", "Diagnosis", stem, Number(key, "%", slips, (2, 99)), steps)


def specificity_from_counts() -> Draft:
    tp, fn, fp, tn = 76, 4, 144, 176
    key = 100 * tn / (tn + fp)
    stem = (
        "An emergency department compares a bedside D-dimer assay with CT angiography in patients "
        f"who may have a pulmonary embolism.\nEmbolism, assay positive: {tp}\nEmbolism, assay "
        f"negative: {fn}\nNo embolism, assay positive: {fp}\nNo embolism, assay negative: {tn}\n"
        "What is the specificity of the assay?"
    )
    total = tp + fn + fp + tn
    shares = [tp / (tp + fn), tp / (tp + fp), fp / (tn + fp), (tp + tn) / total, (tp + fn) / total]
    steps = [
        f"There are {fp} + {tn} = {fp + tn} patients without an embolism.",
        f"Specificity is the share of patients without an embolism who test negative: "
        f"{tn}/{fp + tn} = {key:.0f}%.",
    ]
    answer = Number(key, "%", [100 * share for share in shares], (5, 99))
    return Draft(TOPIC, "Respiratory", "Diagnosis", stem, answer, steps, (), "Understanding")


def post_test_probability() -> Draft:
    pretest, ratio = 0.2, 6
    odds = pretest / (1 - pretest)
    after = odds * ratio
    key = 100 * after / (1 + after)
    stem = (
        "A 23-year-old footballer twisted her knee yesterday. From the history you put the chance "
        f"of an anterior cruciate ligament tear at {pretest:.0%}. You then elicit a sign whose "
        f"positive likelihood ratio is {ratio}. What is the probability of a tear now?"
    )
    slips = [100 * pretest, 100 * odds, 100 - key, 100 * ratio / (1 + ratio)]
    slips += [100 * pretest * ratio / (1 + pretest * ratio)]
    steps = [
        f"A pretest probability of {pretest:.0%} equals odds of {odds:g}.",
        f"The post-test odds are {odds:g} × {ratio} = {after:g}.",
        f"The post-test probability is {after:g}/(1 + {after:g}) = {key:.0f}%.",
    ]
    answer = Number(key, "%", slips, (5, 95), grain=5)
    return Draft(TOPIC, "Skeletal", "Diagnosis", stem, answer, steps)


def cost_per_event() -> Draft:
    control, treated, years, price = 0.12, 0.08, 3, 400
    needed = 1 / (control - treated)
    key = needed * years * price
    stem = (
        f"In a {years}-year trial, hip fracture occurred in {control:.0%} of women given placebo "
        f"and {treated:.0%} of those given a new osteoporosis drug (p < 0.01). The drug costs "
        f"${price} per patient per year, and placebo is counted as $0. If everyone completes "
        "treatment, how much is spent on the drug for each hip fracture prevented?"
    )
    course = years * price
    slips = [needed * price, course / treated, course * control * needed, course, key * years]
    steps = [
        f"The absolute risk reduction is {control:.0%} − {treated:.0%} = {control - treated:.0%}, "
        f"so {needed:g} women must be treated to prevent one fracture.",
        f"Treating one woman for {years} years costs {years} × ${price} = ${course:,}.",
        f"The cost per fracture prevented is {needed:g} × ${course:,} = ${key:,.0f}.",
    ]
    answer = Number(key, " dollars", slips, (2000, 120000), grain=2000)
    return Draft(TOPIC, "Skeletal", "Treatment", stem, answer, steps)


def odds_ratio() -> Draft:
    cases, exposed_cases, controls, exposed_controls = 150, 90, 300, 75
    case_odds = exposed_cases / (cases - exposed_cases)
    control_odds = exposed_controls / (controls - exposed_controls)
    key = case_odds / control_odds
    stem = (
        f"Investigators interview {cases} people with bladder cancer and {controls} unmatched "
        f"controls about their jobs. Of those with cancer, {exposed_cases} once worked with "
        f"industrial dyes, as did {exposed_controls} of the controls. What is the odds ratio for "
        "bladder cancer in dye workers compared with other people?"
    )
    slips = [1 / key, exposed_cases / cases / (exposed_controls / controls), case_odds]
    slips += [exposed_cases / exposed_controls, 1 / control_odds, case_odds * control_odds]
    steps = [
        f"The odds of exposure among cases are {exposed_cases}/{cases - exposed_cases}.",
        f"The odds of exposure among controls are {exposed_controls}/"
        f"{controls - exposed_controls}.",
        f"The odds ratio is ({exposed_cases} × {controls - exposed_controls})/"
        f"({cases - exposed_cases} × {exposed_controls}) = {key:g}.",
    ]
    answer = Number(key, "", slips, (0.5, 9), grain=0.5, digits=1)
    return Draft(TOPIC, "Urinary", "Basic Science", stem, answer, steps)


def negative_likelihood_ratio() -> Draft:
    sensitivity, specificity = 0.85, 0.6
    key = (1 - sensitivity) / specificity
    stem = (
        "A midwife asks how far a normal result on a new blood test lowers the odds of "
        f"pre-eclampsia. In the validation study the test was abnormal in {sensitivity:.0%} of "
        f"women who developed the disease and in {1 - specificity:.0%} of women who did not. What "
        "is its negative likelihood ratio?"
    )
    slips = [1 / key, 1 - sensitivity, (1 - specificity) / sensitivity, specificity]
    slips += [sensitivity / specificity, specificity / sensitivity]
    steps = [
        f"The test is normal in {1 - sensitivity:.0%} of women who develop pre-eclampsia.",
        f"The test is normal in {specificity:.0%} of women who do not develop pre-eclampsia.",
        f"The negative likelihood ratio is {1 - sensitivity:.2f}/{specificity:.2f} = {key:.2f}.",
    ]
    answer = Number(key, "", slips, (0.05, 2.5), grain=0.05, digits=2)
    return Draft(TOPIC, "Reproductive", "Diagnosis", stem, answer, steps)


QUESTIONS = [
    predictive_value,
    specificity_from_counts,
    post_test_probability,
    cost_per_event,
    odds_ratio,
    negative_likelihood_ratio,
]
