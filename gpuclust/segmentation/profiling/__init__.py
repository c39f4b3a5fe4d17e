"""Stage 4: each segment in the table's own units, with its rule and its name.

membership    The rows of each segment, their sampling weights, and a sample of them.
answers       A column's values in each segment, and the base that they give a figure.
significance  Which differences between a segment and the rest are more than chance.
measure       The record of one figure of a column: an average, or the share of an answer.
measures      Works those figures out.
rules         A few conditions that pick out each segment, found by `beam_search`.
profiles      Each segment's size, value, rule and typical members, and `profiles.csv`.
traits        What one figure says of one segment, in a few words.
names         Puts the most telling traits together as distinct names.
"""
