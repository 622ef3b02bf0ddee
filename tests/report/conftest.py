from tests.publish.world import world

__all__ = ["world"]
