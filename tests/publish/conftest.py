from tests.publish.months import months
from tests.publish.world import world

__all__ = ["months", "world"]
