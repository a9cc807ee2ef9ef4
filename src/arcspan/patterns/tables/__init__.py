"""A search's results as tables.

`match_table` has a row for each match, `frequencies` one for each value of some `keys`, and
`counts` one for each input, with a column for each line of a `pattern_file`.
"""
