"""The monthly report. `docs/reports.md` says how each figure is counted.

`monthly` puts it together: the `figures` of `cases`, `sources` (schools, kitchens) and `incidents`.
"""
