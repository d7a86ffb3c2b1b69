"""Incidents: records of complaints that point to one problem, and officers' work on them.

`tracking` keeps them in step with the complaints, by the rules in `grouping`, `missed_meals` and
`copies`. `listing` finds them, `describing` shows them, and `actions` changes their progress.
"""
