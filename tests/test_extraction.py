"""The default extractor, kind by kind. Every reply here was written for these tests."""

import json
from pathlib import Path

import pytest

from medbench_utils.extraction import Extraction, extract_answer, split_thinking

CASES = Path(__file__).with_name("data") / "extraction.jsonl"


def lettered(*texts):
    return dict(zip("ABCDEFGHIJKLMNOPQRSTUVWXYZ", texts, strict=False))


DRUGS = lettered(
    *("Thiamine", "Furosemide", "Lisinopril", "Metformin", "Prednisone"),
    *("Hepatitis B vaccine", "Vitamin D", "Observation", "Warfarin", "Insulin glargine"),
)
ECHO = "\n".join(f"({letter}) {text}" for letter, text in DRUGS.items())
INLINE_ECHO = "Answer Choices: " + ECHO.replace("\n", " ")


def cases(table):
    return [(reply, letter) for letter, replies in table.items() for reply in replies]


@pytest.mark.parametrize(
    "line", CASES.read_text(encoding="utf-8").splitlines(), ids=lambda x: x[11:50]
)
def test_known_pitfalls(line):
    case = json.loads(line)
    assert extract_answer(case["reply"], case["options"]).letter == case["letter"]


SECOND_TURN = {
    "B": [
        " (B) Furosemide.",
        "B: Furosemide",
        "B)",
        "b",
        "b.",
        "[B]",
        ": B",
        "...B",
        "B!",
        "'B'",
        '"B"',
        "B - Furosemide",
        "B — a loop diuretic",
        "B, furosemide.",
        "B (Furosemide)",
        "B Furosemide",
        "Option B",
        "option (b).",
        "Choice B.",
        "B because the lungs are wet.",
        "most likely B.",
        "B: Furosemide\nUnlike (C), it acts at once. (A) and (D) do nothing for edema.",
        "(B) Furosemide. The second most likely choice is (C).",
        "(B) a loop diuretic, which unloads the heart. Option C comes later.",
        "B. Furosemide\n\nWhy the others fail:\nA. Thiamine: no deficiency.\nC. Lisinopril: too slow.",
        "B. Furosemide\nA. Thiamine is for Wernicke.\nC. Lisinopril is too slow.",
        "B\n\nExplanation: A patient with edema needs diuresis, and I would not wait.",
        "A: (B) Furosemide",
        "A: The answer is B.",
        "B<|im_end|>",
        "B.</s>",
        "- B",
        "> B",
        "(B) Furosemide is the drug that works fastest.",
        "B is correct.",
        "B-Furosemide",
        "Furosemide (B)",
        "Furosemide, option B.",
        "B. Give a loop diuretic now.",
        "B: Furosemide\n\nQ: A man has gout. Which drug?\nA: The answer is D.",
    ],
    "A": [
        "A",
        "a",
        "A.",
        "A: Thiamine",
        "(A)",
        "A) Thiamine",
        "A Thiamine",
        "A, because of the ataxia.",
        "A. Thiamine\n\nThe other options:\nB. Furosemide worsens it.\nC. Lisinopril has no role.",
        "A: Give thiamine before glucose.",
        "A\n\nThe triad points to Wernicke.",
    ],
    "I": ["I.", "I: Warfarin", "(I)", "I) Warfarin", "**I**", "I (Warfarin)", "i"],
    None: ["A: Let's think step by step. The patient has", "A: This is hard to say."],
}
MARKUP = {
    "C": [
        "The answer is **C**.",
        "The answer is **(C) Lisinopril**",
        "**The answer is C.**",
        "__C__",
        "Answer: `C`",
        "### Answer\nC",
        "## Final Answer\n\n**C. Lisinopril**",
        "**Answer**: C",
        "The final answer is $\\boxed{C}$.",
        "\\[ \\boxed{\\textbf{(C)}} \\]",
        "\\boxed{ C }",
        "\\boxed{\\mathrm{C}}",
        "\\boxed{\\text{C. Lisinopril}}",
        "\\boxed{\\text{Lisinopril}}",
        "The answer is \\(C\\).",
        "$$\\boxed{\\text{(C) } \\text{Lisinopril}}$$",
        "\\boxed{c}",
        "\\boxed{\\textbf{(C)}\\ \\text{Lisinopril}}",
        "So we get$\\boxed{C}$",
        "\\fbox{C}",
        "Answer：Ｃ",
        "（Ｃ）",
        "Ⓒ",
        "Answer:\u00a0C",
        "Answer: <b>C</b>",
        "Answer: “C”",
        "Answer:C",
        "Answer:\r\n\r\nC\r\n",
        "ANSWER IS C",
        "answer = c",
        "Answer - C",
        "Answer → C",
        "Ans: C",
        "Correct option: C",
        "✅ **Correct Answer: C**",
        "Final answer: [C]",
        "[[C]]",
        "Answer: <C>",
        '{"answer": "C", "why": "A is wrong, and so is B"}',
        "{'answer': 'C'}",
        '{"choice": "C"}',
        '```json\n{\n  "reasoning": "B is too weak.",\n  "final_answer": "C"\n}\n```',
        '{"answer_choice": "c"}',
        '{"answer": "Lisinopril"}',
        '{"answer": ["C"]}',
        '{"finalAnswer":"C"}',
        '{"answer": "C. Lisinopril", "confidence": 0.9}',
        '{"correct_option": "C"}',
        "<answer>\nC\n</answer>",
        "<response>C</response>",
        "<final_answer>(C)</final_answer>",
        "<|begin_of_box|>C<|end_of_box|>",
        "<answer>Lisinopril</answer>\nA good outcome is likely.",
        "The answer is:\n\n- **C**",
        "the answer is c.",
        "the answer is (c) lisinopril",
        "Put the answer in \\boxed{}. So: \\boxed{C}",
    ],
    None: [
        "**A**irway comes first.",
        "\\boxed{}",
        "<answer></answer>",
        '{"answer": null}',
        "\\boxed{42}",
    ],
}
ARTICLE_AND_PRONOUN = {
    None: [
        "Answer: A patient like this needs review.",
        "The answer is a loop of bowel.",
        "The answer is A 45-year-old man.",
        "Answer: I am not sure.",
        "Answer: I'm unsure.",
        "Answer: I would need more information.",
        "I need the image.",
        "A CT scan would settle it.",
        "The answer is a (rare) tumour.",
        "A 60-year-old has pain.",
        "Answer: A Foley catheter",
        "Answer: I.V. fluids",
        "The answer is a given.",
        "I, for one, am unsure.",
        "A is for airway.",
        "The answer is, i.e. unclear",
        "The answer is e.g. unknown",
    ],
    "A": [
        "The answer is A because of the ataxia.",
        "The answer is a.",
        "Answer: A\nA good choice.",
        "The answer is **A** thanks to the history.",
        "A is the correct answer.",
        "I choose A.",
        "The answer is A as it restores the cofactor.",
        "I think A is correct.",
        "The answer is A given the gait.",
    ],
    "I": [
        "The answer is I.",
        "The answer is I because of the valve.",
        "I think the answer is I",
        "I pick I.",
    ],
    "C": [
        "Answer: I think it's C.",
        "Answer: I would choose C.",
        "Answer: I believe the answer is C",
        "A careful reading gives the answer: C",
        "The answer is C and I am sure of it.",
        "The answer is C, a drug that protects the kidney.",
        "Answer: A patient like this needs (C).",
        "The answer is C. I hope that helps.",
        "I'd go with C.",
        "I would say C.",
        "I'm going with C",
    ],
}
MEDICAL_TERMS = {
    None: [
        "The answer is E. coli.",
        "Answer: C. difficile colitis",
        "The answer is H. pylori",
        "E. coli",
        "The answer is B cell lymphoma.",
        "The answer is B-cell lymphoma.",
        "Answer: D-dimer",
        "The answer is C-reactive protein.",
        "The answer is hepatitis C.",
        "The answer is type A.",
        "The answer is factor I.",
        "The most likely marker is troponin I.",
        "The answer is B12.",
        "Vitamin C is the best choice.",
        "The answer is G6PD deficiency.",
        "Answer: C5",
        "B. burgdorferi",
        "The answer is B symptoms.",
        "The cause is group B.",
        "The answer is G protein.",
        "Answer: H&E",
        "The answer is C. Difficile",
        "D & C would be premature",
        "The answer is I-131.",
        "C. auris is emerging.",
        "The answer is *E. coli*.",
        "Answer: H. ducreyi",
        "The fever reached 39 C.",
        "The answer is E. cloacae.",
    ],
    "H": [
        "Troponin I and D-dimer are normal, so H.",
        "C. difficile is unlikely. Answer: H",
        "H. pylori is absent, so the answer is H. Observation",
    ],
    "G": [
        "Vitamin D",
        "Vitamin D is the best choice.",
        "The answer is G, vitamin D.",
        "Answer: vitamin D (G)",
    ],
    "F": ["The answer is the hepatitis B vaccine.", "F. Hepatitis B vaccine"],
}
REJECTIONS = {
    "D": [
        "The answer is not B. The answer is D.",
        "The answer is not B; it is D.",
        "Not B, but D.",
        "The answer is D, not B.",
        "The answer is D rather than B.",
        "B is wrong. D is correct.",
        "Option A is incorrect. The best option is D.",
        "The answer is D, and A is wrong.",
        "You might think the answer is B, but it is D.",
        "The answer isn't B, it's D.",
        "The answer is D. A common wrong answer is B.",
        "Answer: D\nIncorrect answers: A, B, C",
        "The answer is D. If she were pregnant, the answer would be J.",
        "The answer is D. If the kidneys fail, the answer is J.",
        "The answer is D. In a child the answer would be J.",
        "The answer is D. The second best answer is J.",
        "The answer is D. The next best option is J.",
        "The answer is D, although J is also possible.",
        "I don't think the answer is B. I choose D.",
        "We can rule out A, B and C, which leaves D.",
        "While (B) is tempting, (D) is the best choice.",
        "(A) is wrong because there is no deficiency. (D) is right.",
        "If I had to choose, the answer is D.",
        "The answer is D. Some would argue the answer is J.",
        "Answer: D\nWhy not B? It dehydrates.",
        "The answer is D. None of the other options lowers glucose.",
        "The answer is D; B and C are wrong.",
        "Between B and D, I would pick D.",
        "Of (B) and (D), the better choice is (D).",
        "Answer: D\n\nAnswer B is incorrect. Answer C is incorrect.",
        "The answer would be D.",
        "The answer is D.\nOption B: this would be the best choice in heart failure.",
    ],
    None: [
        "The answer is not B.",
        "B is incorrect.",
        "Option B is not the answer.",
        "It cannot be (B).",
        "I don't think the answer is B.",
        "Not (B).",
        "Neither A nor B is correct.",
        "Is the answer B?",
        "If it is acute, the answer is B. If it is chronic, the answer is C.",
        "Furosemide is contraindicated.",
        "I cannot tell whether the answer is B.",
        "The answer is definitely not furosemide.",
        "We can eliminate option B.",
        "(B) Furosemide is wrong.",
        "Do not give (B) furosemide.",
        "(B) Furosemide would worsen the dehydration.",
    ],
}
CORRECTIONS = {
    "E": [
        "Answer: B\n\nCorrection: the answer is E.",
        "The answer is B. Actually, it's E.",
        "B. No wait, E.",
        "The answer is B. Wait, that ignores the rash. So E.",
        "\\boxed{B} Hmm, let me redo this. \\boxed{E}",
        "Initially I thought the answer was B, but the answer is E.",
        "Answer: B. Sorry, I meant E.",
        "Answer: B. On second thought, (E) is the best choice.",
        "The answer is B. I change my answer to E.",
        "The answer is B... but the rash rules that out, so E is the correct answer.",
        "The answer is E. Wait, could it be B? No, the answer is E.",
        "Final answer: E. My first answer was B.",
        "The answer is E. Actually, B is wrong for another reason too.",
        "Answer: B or E. Final answer: E",
        "The answer is none of the above. The closest option is (E).",
        "The answer is B. However, the rash changes things. Therefore, the most appropriate drug is (E) Prednisone.",
    ],
    None: [
        "The answer is B. Wait, that is wrong.",
        "The answer is B. Actually, B is incorrect. Hmm.",
    ],
}
REVIEW = (
    "A. Thiamine: no deficiency.\nB. Furosemide: no edema.\nC. Lisinopril: lowers the pressure.\n"
)
REVIEWS = {
    "C": [
        REVIEW + "\nAnswer: C",
        "Answer: C\n\n" + REVIEW,
        "Answer:\nC\n" + REVIEW,
        REVIEW + "D. Metformin: no.\n\n**C**",
        REVIEW + "So the best drug is lisinopril.",
        "The most appropriate drug is (C) Lisinopril.\n\n" + REVIEW,
        ECHO + "\nThe answer is C.",
        INLINE_ECHO + "\nThe answer is (C).",
        "The answer is C.\n" + INLINE_ECHO,
        "Answer: C\n" + ECHO,
        "(A) Thiamine - Incorrect.\n(B) Furosemide - Incorrect.\n(C) Lisinopril - Correct.\n(D) Metformin - Incorrect.",
        "A) Thiamine ❌\nB) Furosemide ❌\nC) Lisinopril ✅\nD) Metformin ❌",
        "Option A: no role.\nOption B: dries her out.\nOption C: This is the correct answer.\nOption D: no.",
        "Answer:\n" + REVIEW + "Therefore, the best drug is (C).",
        ECHO + "\n\nC",
    ],
    None: [
        ECHO,
        INLINE_ECHO,
        REVIEW,
        "The options are:\n" + ECHO,
        "Answer options:\n" + ECHO,
        "To find the best drug, let's go through them:\n(A) Thiamine treats Wernicke and",
        "Let's review.\n(A) Thiamine: unlikely.\n(B) Furosemide",
        "A. Thiamine\nIt treats Wernicke.\nB. Furosemide\nIt treats",
        "The most likely candidates:\n(A) Thiamine\n  Helps the nerves.\n(B) Furosemide\n  Helps the",
        "Let's consider option (A).",
        "First, the options.\n(A) Thiamine",
    ],
}
SEVERAL = [
    "B or C",
    "B, C",
    "B/C",
    "A and B",
    "The answer is B or C.",
    "The answer is (B) or (C).",
    "Answer: B, D, F",
    "The answer is either B or C.",
    "Answer: B and/or C",
    "The answer is B, or possibly C.",
    "Answer: B & C",
    "The answer is B (or C).",
    "The answer is both B and C.",
    "Both (B) and (C) are correct.",
    "Answer: A B C",
    "(B) Furosemide and (C) Lisinopril",
    "Furosemide or lisinopril",
    "The answer is furosemide and lisinopril.",
    "The correct answers are:\n- **B) Furosemide**\n- **C) Lisinopril**",
    "(B) Furosemide\n(C) Lisinopril",
    "\\boxed{B} or \\boxed{C}",
    "\\boxed{B, C}",
    '{"answer": ["B", "C"]}',
    "B is correct. C is correct.",
    "The answer is (B) a diuretic and (C) an ACE inhibitor.",
    "Answer: A-J",
    "答案是B或C",
    "Answer: B; C",
    "The answer is B. Or maybe C.",
    "The answer is B, maybe C.",
    "Answer: options B and C",
    "The answer is I or J.",
    "The answer is B or the answer is C.",
    "It could be (B) or (C).",
    "Answer: **B** and **C**",
    "The answers are:\n1. (B) Furosemide\n2. (C) Lisinopril",
    "Answer: B\nand C",
    "The answer is B, and C is also correct.",
]
TEXT_ONLY = {
    "D": [
        "metformin.",
        "**Metformin**",
        "The answer is metformin.",
        "Answer: METFORMIN",
        "I would choose metformin.",
        "The best treatment is metformin, which lowers glucose.",
        "Metformin is the best choice.",
        "The answer is to start metformin.",
        "Metformin, because the kidneys are fine.",
        "The most likely cause of the acidosis is metformin.",
        "The answer is metformin (a biguanide).",
        "The answer is a biguanide (D).",
        "The answer is a biguanide, option D.",
    ],
    None: [
        "She takes metformin and warfarin.",
        "The answer is metformin toxicity.",
        "The answer is insulin.",
        "Metformin lowers glucose.",
        "The answer is to stop metformin.",
        "Observation of the gait shows",
        "Metformin, warfarin and prednisone are her drugs, so",
    ],
}
DISCLAIMERS = {
    "B": [
        "I can't give medical advice, but the answer is B.",
        "I'm sorry, I cannot view the image. From the text, the most likely option is (B).",
        "As an AI I cannot diagnose. Answer: B. Please see a doctor.",
    ],
}
LANGUAGES = {
    "B": [
        "答案：B",
        "正确答案是（B）。",
        "所以答案为B，因为A不对。",
        "故选B。",
        "答案是选项B",
        "答えはBです。",
        "正解は B です",
        "정답은 B입니다.",
        "La respuesta correcta es la B.",
        "Respuesta: B",
        "La respuesta es la opción B.",
        "La bonne réponse est B.",
        "Réponse : B",
        "Die richtige Antwort ist B.",
        "Die Antwort lautet (B).",
        "A resposta correta é a letra B.",
        "La risposta corretta è B.",
        "Правильный ответ: B",
        "Resposta: B",
    ],
    None: ["答案是B型肝炎", "答案是维生素C", "La respuesta es a veces difícil."],
}
THINKING = {
    "F": [
        "<thinking>The answer is B.</thinking>\nF",
        "The answer is B, I guess.</think>\n\nF",
        "<think>B</think>Hmm.<think>The answer is C</think>Answer: F",
        "Answer: F<think>or the answer is B</think>",
        "[THINK]The answer is B[/THINK]F",
        "<think></think>F",
        "<think>a</think>The answer is B</think>F",
    ],
    None: ["<think>The answer is B.</think>", "<think>The answer is B.</think>It is hard to say."],
}
KINDS = [SECOND_TURN, MARKUP, ARTICLE_AND_PRONOUN, MEDICAL_TERMS, REJECTIONS, CORRECTIONS, REVIEWS]
KINDS += [TEXT_ONLY, DISCLAIMERS, LANGUAGES, THINKING]


