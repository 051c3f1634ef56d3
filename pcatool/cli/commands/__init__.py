"""A command is a module here with `command`, its `EXAMPLES` and its `OPTIONS`, and a line below."""

COMMANDS = (
    "reduce",
    "explain-variance",
    "inspect",
    "loadings",
    "associate",
    "outliers",
    "plot",
    "transform",
    "reconstruct",
    "factor",
    "ca",
    "ica",
    "isomap",
    "pcoa",
    "permanova",
)
