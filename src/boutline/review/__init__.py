"""`boutline review`: one local page on which a study is watched, annotated and checked."""
