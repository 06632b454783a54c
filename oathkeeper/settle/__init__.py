"""What a turn says of each oath. No I/O, no clock, and nothing is changed.

The runtime's facts come first: what is running (`work`), and whether the turn died (`failures`). Words decide
only what the facts leave open. `later` judges an ordinary turn, and `replies` the answer to a wake.
"""
