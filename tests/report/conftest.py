from tests.snapshot.world import world

__all__ = ["world"]
