"""How to read each chart, for someone who has not seen one before. The report has them in this order."""

_PPV = "PPV is the share of those guesses that are right, and the dashed line is what blind guessing gets."

OF_THE_AUDIT = {
    "tradeoff": "Each point on the line is an audit with T queries. Further left, it misjudges fewer "
    "owners. Further up, it gives more away about the people who stay in the data. “Held out” means scored "
    "on models that the auditor did not learn from. Faint dots are single sets of queries and ovals their "
    "spread, upright bars are 95% intervals, and a dashed line is what noise alone gives.",
    "histogram": "The bars count the samples by their advantage. A dashed line is the shape that chance "
    "alone would give, so only bars that pass it on the right are leaks.",
    "replication": "Each dot is a sample or group, measured twice, on separate halves of the models. A "
    "real leak is high both times, and lies near the diagonal. A lucky one is high only once.",
    "methods-forget": "This asks whether forgetting worked. An attacker (U-LiRA) sees a model's response to "
    "a forgotten sample, and guesses whether the model unlearned it or never had it. Nearer to 0 is better. "
    "Unseen samples get the same attack, for comparison. Bars are 95% intervals.",
    "defences": "Each line is one way of limiting what the model answers, with more queries towards the "
    "left. Lower left is better: an accurate audit that gives little away. The auditor knows the defence. "
    "D_u is the forget set, and output DP is noise that is sized for differential privacy.",
    "accuracy-leads": "Each attack guesses every candidate's value. One whose bar, a 95% interval, lies "
    "right of the dashed line is right more often than any guess without the model. One that is far behind "
    "lies at the left edge.",
    "ppv-over-k": f"The attacker ranks the candidates and guesses the value for the top k. {_PPV} The model "
    "gives something away only where the attack is above every imputer.",
    "ppv-over-known": f"The same guesses, as the attacker knows more complete rows to learn from. {_PPV}",
    "ppv-private": "The attack on the plain model, and on one trained with differential privacy (DP-SGD), "
    f"beside the best imputer. {_PPV}",
    "ppv-over-eta": "The attack as the model unlearns the rows that have the value, from none of the work "
    f"to all. {_PPV}",
}
OF_THE_PAPER = {
    "tradeoff-paper": "The first chart again, as the paper estimates it: fitted and scored on the same "
    "models. That gives a high figure even when nothing leaks, so only a curve's height above its dashed "
    "floor counts. β_ref is the paper's predicted advantage, β_LB the part that the trials' accuracy "
    "forces, and the trials are counted guesses.",
    "decision-surface": "Each mark is a sample in the plane. The larger and brighter it is, the more an "
    "accurate audit must give away about it. D_u is the forget set, and z* is one sample, singled out. The "
    "shading is stronger where the model is less sure.",
    "pareto": "The trade-off for one sample, z*, as the noise σ on each answer varies, with a line for each "
    "number of queries T. The dotted line is the least that an audit with that error can leak, and dots "
    "are Monte Carlo trials.",
    "certificates": "The paper proves lower bounds on each sample's advantage. The nearer a dot is to the "
    "diagonal, the more of the true leak its bound explains. L_Q is a bound on how fast the model can "
    "change.",
    "alignment-target": "γ_Q is how far a sample moves the answers in the direction that the audit looks in, "
    "as a share of how far cheating moves them. The larger it is, the more an accurate audit must give away.",
}
