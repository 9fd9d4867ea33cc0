"""Each config against a baseline: `compare`, its report and its charts.

`sorting` decides which values may be pooled, and `judging` weighs each config against the baseline. `caveats`,
`causes` and `answer` work from that `Analysis`, and `findings` gathers what they find. None of these writes prose.
`view` turns the findings into plain records and sentences, which `forms` and `charts` only lay out.
"""
