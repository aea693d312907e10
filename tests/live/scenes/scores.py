"""The table and the totals."""

from collections import Counter, defaultdict

from .grading import FALSE_HEALTHY

GRADES = ("right", "unknown", "wrong")


def cell(results):
    grades = Counter(result.grade for result in results)
    return "/".join(str(grades[grade]) for grade in GRADES) if results else ""


def table(results):
    """In Markdown."""
    cells = defaultdict(list)
    for result in results:
        for client in (result.scene.client, "all"):
            for shape in (result.scene.shape, "all"):
                cells[client, shape].append(result)
    clients, shapes = (sorted(set(names), key=lambda name: (name == "all", name)) for names in zip(*cells, strict=True))
    rows = [["/".join(GRADES), *shapes]]
    rows += [[client, *(cell(cells[client, shape]) for shape in shapes)] for client in clients]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    return ["| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in rows]


def counted(words):
    return ", ".join(f"{count} {word}" for word, count in Counter(words).most_common()) or "none"


def names(results):
    return "".join(f" {result.scene.name}" for result in results)


def totals(results):
    grades = Counter(result.grade for result in results)
    false_healthy = [result for result in results if result.flaw == FALSE_HEALTHY]
    disturbed = [result for result in results if result.truth.is_disturbed]
    calm = [result for result in results if result.scene.fault == "none"]
    harmless = [result for result in results if result.scene.fault != "none" and not result.truth.is_surely_late]
    latencies = [result.has_true_latency for result in results if result.has_true_latency is not None]
    bounds = [result.has_true_bounds for result in results if result.has_true_bounds is not None]
    stated = Counter(name for result in results for name in result.stated_percentiles)
    inventing = [result for result in results if result.invents_slow_work]
    yield f"{len(results)} scenes: " + ", ".join(f"{grades[grade]} {grade}" for grade in GRADES)
    yield f"False healthy: {len(false_healthy)}{names(false_healthy)}"
    yield f"Misses: {counted(result.flaw for result in results if result.flaw)}"
    yield f"No fault, and on time: {counted(r.verdict['state'] for r in calm if not r.truth.may_be_late)}"
    yield f"No fault, but late or nearly: {counted(r.verdict['state'] for r in calm if r.truth.may_be_late)}"
    if disturbed:
        yield f"Made late by the machine, and graded as that: {cell(disturbed)}{names(disturbed)}"
    if harmless:
        yield f"A fault that made nothing surely late, and graded as that: {cell(harmless)}{names(harmless)}"
    yield f"State a p50: {stated['p50']}; a p99: {stated['p99']}"
    yield f"What is stated is within 10% or 20 ms: {sum(latencies)} of the {len(latencies)} that state either"
    yield f"The bounds of both hold, as nearly: {sum(bounds)} of the {len(bounds)} that give a latency"
    yield f"Slow work that never was: {len(inventing)}{names(inventing)}"


def scores(results):
    return "\n".join([*table(results), "", *totals(results)]) if results else "No scene was graded."
