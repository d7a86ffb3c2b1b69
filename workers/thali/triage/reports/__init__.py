"""The monthly report. `docs/reports.md` says how each figure is counted.

`monthly` puts it together, from `groups` (cases), `sources` (schools and kitchens) and `incidents`.
"""
