"""Seeded random contractions, as the options of `gemmscale contract`."""

import math
import shlex
import string

# An index is in these of the two operands and the output.
ROLES = {"row": "AC", "column": "BC", "summed": "AB", "batch": "ABC", "in-a": "A", "in-b": "B"}
MAX_ELEMENTS, MAX_PRODUCTS, MAX_PRESUMMED = 30_000, 400_000, 64

SPECIAL = [
    ("ab,cd->cadb", "a=5,b=7,c=3,d=4"),
    ("abc,cab->", "a=9,b=5,c=13"),
    ("ab,ab->ab", "a=9,b=17"),
    (",a->a", "a=37"),
    ("ab,->ba", "a=6,b=11"),
    (",->", ""),
    ("ab,cd->", "a=3,b=5,c=7,d=2"),
    ("axb,byc->ca", "a=13,b=9,c=11,x=5,y=3"),
    ("zb,bA", "z=7,b=19,A=10"),
    (" a A , A b -> b a ", "a=8,A=21,b=5"),
    ("abc-bda-dc", "a=5,b=6,c=7,d=8"),
    ("abk,kc->cab", "a=1,b=1,c=1,k=1"),
    ("abk,kc->cab", "a=3,b=0,c=4,k=5"),
    ("akl,lck->ca", "a=7,c=4,k=0,l=5"),
    ("axk,kc->ac", "a=7,c=4,k=3,x=0"),
    ("zak,kcz->azc", "a=7,c=4,k=3,z=0"),
    ("abcdefghijkl,lkjihgmnopqr->ambncodpeqfr", "*=2"),
    ("abcdefghijkl,mnopqrstuvwx->axbwcvdu", "*=2"),
]


def parse_extents(text):
    return {item[0]: int(item[2:]) for item in text.split(",") if item}


def numpy_form(expr):
    if "," in expr:
        return expr
    c, a, b = (term[::-1] for term in expr.split("-"))
    return f"{a},{b}->{c}"


def special(number):
    """An expression as written, and the extent of each of its indices."""
    expr, text = SPECIAL[number]
    given = parse_extents(text)
    return expr, {x: given.get(x, given.get("*")) for x in expr if x.isalpha()}


def small_enough(terms, extents):
    def size(letters):
        return math.prod(max(1, extents[x]) for x in letters)

    presummed = [x for x in extents if sum(x in term for term in terms) == 1]
    return (
        all(len(term) <= 12 and size(term) <= MAX_ELEMENTS for term in terms)
        and size(extents) <= MAX_PRODUCTS
        and size(presummed) <= MAX_PRESUMMED
    )


def drawn(draw):
    """The same for a random expression: a few long indices, or many short ones."""
    count = draw.choice([draw.randint(1, 5), draw.randint(3, 8), draw.randint(8, 18)])
    longest = max(2, round(MAX_PRODUCTS ** (1 / max(3, count))))
    while True:
        letters = draw.sample(string.ascii_letters, count)
        roles = draw.choices(list(ROLES.values()), [6, 6, 6, 2, 1, 1], k=count)
        extents = {
            x: draw.choices([0, 1, draw.randint(2, longest + 1)], [0.1 / count, 1, 9])[0]
            for x in letters
        }
        terms = [[x for x, at in zip(letters, roles, strict=True) if o in at] for o in "ABC"]
        if small_enough(terms, extents):
            break
    a, b, c = ("".join(draw.sample(term, len(term))) for term in terms)
    spellings = [f"{a},{b}->{c}"] * 4 + [f"{a} , {b} -> {c}", f"{c[::-1]}-{a[::-1]}-{b[::-1]}"]
    implied = set(a) ^ set(b)
    if small_enough([a, b, implied], extents):
        spellings.append(f"{a},{b}")
    return draw.choice(spellings), extents


def options(expr, extents):
    listed = ",".join(f"{x}={extent}" for x, extent in extents.items())
    return shlex.join([f"--expr={expr}" if expr.startswith("-") else expr, "--extents", listed])
