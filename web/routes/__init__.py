"""Each module here offers a `router`, which the app includes."""
