"""Files become a `Dataset` of `Recording`s here, and are checked on the way."""
