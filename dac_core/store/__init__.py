"""The study on disk: a small class for each kind of thing that it keeps, and the migrations."""
