"""The graph in the forms that people use: one task for each entry of the registry of exports."""

from refcat.errors import RefcatError
from refcat.publish.exports.doi_links import pair_dois
from refcat.publish.exports.registry import EXPORTS, Export

from .catalog import BuildCatalog
from .graph import MergeReferences
from .runtime.stage import Stage, declare, stage_named


class PairDois(Stage):
    function = staticmethod(pair_dois)
    needs = {"graph": MergeReferences, "catalog": BuildCatalog}
    outcome = "{links:,} citations between DOIs"


def export_task(export: Export) -> type[Stage]:
    try:
        needs = {argument: stage_named(task) for argument, task in export.needs.items()}
    except KeyError as error:
        raise RefcatError(f"the export {export.name} needs the task {error}, which refcat does not have") from None
    attributes = {"function": export.write, "needs": needs, "uses": export.uses, "outcome": export.outcome}
    doc = f"Writes {export.description}."
    return declare(export.task, Stage, __name__, doc, **attributes)  # type: ignore[type-abstract]


EXPORT_TASKS = {name: export_task(export) for name, export in EXPORTS.items()}
