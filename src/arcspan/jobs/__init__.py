"""Parsing many inputs, or one large one, in worker processes. A run skips bad data and can resume.

- `sources` names the inputs and their outputs, and `units` cuts the inputs into units of work.
- `parsing` turns a unit into `chunks` of bytes, in this process or in a `pool` of workers.
  `workers` chooses between the two.
- `outputs` writes the chunks and records each step in a `journal`, from which a run resumes.
- `run` does all this on one machine, `cluster` does it on Ray, and both `report` to the user.
"""