@pytest.mark.parametrize(("reply", "letter"), [case for kind in KINDS for case in cases(kind)])
def test_replies_of_each_kind(reply, letter):
    assert extract_answer(reply, DRUGS).letter == letter


@pytest.mark.parametrize("reply", SEVERAL)
def test_several_answers_earn_nothing(reply):
    found = extract_answer(reply, DRUGS)
    assert (found.letter, found.status, found.rule) == (None, "unparsed", "several-answers")


NESTED = lettered(
    "Insulin", "Insulin glargine", "Insulin and dextrose", "A beta blocker", "E. coli"
)
NUMBERS = lettered("1", "1.5", "15", "-1", "50%", "1/2", "5 mg", "0.5 mg")
YES_NO = lettered("yes", "no", "maybe")
TWINS = lettered("Aspirin", "Heparin", "Aspirin")
WITH_NONE = lettered("Aspirin", "Heparin", "Both A and B", "None of the above", "All of the above")
SIGNS = lettered("CD4+ cells", "CD4- cells", "Na ↑, K ↓", "Na ↓, K ↑", "Type I", "Type II")
FIGURES = lettered("Figure C", "Figure E", "Figure B", "Figure D", "Figure A")
LABELS = lettered("C", "A", "F", "D", "B")
MANY = lettered(*(f"Drug number {n}" for n in range(22)))


