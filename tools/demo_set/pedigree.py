"""Three-generation pedigrees and their drawing."""

from dataclasses import dataclass

from PIL.Image import Image

from tools.demo_set.canvas import INK, Canvas, Point

GENERATIONS = ["I", "II", "III"]


@dataclass(frozen=True)
class Person:
    generation: int
    column: float
    male: bool
    affected: bool
    parents: tuple[str, str] | None = None


Family = dict[str, Person]


def family(founders: str, *branches: str) -> Family:
    """People by number, parents before their children.

    A letter is a person: m or f, in capitals if affected. `founders` is the father and the mother.
    The branch "F:mM" is an affected daughter who has two sons with an unaffected partner.
    """
    people: Family = {}

    def add(letter: str, generation: int, column: float, parents: tuple[str, str] | None) -> str:
        number = 1 + sum(person.generation == generation for person in people.values())
        name = f"{GENERATIONS[generation]}-{number}"
        people[name] = Person(generation, column, letter in "mM", letter.isupper(), parents)
        return name

    widths = [max(2, len(branch) - 2) if ":" in branch else 1 for branch in branches]
    centres = [sum(widths[:i]) + width / 2 - sum(widths) / 2 for i, width in enumerate(widths)]
    columns = [c - 0.5 * (":" in branch) for c, branch in zip(centres, branches, strict=True)]
    middle = (columns[0] + columns[-1]) / 2
    couple = add(founders[0], 0, middle - 0.5, None), add(founders[1], 0, middle + 0.5, None)
    for branch, column in zip(branches, columns, strict=True):
        child, _, grandchildren = branch.partition(":")
        name = add(child, 1, column, couple)
        if grandchildren:
            male = people[name].male
            partner = add("f" if male else "m", 1, column + 1, None)
            parents = (name, partner) if male else (partner, name)
            for i, letter in enumerate(grandchildren):
                add(letter, 2, column + 1 + i - len(grandchildren) / 2, parents)
    return people


def _at(person: Person) -> Point:
    return round(480 + 76 * person.column), 76 + 140 * person.generation


def draw(people: Family) -> Image:
    canvas = Canvas(920, 480)
    for person in people.values():
        if person.parents:
            father, mother = (_at(people[name]) for name in person.parents)
            middle, (x, y) = (father[0] + mother[0]) / 2, _at(person)
            canvas.line([father, mother])
            canvas.line([(middle, father[1]), (middle, y - 56), (x, y - 56), (x, y)])
    for name, person in people.items():
        x, y = _at(person)
        canvas.mark((x, y), 21, square=person.male, fill=INK if person.affected else "white")
        canvas.text((x, y + 37), name.partition("-")[2])
    for generation, numeral in enumerate(GENERATIONS):
        canvas.text((34, 76 + 140 * generation), numeral, 24)
    legend = [("Unaffected male", True, "white"), ("Unaffected female", False, "white")]
    legend += [("Affected male", True, INK), ("Affected female", False, INK)]
    for i, (label, square, fill) in enumerate(legend):
        canvas.mark((70 + 215 * i, 450), 10, square=square, fill=fill)
        canvas.text((90 + 215 * i, 450), label, anchor="lm")
    return canvas.finish()
