"""Wrong answers by kind and arm, with intervals."""

import itertools
import math

from situation import CONTROL, KINDS

Z_95 = 1.96


def wilson(count: int, total: int) -> tuple[float, float]:
    """The 95% score interval of a share, which stays sound for small counts."""
    centre = count + Z_95**2 / 2
    spread = Z_95 * math.sqrt(count * (total - count) / total + Z_95**2 / 4)
    return max(0.0, centre - spread) / (total + Z_95**2), (centre + spread) / (total + Z_95**2)


def sign_test(fixed: int, broken: int) -> float:
    """The two-sided chance of so uneven a split between two arms that are equally good."""
    changed = fixed + broken
    return min(1.0, 2 * sum(math.comb(changed, count) for count in range(min(fixed, broken) + 1)) / (1 << changed))


def cell(wrong: list[bool]) -> str:
    low, high = wilson(sum(wrong), len(wrong))
    return f"{sum(wrong)} ({low * 100:.0f}-{high:.0%})"


def table(kinds: list[str], wrong: dict[str, list[bool]]) -> str:
    """A Markdown table, then each arm against each earlier one, situation by situation."""
    rows = {kind: {kind} for kind in KINDS} | {"**all faults**": set(KINDS), "**controls**": {CONTROL}}
    lines = [f"| Kind | Situations | {' | '.join(wrong)} |", "|---" * (2 + len(wrong)) + "|"]
    for name, members in rows.items():
        if chosen := [index for index, kind in enumerate(kinds) if kind in members]:
            cells = " | ".join(cell([answers[index] for index in chosen]) for answers in wrong.values())
            lines.append(f"| {name} | {len(chosen)} | {cells} |")
    lines.append("")
    for (first, baseline), (arm, answers) in itertools.combinations(wrong.items(), 2):
        pairs = list(zip(baseline, answers, strict=True))
        fixed, broken = pairs.count((True, False)), pairs.count((False, True))
        lines.append(f"{arm} against {first}: {fixed} fixed, {broken} broken, p = {sign_test(fixed, broken):.2g}")
    return "\n".join(lines)
