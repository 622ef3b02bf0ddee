"""The things that can be cited: records become releases, and releases become works."""
