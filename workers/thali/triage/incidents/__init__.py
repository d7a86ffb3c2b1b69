"""Incidents: records of complaints that point to one problem, and officers' work on them.

`tracking` keeps them in step with the complaints, by the rules in `outbreaks`, `missed_meals` and
`copies`. `listing` reads them, and `actions` changes their progress.
"""
