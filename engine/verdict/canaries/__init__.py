"""Canary audits: a randomised experiment that assumes nothing about the owner's model.

Records come in pairs, and a secret coin enrols one of each in the owner's training data. A model that is as
if it had seen neither cannot depend on the coins. So pairing, reference models and every other aid may use
anything but the coins: a poor one costs power, and never makes an accusation more likely.
"""
