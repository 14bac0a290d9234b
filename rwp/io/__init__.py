"""One way in for data: from a file or a frame to features, and the model file.

`readers` loads a file as a `table` of `column`s, which convert their cells strictly. `learning`
decides what each column is, and records that in a `schema`. The commands, the estimators and the
`model_file` all encode rows with that schema.
"""