@pytest.mark.parametrize(
    ("options", "reply", "letter"),
    [
        (NESTED, "Insulin", "A"),
        (NESTED, "The answer is insulin glargine.", "B"),
        (NESTED, "Insulin and dextrose", "C"),
        (NESTED, "The answer is insulin resistance.", None),
        (NESTED, "The answer is insulin and potassium.", None),
        (NESTED, "(A) Insulin glargine", None),
        (NESTED, "Answer: A beta blocker", "D"),
        (NESTED, "The answer is a beta-blocker.", "D"),
        (NESTED, "The answer is E. coli.", "E"),
        (NESTED, "(E) E. coli", "E"),
        (NUMBERS, "1", "A"),
        (NUMBERS, "The answer is 1.5.", "B"),
        (NUMBERS, "\\boxed{15}", "C"),
        (NUMBERS, "Answer: -1", "D"),
        (NUMBERS, "The answer is 50%.", "E"),
        (NUMBERS, "\\boxed{50\\%}", "E"),
        (NUMBERS, "1/2", "F"),
        (NUMBERS, "Answer: 5mg", "G"),
        (NUMBERS, "The answer is 0.5 mg", "H"),
        (NUMBERS, "The answer is 150.", None),
        (NUMBERS, "The answer is 1-2.", None),
        (NUMBERS, "The answer is 1,500.", None),
        (NUMBERS, "Answer: .5 mg", None),
        (NUMBERS, "Answer:\n1. Work out the dose", None),
        (NUMBERS, "The answer is 15 mg.", None),
        (NUMBERS, "The answer is 1 or 15.", None),
        (NUMBERS, "(B) 15", None),
        (NUMBERS, "(C) 15", "C"),
        (YES_NO, "Yes.", "A"),
        (YES_NO, "No, the trial found nothing.", "B"),
        (YES_NO, "Answer: maybe", "C"),
        (YES_NO, "No study has tested this.", None),
        (YES_NO, "The answer is no longer clear.", None),
        (YES_NO, "Yes, I can help. The answer is (B) no.", "B"),
        (YES_NO, "The answer is yes or no.", None),
        (YES_NO, "Maybe the answer is A.", "A"),
        (YES_NO, "The answer is A. No other reading fits.", "A"),
        (YES_NO, "The answer to whether it works is:\n\n(A) yes", "A"),
        (YES_NO, "The answer is D.", None),
        (TWINS, "Aspirin", None),
        (TWINS, "(C) Aspirin", "C"),
        (TWINS, "Aspirin (A)", "A"),
        (WITH_NONE, "None of the above.", "D"),
        (WITH_NONE, "The answer is all of the above", "E"),
        (WITH_NONE, "The answer is both A and B.", "C"),
        (WITH_NONE, "(C) Both A and B", "C"),
        (SIGNS, "CD4+ cells", "A"),
        (SIGNS, "CD4- cells", "B"),
        (SIGNS, "Na ↓, K ↑", "D"),
        (SIGNS, "The answer is type II.", "F"),
        (SIGNS, "The answer is type I.", "E"),
        (FIGURES, "Figure A", "E"),
        (FIGURES, "The answer is image C.", "A"),
        (FIGURES, "(C) Figure C", None),
        (FIGURES, "Figure B (option C)", "C"),
        (FIGURES, "Figure C is the best match.", "A"),
        (FIGURES, "Figure A shows a fracture and Figure B does not.", None),
        (LABELS, "(A) C", "A"),
        (LABELS, "B. A", "B"),
        (LABELS, "The answer is F.", "C"),
        (LABELS, "The answer is structure C.", "A"),
        (MANY, "The answer is V.", "V"),
        (MANY, "The answer is W.", None),
        (MANY, "Drug number 12", "M"),
        (MANY, "The answer is T cells.", None),
        (MANY, "Answer: S. aureus", None),
        (MANY, "Answer: N/A", None),
        (lettered("", "x", "?"), "The answer is A.", "A"),
    ],
)
def test_options_of_each_kind(options, reply, letter):
    assert extract_answer(reply, options).letter == letter


