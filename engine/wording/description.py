"""What a study is: its data and size, in a line."""

from ..data.id_lists import people_count
from ..store.reader import Results
from .terms import counted


def summary(results: Results) -> str:
    record, facts = results.record, results.record.facts
    whose = f"rows of {people_count(facts.forgotten_people)} " if facts.person_of else ""
    parts = [
        results.name,
        results.kind.title,
        record.source and f"data: {record.source}",
        record.settings.given.get("model", {}).get("base"),
        facts.models and f"{facts.models:,} models",
        results.kind.audits and counted(facts.secrets, facts.secret_kind),
        facts.forget and f"{facts.forget:,} {whose}to forget",
        record.created[:10],
    ]
    return " · ".join(str(part) for part in parts if part)
