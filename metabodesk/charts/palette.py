"""Colours. All are told apart by colour-blind readers, on white and on dark grey."""

# role: (light, dark)
ROLES = {
    "paper": ("#ffffff", "#1c2026"),
    "ink": ("#1f2933", "#e4e8ee"),
    "muted": ("#66717f", "#98a3b1"),
    "faint": ("#b9c2cc", "#56606d"),
    "shade": ("#f0f3f7", "#262c34"),
    "ground": ("#eceff4", "#121519"),
    "line": ("#d5dbe3", "#39414c"),
    "tint": ("#e1eefb", "#223a52"),
    "accent": ("#1669b5", "#58a6ea"),
    "up": ("#d55e00", "#f08a3c"),
    "down": ("#0072b2", "#56b4e9"),
    "good": ("#0a7d5a", "#3fc59a"),
    "warn": ("#a86400", "#e9b04a"),
    "bad": ("#c2321f", "#ff8070"),
    "highlight": ("#e0147a", "#ff6fb5"),
}
# Okabe and Ito's set, continued with Paul Tol's muted one.
CATEGORIES = (
    *("#2b86c5", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9"),
    *("#7b6bd0", "#999933", "#aa4499", "#44aa99", "#cc6677", "#a6761d"),
)
SEQUENTIAL = ("#5b3794", "#3b62a0", "#26869a", "#22a884", "#7ac74f", "#e3c51b")
DIVERGING = ("#2166ac", "#7fb4d6", "#f4f4f4", "#f0a07c", "#b2182b")


def resolve(colour: str, dark: bool = False) -> str:
    return ROLES[colour][dark] if colour in ROLES else colour