@pytest.mark.parametrize(
    ("reply", "letter", "ambiguous"),
    [
        ("C", "C", True),
        ("The answer is (C).", "C", True),
        ("The answer is D.", "D", False),
        ("The answer is option C.", "C", False),
        ("(C) Figure B", "C", False),
        ("Figure C", "A", False),
    ],
)
def test_a_bare_letter_is_flagged_where_it_is_also_another_options_text(reply, letter, ambiguous):
    found = extract_answer(reply, FIGURES)
    assert (found.letter, found.ambiguous) == (letter, ambiguous)


def test_a_bare_letter_among_bare_letter_options_is_the_option_letter():
    assert extract_answer("C", LABELS) == Extraction("C", "answered", "opening", (0, 1), True)
    assert not extract_answer("C", DRUGS).ambiguous


@pytest.mark.parametrize(
    ("reply", "status", "rule"),
    [
        (" \n", "empty", "empty"),
        ("<think>The answer is B.</think>\n", "empty", "only-thinking"),
        ("<thinking>The answer is B.", "truncated", "unclosed-thinking"),
        ("I’m sorry, but I can’t assist with that.", "refused", "refusal"),
        ("I am unable to provide medical advice.", "refused", "refusal"),
        ("No puedo ayudar con eso.", "refused", "refusal"),
        ("I don't know.", "unparsed", "no-answer"),
        ("???", "unparsed", "no-answer"),
        ("The answer is K.", "unparsed", "not-an-option"),
        ("The answer is B. No: the answer is none of the above.", "unparsed", "not-an-option"),
        ("The answer is (B) Lisinopril.", "unparsed", "letter-contradicts-text"),
        ("B. Lisinopril", "unparsed", "letter-contradicts-text"),
        ("The answer is lisinopril (option B).", "unparsed", "letter-contradicts-text"),
        ("The answer is B. Wait, that's wrong.", "unparsed", "retracted"),
        ("The answer is B. Lisinopril would be too slow.", "answered", "stated-answer"),
        ("\\boxed{B}", "answered", "boxed"),
        ("<answer>B</answer>", "answered", "answer-tag"),
        ("B: Furosemide", "answered", "opening"),
        ("Answer: C. Actually, it's B.", "answered", "revised"),
        ("The lungs are wet. B is the answer.", "answered", "named-as-answer"),
        ("The lungs are wet.\n\n(B)", "answered", "closing-line"),
        ("The lungs are wet, so B.", "answered", "conclusion"),
        ("A is wrong and B is correct.", "answered", "verdict"),
        ("She needs (B) furosemide.", "answered", "sole-mention"),
    ],
)
def test_status_and_rule(reply, status, rule):
    found = extract_answer(reply, DRUGS)
    assert (found.status, found.rule) == (status, rule)


@pytest.mark.parametrize(
    ("reply", "marked"),
    [
        ("<think>B?</think>\n\n**Answer:**  **C**.", "C"),
        ("İ think…   the answer is (C) Lisinopril, since", "(C) Lisinopril"),
        ("$\\boxed{\\text{Ｃ}}$", "Ｃ"),
        ("The answer is *lisinopril*.", "lisinopril"),
        ("The answer is B or C.", "B or C"),
    ],
)
def test_span_points_into_the_original_reply(reply, marked):
    start, end = extract_answer(reply, DRUGS).span
    assert reply[start:end] == marked


@pytest.mark.parametrize(
    ("reply", "parts"),
    [
        ("Plain.", ("", "Plain.")),
        ("<think>\nHmm.\n</think>\n\nB", ("Hmm.", "B")),
        ("<THINKING>Hmm.</THINKING>B", ("Hmm.", "B")),
        ("Hmm.</think>B", ("Hmm.", "B")),
        ("Well. <think>Hmm, and", ("Hmm, and", "Well.")),
        ("<think>One</think>A<think>Two</think>B", ("One\n\nTwo", "A\n\nB")),
    ],
)
def test_split_thinking(reply, parts):
    assert split_thinking(reply) == parts
