"""A match's HTML report."""

from scopa_agents.arena.match_result import MatchResult
from scopa_agents.arena.pages import render
from scopa_agents.arena.tournaments.page import Gallery
from scopa_agents.arena.tournaments.plan import Plan
from scopa_agents.arena.tournaments.store import Store
from scopa_agents.arena.wording import describe_rules, scoring_categories


def render_match_page(result: MatchResult, plan: Plan, store: Store) -> str:
    gallery = Gallery(store, plan.fixtures)
    for line in store.records(plan.fixtures[0], deals=1):
        gallery.add(line)
    defeats = [gallery.add_defeats(name) for name in plan.names]
    return render(
        "match.html",
        title="Scopa match",
        result=result,
        rules=describe_rules(result.rules),
        categories=scoring_categories(result.rules),
        defeats=defeats,
        viewer=gallery.viewer(),
    )
