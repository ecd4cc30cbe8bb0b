"""The results as Markdown tables and a plot."""

import operator

_HOLDS = {">=": operator.ge, "<=": operator.le}
_WORDS = {">=": "at least", "<=": "at most"}
_SERIES = ("mnemesh", "LanceDB", "Chroma", "mnemosyne", "mnemosyne with embeddings", "pycrdt")
_PANELS = {"recall p50": "Recall, p50 (ms)", "add p50": "One add, p50 (ms)", "join s": "First sync (s)"}


def targets(results):
    """Each target: what is compared, how to work it out, its unit and its bound."""

    def figure(size, name, who="mnemesh"):
        return results[str(size)][who][name]

    def against(size, name, who, ours=None):
        return lambda: figure(size, name, who) / figure(size, ours or name)

    def over_sdk(face, call):
        return lambda: figure(large, f"{face} {call} p50") - figure(large, f"{call} p50")

    def tail(name):
        return lambda: figure(large, f"{name} p95") / figure(large, "recall p50")

    def own(name):
        return lambda: figure(large, name)

    medium, large = 10_000, 100_000
    without_ann = against(large, "recall p50", "LanceDB", "recall without ann p50")
    embedding = "mnemosyne with embeddings"
    return [
        (
            "Recall against LanceDB's indexed hybrid, 100k",
            against(large, "recall p50", "LanceDB"),
            "x",
            ">=",
            2,
        ),
        ("The same without the `ann` extra", without_ann, "x", ">=", 1),
        (
            "Recall against mnemosyne with embeddings, 10k",
            against(medium, "recall p50", embedding),
            "x",
            ">=",
            8,
        ),
        ("Share of the exact top ten found with `ann`, 100k", own("ann recall@10"), "", ">=", 0.98),
        ("Recall p95 over p50, 100k", tail("recall"), "x", "<=", 3),
        ("The same, right after each write", tail("recall after a write"), "x", "<=", 3),
        ("The same, while 10,000 memories arrive", tail("recall during a sync"), "x", "<=", 3),
        ("Add against Chroma, 10k", against(medium, "add p50", "Chroma"), "x", ">=", 3),
        ("Add against mnemosyne, 10k", against(medium, "add p50", "mnemosyne"), "x", ">=", 10),
        (
            "Add at 100k over add at 10k",
            lambda: figure(large, "add p50") / figure(medium, "add p50"),
            "x",
            "<=",
            2,
        ),
        ("Bulk add against mnemosyne, 10k", against(medium, "bulk s", "mnemosyne"), "x", ">=", 20),
        (
            "Embedding against bare onnxruntime",
            against(large, "embed ms a text", "onnxruntime"),
            "x",
            ">=",
            0.83,
        ),
        ("`join` against mnemosyne's pull, 10k", against(medium, "join s", "mnemosyne"), "x", ">=", 10),
        ("`join` against pycrdt, 100k", against(large, "join s", "pycrdt"), "x", ">=", 1),
        ("Bytes on the wire for each text", own("wire bytes a text"), "", "<=", 350),
        (
            "`join` with vectors against embedding again, 100k",
            lambda: figure(large, "embed ms a text") * large / 1000 / figure(large, "join by meaning s"),
            *("x", ">=", 20),
        ),
        ("A write until recalled on another node, 100k", own("write to recall p50"), " ms", "<=", 10),
        ("The same, written by a separate process", own("separate process to recall p50"), " ms", "<=", 50),
        (
            "First recall of a new process against Chroma, 100k",
            against(large, "cold start s", "Chroma"),
            "x",
            ">=",
            1,
        ),
        ("`--help`", own("help ms"), " ms", "<=", 100),
        *(
            (f"{face} {call} beyond the SDK's, 100k", over_sdk(face, call), " ms", "<=", 1.5)
            for face in ("REST", "MCP")
            for call in ("recall", "add")
        ),
        *(
            (f"Resident memory at rest, {who}, 100k", own(f"{who} resident MB"), " MB", "<=", 300)
            for who in ("SDK", "serve", "mcp")
        ),
        ("An idle `serve`, 100k", own("idle % of a core"), "% of a core", "<=", 0.5),
    ]


def table(headers, rows):
    return "\n".join("| " + " | ".join(cells) + " |" for cells in [headers, ["---"] * len(headers), *rows])


def number(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def tables(results):
    verdicts = []
    for what, work_out, unit, side, bound in targets(results):
        try:
            value = work_out()
        except KeyError:
            continue  # Not run at that size.
        met = "yes" if _HOLDS[side](value, bound) else "**no**"
        verdicts.append([what, number(value) + unit, f"{_WORDS[side]} {bound}{unit}", met])
    sizes = sorted(results, key=int)
    measured = dict.fromkeys(
        (name, who) for size in sizes for who in results[size] for name in results[size][who]
    )
    figures = [
        [
            name,
            who,
            *(number(v) if (v := results[size].get(who, {}).get(name)) is not None else "" for size in sizes),
        ]
        for name, who in sorted(measured, key=lambda pair: (pair[0].casefold(), pair[1] != "mnemesh"))
    ]
    headers = ["Figure (p50 and p95 in ms)", "Of", *(f"{int(size):,}" for size in sizes)]
    return table(["Work", "Measured", "Target", "Met"], verdicts) + "\n\n" + table(headers, figures)


def plot(results, path):
    from matplotlib.figure import Figure
    from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

    figure, sizes, lines = Figure((11, 3.8), layout="constrained"), sorted(results, key=int), {}
    for axes, (name, title) in zip(figure.subplots(1, len(_PANELS)), _PANELS.items(), strict=True):
        for colour, who in enumerate(_SERIES):
            points = [
                (int(size), results[size][who][name]) for size in sizes if name in results[size].get(who, {})
            ]
            if points:
                style = {"color": f"C{colour}", "linewidth": 3 if who == "mnemesh" else 1.2}
                (lines[who],) = axes.loglog(*zip(*points, strict=True), marker="o", **style)
        axes.set(title=title, xlabel="memories")
        axes.spines[["top", "right"]].set_visible(False)
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter(FuncFormatter(lambda value, _: number(value)))
            axis.set_minor_formatter(NullFormatter())
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    figure.legend(lines.values(), lines, loc="outside lower center", ncols=len(lines), frameon=False)
    figure.savefig(path, dpi=110)
