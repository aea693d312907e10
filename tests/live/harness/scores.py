"""The scorecard's table."""

RESULTS = ("right", "unknown", "wrong")
COLUMNS = ("report", "serve", "Java, report", "Java, serve", "Java, TLS")


def line_of(*cells):
    return f"| {' | '.join(map(str, cells))} |"


def table_of(scores):
    """Each score is an incident's number, title and client, then a column and a result."""
    rows = {}
    for *incident, column, result in scores:
        rows.setdefault(tuple(incident), {})[column] = result
    lines = [line_of("", "Incident", "Client", *COLUMNS), "|---" * (3 + len(COLUMNS)) + "|"]
    lines += [line_of(*incident, *(row.get(each, "") for each in COLUMNS)) for incident, row in sorted(rows.items())]
    for column in COLUMNS:
        results = [row.get(column) for row in rows.values()]
        lines.append(f"{column}: " + ", ".join(f"{results.count(each)} {each}" for each in RESULTS))
    return "\n".join(lines)
