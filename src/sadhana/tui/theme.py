"""One theme for both interfaces. No meaning rests on colour alone: each state also has a mark or a word."""

from textual.theme import Theme

BACKGROUND = "#16181d"
PANEL = "#22252d"
SELECTED = "#30364a"
RULE = "#454b59"
TEXT = "#d9dce3"
MUTED = "#8d95a5"
ACCENT = "#f2a65a"
GOOD = "#8fd19e"
WARN = "#e8cb7a"
BAD = "#f0808a"
THOUGHT = "#c3a6f2"
MEMORY = "#7cc7dd"

THEME = Theme(
    "sadhana",
    primary=ACCENT,
    secondary=MEMORY,
    accent=ACCENT,
    success=GOOD,
    warning=WARN,
    error=BAD,
    foreground=TEXT,
    background=BACKGROUND,
    surface=BACKGROUND,
    panel=PANEL,
    variables={"muted": MUTED, "rule": RULE, "ansi-background": BACKGROUND, "ansi-foreground": TEXT},
)

MARKDOWN = {
    **{f"markdown.h{level}": f"bold {ACCENT}" for level in range(1, 7)},
    **dict.fromkeys(("markdown.code", "markdown.link", "markdown.link_url"), MEMORY),
    **dict.fromkeys(("markdown.block_quote", "markdown.item.bullet", "markdown.item.number"), MUTED),
    **dict.fromkeys(("markdown.hr", "markdown.table.border"), RULE),
    "markdown.table.header": "bold",
}

OUTCOMES = {
    "verified": ("✓", GOOD),
    "unverified": ("?", WARN),
    "stopped": ("✗", BAD),
    "blocked": ("!", WARN),
    "error": ("✗", BAD),
}
