"""Wrong answers by kind and arm."""

import math

from situation import FAULTS, KINDS


def sign_test(fixed: int, broken: int) -> float:
    """The two-sided chance of so uneven a split between two arms that are equally good."""
    changed = fixed + broken
    return min(1.0, 2 * sum(math.comb(changed, count) for count in range(min(fixed, broken) + 1)) / (1 << changed))


def table(kinds: list[str], raw: list[bool], ours: list[bool]) -> str:
    """A Markdown table of the wrong answers, and of those that toolsight put right or wrong."""
    rows = {kind: {kind} for kind in KINDS} | {"all faults that toolsight sees": set(FAULTS)}
    lines = ["| Kind | Situations | Wrong raw | Wrong with toolsight | Fixed | Broken | p |", "|---" * 7 + "|"]
    for name, members in rows.items():
        if pairs := [(before, after) for kind, before, after in zip(kinds, raw, ours, strict=True) if kind in members]:
            both, fixed, broken = pairs.count((True, True)), pairs.count((True, False)), pairs.count((False, True))
            cells = [name, len(pairs), both + fixed, both + broken, fixed, broken, f"{sign_test(fixed, broken):.2g}"]
            lines.append(f"| {' | '.join(map(str, cells))} |")
    return "\n".join(lines)
